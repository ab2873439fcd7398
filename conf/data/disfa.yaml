_target_: aupt.data.Disfa
camera: left  # or right
active_from: 2  # the least intensity that counts as active
exclude: null  # subjects or clips to leave out, by name
