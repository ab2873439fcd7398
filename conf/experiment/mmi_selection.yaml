# @package _global_
# Fig. 10: the ways to choose training frames, with LPQ.
defaults:
  - mmi_activation
  - override /features: lpq
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      selection: random,bootstrap,heuristic
