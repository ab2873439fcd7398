"""An AU's intensity from the face's shape (Reilly Delannoy and McDonald 2008, section 5)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.face.procrustes import fit_similarity
from aupt.features.measures import POINTS
from aupt.learn.intensity import IntensityModel
from aupt.pipeline.resting_face import RestingFace
from aupt.pipeline.trajectory import split_states

ANCHORS = [POINTS.index(point) for point in (33, 133, 362, 263, 168, 6, 2)]
"""The eye corners and the nose. Shapes are aligned on these, since expressions hardly move them."""


@dataclass(frozen=True)
class ShapeIntensity:
    """Estimates an AU's intensity from how the face's shape differs from its resting shape."""

    projection: Tensor
    """(P * 2 + K, D) from ``state_differences`` to the coordinates that are embedded."""
    intensity: IntensityModel

    def __call__(self, differences: Tensor) -> tuple[Tensor, Tensor]:
        """Return the intensity (M,) and each level's score (M, levels)."""
        return self.intensity(differences.double() @ self.projection.double())

    def movement(self, differences: Tensor) -> Tensor:
        """Return a signal (M,) like the intensity, but linear in the displacement."""
        return self.intensity.movement(differences.double() @ self.projection.double())


def state_differences(states: Tensor, rest: RestingFace, mean: Tensor) -> Tensor:
    """Subtract the resting face from each state, after aligning the shapes on their ``ANCHORS``.

    Args:
        states: (M, P * 2 + K) shapes and signals, as ``Trajectory.states`` gives them.
        rest: The resting face.
        mean: The Procrustes mean of the anchor points, to align to.

    Returns:
        (M, P * 2 + K) the differences.
    """

    def aligned(shape: Tensor) -> Tensor:
        return fit_similarity(shape[..., ANCHORS, :], mean)(shape)

    shapes, signals = split_states(states)
    moved = (aligned(shapes) - aligned(rest.shape)).flatten(-2)
    return torch.cat([moved, signals - rest.signals], 1) + rest.held
