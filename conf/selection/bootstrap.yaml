defaults:
  - heuristic
  - _self_

method: bootstrap
