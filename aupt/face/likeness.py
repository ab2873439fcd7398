"""A rough measure of whether two sightings show the same person, from tiny pictures of them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from aupt.face.points import OUTER_EYE_CORNERS
from aupt.face.squares import Image, cut, square_around

Look: TypeAlias = NDArray[np.float32]
"""A unit vector. The product of two is their likeness, from -1 to 1."""

_SIZE = 16
_MARGIN = 1.2


def looks_of(images: Sequence[Image], landmarks: NDArray[np.complex128]) -> Look:
    """A look for each face of (N, 478) points. Exposure and contrast do not change it."""
    left, right = landmarks[:, OUTER_EYE_CORNERS].T
    heads = square_around(landmarks, right - left) * (1, _MARGIN)
    pixels = cut(images, heads, _SIZE, blur=0.25).reshape(len(images), -1)
    pixels -= pixels.mean(1, keepdims=True)
    return pixels / (np.linalg.norm(pixels, axis=1, keepdims=True) + 1e-6)
