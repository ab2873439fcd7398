"""Signatures: what tells one person's face from another's within a video. They are never stored.

A signature is read from the mesh's close-ups of the lips and the eyes, so it sees no backdrop, hair
or clothes.
"""

from typing import TypeAlias

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from aupt.face.mesh import EMBEDDING_SHAPE

Signature: TypeAlias = NDArray[np.float32]
"""(3, D) a unit vector each for the lips, the left eye and the right eye."""

DIRECTIONS = 48
_REGION_WEIGHTS = np.array([0.3, 0.35, 0.35], np.float32)
_MAX_VIEWS = 24
_NEW_VIEW = 0.85
"""A view that is more similar than this to a known one adds nothing. Blending the two
would let a view drift with a slow movement, and the earlier look would be forgotten."""


class Whitening(nn.Module):
    """Makes signatures. `load_network(Whitening(), "signature")` gives it its weights.

    It standardises the mesh's features, and shrinks their few strongest directions. Those are the
    pose, the expression and the light, which people have in common.
    """

    mean: Tensor
    scale: Tensor
    directions: Tensor

    def __init__(self) -> None:
        super().__init__()
        regions, cells, channels = EMBEDDING_SHAPE
        self.register_buffer("mean", torch.zeros(regions, 1, cells * channels))
        self.register_buffer("scale", torch.ones_like(self.mean))
        self.register_buffer("directions", torch.zeros(regions, cells * channels, DIRECTIONS))

    def forward(self, embeddings: Tensor) -> Tensor:
        """Return the signatures (N, 3, D) of the mesh's embeddings."""
        x = (embeddings.unflatten(1, (len(self.mean), -1)).transpose(0, 1) - self.mean) / self.scale
        return F.normalize(x - x @ self.directions @ self.directions.mT, dim=2).transpose(0, 1)


class Gallery:
    """One person's signatures in several poses and expressions, each the mean of some frames."""

    def __init__(self, signature: Signature) -> None:
        self._views = signature[None]

    def similarity(self, signature: Signature) -> float:
        """Return the cosine between a signature and the nearest view."""
        return float(similarity(self._views, signature).max())

    def add(self, signatures: list[Signature]) -> None:
        """Remember how the person looked in some consecutive frames."""
        view = _unit(sum(signatures[1:], signatures[0]))
        similarities = similarity(self._views, view)
        nearest, views = int(similarities.argmax()), list(self._views)
        if similarities[nearest] > _NEW_VIEW:
            view = views.pop(nearest)
        self._views = np.stack([view, *views[: _MAX_VIEWS - 1]])


def similarity(one: Signature, other: Signature) -> NDArray[np.float32]:
    """Return the cosine between signatures (..., 3, D), averaged over their regions."""
    return np.vecdot(one, other) @ _REGION_WEIGHTS


def _unit(vectors: Signature) -> Signature:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
