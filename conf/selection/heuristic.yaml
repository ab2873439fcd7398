method: heuristic  # dynamic or static, as the descriptor is
max_frames: 6000  # bounds the memory: a frame's features take 0.3 MB
# How many of those an AU's activation learns from, by method:
heuristic_frames: null  # at most; also for dynamic and static. null: all that the heuristic picks
random_frames: 2000
bootstrap_frames: 3000  # at most; it starts with half as many and adds its mistakes
