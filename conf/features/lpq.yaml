defaults:
  - lpq_top
  - _self_

descriptor: lpq
