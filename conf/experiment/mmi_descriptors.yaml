# @package _global_
# Table 1: activation with each descriptor.
defaults:
  - mmi_activation
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: lbp,lpq,lbp_top,lpq_top
