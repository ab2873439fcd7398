# @package _global_
# Table 9: trained on MMI, tested on the clips of Cohn-Kanade that hold the longest window.
defaults:
  - mmi_activation
  - override /test_data: ck
  - _self_

protocol:
  min_test_frames: 21
