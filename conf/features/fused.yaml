# LPQ-TOP with the geometry of the landmarks beside it.
defaults:
  - lpq_top
  - _self_

geometry: true
