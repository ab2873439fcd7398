_target_: aupt.data.Bp4d
fps: 25.0
image_offset: 0  # label n is image n + image_offset; some loaders use -1
partition: three_folds  # fera2015: odd subjects against even ones
exclude: null  # subjects or clips to leave out, by name
