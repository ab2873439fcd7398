# @package _global_
# Table 9: trained on the subjects of SAL with coded phases, tested on SEMAINE.
defaults:
  - sal_activation
  - override /test_data: semaine
  - _self_

protocol:
  split: phased
