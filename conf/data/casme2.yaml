_target_: aupt.data.Casme2
fps: 200.0
cropped: false  # read the makers' cropped faces, reg_img*.jpg
exclude: null  # subjects or clips to leave out, by name
