_target_: aupt.data.Samm
fps: 200.0
exclude: null  # subjects or clips to leave out, by name
