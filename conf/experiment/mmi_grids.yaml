# @package _global_
# Section 4.4: the grids of blocks, with LPQ.
defaults:
  - mmi_activation
  - override /features: lpq
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features.blocks: "[4,4],[8,8],[10,10]"
