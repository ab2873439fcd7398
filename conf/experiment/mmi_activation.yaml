# @package _global_
# Table 1's LPQ-TOP column, and the MMI rows of Tables 9 and 10.
defaults:
  - paper
  - override /data: mmi
  - _self_

phase_window: 11  # phases are not what this measures, so their window is not searched
