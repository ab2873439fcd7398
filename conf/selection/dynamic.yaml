defaults:
  - heuristic
  - _self_

method: dynamic
