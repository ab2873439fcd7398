"""Colours for what a photograph of a resting face does not show."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Paint:
    """Vertex colours that replace the texture: always inside the mouth, on each lid as it comes
    down, and on the lips' inner rims as they part."""

    colours: np.ndarray  # (3, V)
    shares: np.ndarray  # (4, V): always, on the left lid, on the right lid, on the lips
    eyes: tuple[tuple[np.ndarray, np.ndarray], ...]  # each one's ball and upper lid's margin

    def cover(self, positions: np.ndarray, lip_gap: float, openings: list[float]) -> np.ndarray:
        """(V,): the share of each vertex's colour that is paint. `openings` are the heights of
        the upper lids at rest."""
        drops = [
            1000 * (rest - now) for rest, now in zip(openings, self.lids(positions), strict=True)
        ]
        shown = np.array([1, drops[0] / 4, drops[1] / 4, lip_gap / 3], np.float32).clip(0, 1)
        return (shown @ self.shares).clip(0, 1)

    def lids(self, positions: np.ndarray) -> list[float]:
        """The height of each upper lid's margin."""
        return [float(positions[margin[1:-1], 1].mean()) for _, margin in self.eyes]

    def lid_shadows(self, positions: np.ndarray) -> np.ndarray:
        """(V,): a gain that darkens the eyeballs under the lashes and towards the corners."""
        gain = np.ones(len(positions), np.float32)
        for ball, margin in self.eyes:
            below = -height_above(positions[ball], positions[margin])
            gain[ball] = 0.4 + 0.6 * (below / 0.004).clip(0, 1)
        return gain


def height_above(points: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """How far each point lies above the parabola through a lid's margin."""
    return points[:, 1] - np.polyval(np.polyfit(margin[:, 0], margin[:, 1], 2), points[:, 0])
