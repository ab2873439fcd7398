_target_: aupt.data.CohnKanade
fps: 30.0
neutral_frames: 0  # count this many frames at the start of each sequence as neutral
starts_at_rest: true  # a sequence's first frame is its resting face. false: the subject's median
exclude: null  # subjects or clips to leave out, by name
