"""The distances between landmarks that AUs change."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import torch
from torch import Tensor

from aupt.facs import Region, overlap

# fmt: off
_MIRROR = {
    33: 263, 133: 362, 160: 387, 159: 386, 158: 385, 144: 373, 145: 374, 153: 380, 468: 473,
    27: 257, 23: 253, 70: 300, 63: 293, 105: 334, 66: 296, 107: 336, 46: 276, 53: 283, 52: 282,
    65: 295, 55: 285, 118: 347, 205: 425, 129: 358, 198: 420, 61: 291, 78: 308, 37: 267,
    40: 270, 82: 312, 81: 311, 80: 310, 87: 317, 178: 402, 88: 318, 84: 314, 91: 321, 57: 287,
    148: 377,
}
# fmt: on
"""Landmarks on the image's left, and their mirror images on its right."""


@dataclass(frozen=True)
class Measure:
    """A vertical or horizontal distance between two groups of landmarks.

    It is written for the image's left half of the face and averaged with the right half, so it
    does not change when the video is mirrored.

    Args:
        name: What it measures.
        region: The part of the face that it belongs to.
        axis: "up" measures how far `points` lie above `origin`, and "out" how much further they
            lie from the face's midline.
        points: Landmarks whose mean is measured.
        origin: Landmarks whose mean it is measured from.
        asymmetry: Give the left half's value minus the right's, instead of their mean.
        relative: Divide it by its value at rest, which must be well above 0.
    """

    name: str
    region: Region
    axis: Literal["up", "out"]
    points: tuple[int, ...]
    origin: tuple[int, ...]
    asymmetry: bool = False
    relative: bool = False

    def shows(self, region: Region) -> bool:
        """Return whether the measure bears on a region."""
        return overlap(self.region, region)


_CORNERS, _UPPER_LID, _LOWER_LID = (33, 133), (160, 159, 158), (144, 145, 153)

MEASURES = (
    Measure("eye opening", "upper", "up", _UPPER_LID, _LOWER_LID),
    Measure("eye opening, relative", "upper", "up", _UPPER_LID, _LOWER_LID, relative=True),
    Measure("eye opening, asymmetry", "upper", "up", _UPPER_LID, _LOWER_LID, asymmetry=True),
    Measure("upper lid", "upper", "up", _UPPER_LID, _CORNERS),
    Measure("lower lid", "upper", "up", _LOWER_LID, _CORNERS),
    Measure("upper lid over iris", "upper", "up", _UPPER_LID, (468,)),
    Measure("iris", "upper", "up", (468,), _CORNERS),
    Measure("inner brow", "upper", "up", (107, 55, 66, 65), _CORNERS),
    Measure("middle brow", "upper", "up", (105, 52), _CORNERS),
    Measure("outer brow", "upper", "up", (70, 46, 63, 53), _CORNERS),
    Measure("outer brow, asymmetry", "upper", "up", (70, 46, 63, 53), _CORNERS, asymmetry=True),
    Measure("brow over nose", "upper", "up", (107, 66, 105, 63), (168, 6)),
    Measure("brow over lid", "upper", "up", (65, 52, 53), (27,)),
    Measure("brow slant", "upper", "up", (107, 55), (70, 46)),
    Measure("brow gap", "upper", "out", (107, 55), (168,)),
    Measure("cheek", "whole", "up", (118, 205), _CORNERS),
    Measure("nose wing", "whole", "up", (129, 198), (133,)),
    Measure("nose width", "lower", "out", (129,), (2,)),
    Measure("cheek width", "lower", "out", (205, 57), (2,)),
    Measure("mouth width", "lower", "out", (61, 78), (13, 14)),
    Measure("mouth width, relative", "lower", "out", (61, 78), (13, 14), relative=True),
    Measure("lip corner", "lower", "up", (61, 78), _CORNERS),
    Measure("lip corner, asymmetry", "lower", "up", (61, 78), _CORNERS, asymmetry=True),
    Measure("lip corner over nose", "lower", "up", (61, 78), (2, 129)),
    Measure("lip corner over upper lip", "lower", "up", (61, 78), (13, 82)),
    Measure("lip corner over lips", "lower", "up", (61, 78), (13, 14)),
    Measure("lip gap", "lower", "up", (13, 82), (14, 87)),
    Measure("lip gap at the side", "lower", "up", (81, 80), (178, 88)),
    Measure("mouth height", "lower", "up", (0, 37), (17, 84)),
    Measure("upper lip", "lower", "up", (0, 37, 40), (2,)),
    Measure("lower lip", "lower", "up", (17, 84, 91), (152, 148)),
    Measure("upper lip thickness", "lower", "up", (0, 37), (13, 82)),
    Measure("lower lip thickness", "lower", "up", (14, 87), (17, 84)),
    Measure("jaw", "lower", "up", (2,), (152, 148, 199)),
)

POINTS = tuple(
    sorted({q for m in MEASURES for p in m.points + m.origin for q in (p, _MIRROR.get(p, p))})
)
"""The mesh points that the measures use. A *shape* is (len(POINTS), 2): their frontal x and y."""


@cache
def measure_matrix(measures: tuple[Measure, ...] = MEASURES) -> Tensor:
    """Build the linear map from a shape to its measures: `shape.flatten() @ measure_matrix()`.

    Returns:
        (len(POINTS) * 2, len(measures)) `float64`. It is shared, so do not change it in place.
    """
    matrix = torch.zeros(len(POINTS), 2, len(measures), dtype=torch.float64)
    for column, measure in enumerate(measures):
        # Up is -y on both sides; out is -x on the image's left and +x on its right.
        axis, right_sign = (1, -1.0) if measure.axis == "up" else (0, 1.0)
        left, right = (-1.0, -right_sign) if measure.asymmetry else (-0.5, right_sign / 2)
        for points, sign in ((measure.points, 1), (measure.origin, -1)):
            for point in points:
                for twin, side in ((point, left), (_MIRROR.get(point, point), right)):
                    matrix[POINTS.index(twin), axis, column] += sign * side / len(points)
    return matrix.flatten(0, 1)


def measure_weights(name: str) -> Tensor:
    """Return the column (len(POINTS) * 2,) of `measure_matrix` for the measure of this name."""
    return measure_matrix()[:, [measure.name for measure in MEASURES].index(name)]
