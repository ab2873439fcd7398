_target_: aupt.data.CohnKanade
fps: 30.0
neutral_frames: 0  # count this many frames at the start of each sequence as neutral
exclude: null  # subjects or clips to leave out, by name
