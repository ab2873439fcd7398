_target_: aupt.data.GemepFera
mask_speech: true  # AU10 and above are unknown during speech
last_clips: [18, 32, 41, 56, 63, 79, 87]  # the number of each subject's last clip
exclude: null  # subjects or clips to leave out, by name
