"""A rough measure of whether two sightings show the same person, from tiny pictures of them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from aupt.face.resampling import cut
from aupt.face.squares import Image, Squares

Look: TypeAlias = NDArray[np.float32]
"""A unit vector. The product of two is their likeness, from -1 to 1."""

_SIZE = 12
_HEAD = 0.9
"""The side of the tiny picture, as a share of the mesh's crop."""


def looks_of(images: Sequence[Image], crops: Squares) -> Look:
    """A look for the face in each of the mesh's crops. Exposure and tint do not change it."""
    pixels = cut(images, crops * (1, _HEAD), _SIZE, blur=0.5)
    pixels = (pixels - pixels.mean((1, 2), keepdims=True)).reshape(len(images), -1)
    return pixels / (np.linalg.norm(pixels, axis=1, keepdims=True) + 1e-6)
