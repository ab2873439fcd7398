# @package _global_
# Table 2's LPQ-TOP column.
defaults:
  - paper
  - override /data: unbc
  - _self_

phase_window: 11  # phases are not what this measures, so their window is not searched
