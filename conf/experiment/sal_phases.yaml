# @package _global_
# Table 8: trained on the four subjects with coded phases, tested on the other six.
defaults:
  - paper
  - override /data: sal
  - _self_

phase_window: auto
protocol:
  split: phased
