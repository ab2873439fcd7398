defaults:
  - heuristic
  - _self_

method: static
