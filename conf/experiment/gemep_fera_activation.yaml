# @package _global_
# Table 4's LPQ-TOP column. The test set's labels are not public, so this leaves out one
# subject of the training set at a time; give --test if you have them.
defaults:
  - paper
  - override /data: gemep_fera
  - _self_

phase_window: 11  # phases are not what this measures, so their window is not searched
folds: loso
