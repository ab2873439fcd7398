"""Measure the lip gap and the jaw drop of a posed mesh."""

import numpy as np

from tools.render.head import IN_MOUTH, Head, Part
from tools.render.raster import rasterise

SAMPLES = 200
WIDTH, HEIGHT = 0.024, 0.06  # metres of the mouth's middle that are looked at
ABOVE = 0.02  # of which above the line where the lips meet
BEHIND = 0.028  # skin this far behind that line is the inside of the mouth, or the neck


class MouthGauge:
    """Looks at a head's mouth from straight ahead."""

    def __init__(self, head: Head) -> None:
        self.centre = head.mouth
        near = (np.abs(head.positions - self.centre) < (WIDTH, 0.05, 0.05)).all(1)
        triangles = head.triangles[(near & (head.parts != Part.HAIR))[head.triangles].any(1)]
        self.is_inside = np.isin(head.parts[triangles[:, 0]], IN_MOUTH)
        self.vertices, triangles = np.unique(triangles, return_inverse=True)
        self.triangles = triangles.reshape(-1, 3).astype(np.int32)
        self.incisors = head.incisors()
        self.bite = head.positions[self.incisors, 1].mean()

    def lip_gap(self, positions: np.ndarray) -> float:
        """The mean height, in millimetres, over which teeth or the mouth's inside are seen."""
        scale = (SAMPLES / WIDTH, -SAMPLES / HEIGHT, 1)
        points = (positions[self.vertices] - self.centre + (WIDTH / 2, -ABOVE, 0)) * scale
        nearest, depth = rasterise(points.astype(np.float32), self.triangles, SAMPLES, SAMPLES)
        inside = (depth < -BEHIND) | self.is_inside[nearest]
        above_chin = np.logical_or.accumulate(~inside[::-1])[::-1]
        return 1000 * HEIGHT * float((inside & above_chin).mean())

    def jaw_drop(self, positions: np.ndarray) -> float:
        """How far, in millimetres, the lower incisors lie below their rest."""
        return 1000 * float(self.bite - positions[self.incisors, 1].mean())
