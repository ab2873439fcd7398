# @package _global_
# Reilly Delannoy and McDonald (2008), Fig. 4: five levels of AU25 beside three.
defaults:
  - ck_intensity
  - _self_

aus: [25]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      intensity.levels: 5,3
