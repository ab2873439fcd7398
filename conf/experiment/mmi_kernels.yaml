# @package _global_
# Section 4.4: the SVM's kernels.
defaults:
  - mmi_activation
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      svm.kernel: linear,poly,rbf,intersection
