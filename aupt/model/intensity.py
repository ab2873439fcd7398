"""An AU's intensity from the face's shape (Reilly Delannoy and McDonald 2008, section 5)."""

from dataclasses import dataclass

from torch import Tensor

from aupt.face.procrustes import fit_similarity
from aupt.features.measures import POINTS
from aupt.learn.intensity import IntensityModel

ANCHORS = [POINTS.index(point) for point in (33, 133, 362, 263, 168, 6, 2)]
"""The eye corners and the nose. Shapes are aligned on these, since expressions hardly move them."""


@dataclass(frozen=True)
class ShapeIntensity:
    """Estimates an AU's intensity from how the face's shape differs from its resting shape."""

    projection: Tensor
    """(P * 2, D) from a shape difference to the coordinates that are embedded."""
    intensity: IntensityModel

    def __call__(self, differences: Tensor) -> tuple[Tensor, Tensor | None]:
        """The intensity (M,) and, if levels were learned, each level's score (M, levels)."""
        value, scores = self.intensity(differences.double() @ self.projection.double())
        return value, scores if self.intensity.has_levels else None


def shape_differences(shapes: Tensor, rest: Tensor, mean: Tensor) -> Tensor:
    """Subtract the resting shape from each shape, after aligning all on their ``ANCHORS``.

    Args:
        shapes: (M, P, 2) landmarks.
        rest: (P, 2) the resting shape, or (M, P, 2) one for each.
        mean: The Procrustes mean of the anchor points, to align to.

    Returns:
        (M, P * 2) the differences.
    """

    def aligned(shape: Tensor) -> Tensor:
        return fit_similarity(shape[..., ANCHORS, :], mean)(shape)

    return (aligned(shapes) - aligned(rest)).flatten(-2)
