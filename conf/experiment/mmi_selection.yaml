# @package _global_
# Fig. 10: the ways to choose training frames, with LPQ.
defaults:
  - mmi_activation
  - override /features: lpq
  - _self_

# The mean sizes that section 4.2 reports.
selection:
  heuristic_frames: 1150
  random_frames: 2000
  bootstrap_frames: 3000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      selection: random,bootstrap,heuristic
