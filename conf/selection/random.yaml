defaults:
  - heuristic
  - _self_

method: random
