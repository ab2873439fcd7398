"""Lines that the library's smooth skin lacks: across the forehead, between the brows, and from
the nose to the corners of the mouth. They are faint at rest and deepen with the action."""

import numpy as np
from scipy.ndimage import gaussian_filter

from tools.render.avatar import Avatar, Part
from tools.render.identity import bump
from tools.render.raster import rasterise, shade

SPAN, CELLS = 0.256, 512  # the lines are drawn on a front view: its metres and pixels


class Creases:
    def __init__(self, rng: np.random.Generator, avatar: Avatar) -> None:
        self.avatar = avatar
        mouth = avatar.mouth_centre()[1]
        x, y = np.meshgrid(*[(np.arange(CELLS) / CELLS - 0.5) * SPAN] * 2)
        wander = gaussian_filter(rng.normal(size=(2, CELLS, CELLS)), (0, 14, 14))
        wander /= wander.std()
        x, y = np.abs(x) + 0.0005 * wander[0], y + 0.0009 * wander[1]
        heights = 0.036 + rng.uniform(0.008, 0.012) * np.arange(rng.integers(2, 5))
        arch = rng.uniform(0, 3) * x**2 - rng.uniform(0, 0.002) * np.sin(x * 55) ** 2
        forehead = sum(_groove(y + arch - h, 0.0011) for h in heights) * np.exp(-((x / 0.045) ** 4))
        furrow = _groove(x - rng.uniform(0.003, 0.007) - rng.uniform(0, 0.15) * (y - 0.012), 0.0011)
        down = (y / mouth - 0.5) / 0.5  # 0 at the nostrils and 1 at the mouth
        fold = x - 0.019 - rng.uniform(0.014, 0.019) * np.sin(down.clip(0, 1.6) * 1.35)
        self.lines = (
            forehead
            + 1.3 * furrow * np.exp(-(((y - 0.017) / 0.011) ** 4))
            + 0.75 * _groove(fold, 0.0024) * np.exp(-(((down - 0.6) / 0.6) ** 4))
        )
        front = (avatar.parts == Part.SKIN) & (avatar.positions[:, 2] > -0.02)
        self.regions = front * np.array(
            [
                bump(avatar.positions, np.array((0, height, 0)), (0.08, reach, 1))
                for height, reach in ((0.06, 0.032), (0.015, 0.016), (0.85 * mouth, 0.035))
            ]
        )
        age = rng.random() ** 2
        self.at_rest = age * rng.uniform(0.1, (0.4, 0.35, 0.7))
        self.gain = rng.uniform((0.1, 0.25, 0.25), 1) * (0.7 + 0.5 * age)

    def texture(self, side: int) -> np.ndarray:
        """The lines in the layout of the body's texture: (side, side), 128 where there is none."""
        avatar = self.avatar
        triangles = avatar.triangles[(self.regions.max(0) > 0.01)[avatar.triangles].all(1)]
        layout = np.pad(avatar.uv * (4 * side, 2 * side), ((0, 0), (0, 1))).astype(np.float32)
        front = ((avatar.positions[:, :2] / SPAN + 0.5) * CELLS).astype(np.float32)
        lines = (128 * (1 - 0.3 * self.lines)).astype(np.uint8)[..., None].repeat(4, 2)
        unlit = np.tile(np.array([1, 1, 1, 0, 0], np.float32), (len(layout), 1))
        nearest, _ = rasterise(layout, triangles, 2 * side)
        smooth = np.full((side, side, 3), 128, np.float32)
        return shade(nearest, layout, triangles, front, unlit, lines, smooth)[..., 0].round()

    def depths(self, actions: dict[str, np.ndarray]) -> np.ndarray:
        """(T, 3): how much of each region's lines shows; multiply by `regions` for vertices."""
        raised = 0.6 * actions["AU1"] + 0.4 * actions["AU2"]
        knitted = actions["AU4"] + actions["AU9"] / 2
        lifted = actions["AU12"] + actions["AU9"] + actions["AU10"]
        return self.at_rest + self.gain * np.column_stack([raised, knitted, lifted]).clip(0, 1)


def _groove(distance: np.ndarray, width: float) -> np.ndarray:
    """A dark line with a slightly bright ridge on each side."""
    squared = (distance / width) ** 2
    return 1.35 * np.exp(-squared) - 0.35 * np.exp(-squared / 6)
