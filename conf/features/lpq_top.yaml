descriptor: lpq_top
kernel_size: [3, 7, 7]  # Wt, Wy, Wx
blocks: [10, 10]
geometry: false
probe: null  # a linear probe for each AU, on the landmarks or, with mesh, also on the mesh's features
max_yaw: 90  # degrees beyond which a frame counts as not observed
max_pitch: 90
visibility: true  # false also scores hidden parts, and frozen, dark or choppy video
tracking:
  registration: stable  # paper: on the eyes, nose and mouth
  smoothing: 2.0
  min_confidence: 0.5
