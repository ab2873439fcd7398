# @package _global_
# The conditions of Jiang et al. (2014), on any corpus. The other presets build on it.
defaults:
  - override /features: lpq_top
  - _self_

features:
  visibility: false
  tracking:
    registration: paper
    smoothing: 0.0
regions: false
window: auto
calibration_folds: null
timing: markov
boost:
  shrinkage: 1.0
  feature_fraction: 1.0
svm:
  C: auto
  gamma: auto
  max_knots: null
markov:
  activation: false
  prior_weight: 1.0
folds: 10
protocol:
  phase_clips: with_au
