_target_: aupt.data.Unbc
fps: 25.0
active_from: 1  # the least intensity that counts as active
exclude: null  # subjects or clips to leave out, by name
