"""Appearance descriptors: block histograms of local phase and of local binary patterns.

`operators` says what a code is. `convolution` computes the codes in plain torch, and `kernels`
computes the same faster. `ops` chooses between the two, and `windows` sums counts over time.
`geometry` and `measures` are apart from these: they describe a face by its landmarks.
"""

from aupt.features.descriptor import Backend, Descriptor
from aupt.features.lbp import LBP, LBPTOP
from aupt.features.lpq import LPQ, LPQTOP

__all__ = ["LBP", "LBPTOP", "LPQ", "LPQTOP", "Backend", "Descriptor"]
