# @package _global_
# Tables 5, 6 and 7, and Figs. 7 and 11.
defaults:
  - paper
  - override /data: mmi
  - _self_

window: 11  # the Markov model does not observe the activation
phase_window: auto
svm:
  C: 0.1
