"""A linear probe that reads each AU's strength off a single frame, without a resting face."""

from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.features.measures import MEASURES, measure_matrix

_AT_REST, _HELD = 0.15, 0.35
"""A lasting signal up to the first is how a face is built, and from the second an expression."""


@dataclass(frozen=True)
class Probe:
    """Maps a frame's shape and embedding to a *signal* for each of K AUs.

    A signal is about 0 at rest and 1 at the AU's extreme. It serves to find the resting face, and
    as a feature for the classifiers and the intensity.
    """

    aus: tuple[str, ...]
    weight: Tensor
    """(D, K) on the ``probe_inputs``. With D = len(MEASURES), it reads the landmarks alone."""
    bias: Tensor
    """(K,)"""
    displacement: Tensor
    """(K, P * 2) how far the shape's points move for a unit of each ``expression``."""

    def __call__(self, shapes: Tensor, embeddings: Tensor) -> Tensor:
        """Return the signals (N, K) of shapes (N, P, 2) and their embeddings."""
        inputs = probe_inputs(shapes, embeddings[:, : len(self.weight) - len(MEASURES)])
        return (inputs.double() @ self.weight.double() + self.bias).float()


def probe_inputs(shapes: Tensor, embeddings: Tensor) -> Tensor:
    """Return the measures of the shapes (N, P, 2), and then the embeddings, as float32."""
    measures = shapes.flatten(1).double() @ measure_matrix().to(shapes.device)
    return torch.cat([measures.float(), embeddings.float()], 1)


def expression(signals: Tensor) -> Tensor:
    """Return the part of each signal that is an action, and not the build of a resting face."""
    return signals * ((signals - _AT_REST) / (_HELD - _AT_REST)).clamp(0, 1)
