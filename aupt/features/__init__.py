"""Appearance descriptors: block histograms of local phase and of local binary patterns."""

from aupt.features.descriptor import Backend, Descriptor
from aupt.features.lbp import LBP, LBPTOP
from aupt.features.lpq import LPQ, LPQTOP

__all__ = ["LBP", "LBPTOP", "LPQ", "LPQTOP", "Backend", "Descriptor"]
