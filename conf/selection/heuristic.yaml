method: heuristic  # dynamic or static, as the descriptor is
max_frames: 6000  # bounds the memory: a frame's features take 0.3 MB
random_frames: 2000  # for method random
