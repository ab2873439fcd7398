"""An AU's intensity from the face's shape (Reilly Delannoy and McDonald 2008, section 5)."""

from dataclasses import dataclass

from torch import Tensor

from aupt.face.procrustes import fit_similarity
from aupt.features.measures import POINTS
from aupt.learn.intensity import IntensityModel

ANCHORS = [POINTS.index(point) for point in (33, 133, 362, 263, 168, 6, 2)]
"""Shapes are aligned on the eye corners and the nose, so that an AU does not undo itself."""


@dataclass(frozen=True)
class ShapeIntensity:
    projection: Tensor
    """(P * 2, D) from a shape difference to the coordinates that are embedded."""
    intensity: IntensityModel

    def __call__(self, differences: Tensor) -> tuple[Tensor, Tensor | None]:
        """The intensity (M,) and, if levels were learned, each level's score (M, levels)."""
        value, scores = self.intensity(differences.double() @ self.projection.double())
        return value, scores if self.intensity.has_levels else None


def shape_differences(shapes: Tensor, rest: Tensor, mean: Tensor) -> Tensor:
    """(M, P * 2) the shapes less the resting one, all aligned to the Procrustes ``mean``."""

    def aligned(shape: Tensor) -> Tensor:
        return fit_similarity(shape[..., ANCHORS, :], mean)(shape)

    return (aligned(shapes) - aligned(rest)).flatten(-2)
