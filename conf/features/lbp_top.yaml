defaults:
  - lpq_top
  - _self_

descriptor: lbp_top
