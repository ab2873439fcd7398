_target_: aupt.data.ManifestModule
fps: null  # for folders of frames whose rows give none
exclude: null  # subjects or clips to leave out, by name
