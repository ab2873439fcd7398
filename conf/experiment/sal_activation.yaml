# @package _global_
# Table 3.
defaults:
  - paper
  - override /data: sal
  - _self_

phase_window: 11  # phases are not what this measures, so their window is not searched
