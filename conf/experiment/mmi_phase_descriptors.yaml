# @package _global_
# Fig. 12: phases with each descriptor.
defaults:
  - mmi_phases
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: lbp,lpq,lbp_top,lpq_top
