# @package _global_
# Table 4: LPQ beside LPQ-TOP.
defaults:
  - gemep_fera_activation
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: lpq,lpq_top
