_target_: aupt.data.Mmi
turn: auto  # degrees clockwise: 0, 90, 180, 270. auto: whichever shows an upright face
half: auto  # of a side-by-side clip: left, right. auto: whichever shows a frontal face
marker_offset: 0  # 1 if a marker is the last frame of the phase before its own
exclude: null  # subjects or clips to leave out, by name
