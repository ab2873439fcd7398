# LPQ-TOP with the geometry of the landmarks and a probe of the mesh network beside it.
defaults:
  - lpq_top
  - _self_

geometry: true
probe: mesh
