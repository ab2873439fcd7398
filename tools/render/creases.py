"""Lines and furrows, which neither kind of head has enough of. They are faint at rest and deepen
with the action. They are drawn on a front view, with x measured from the middle of the face."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from tools.render.curves import Curves
from tools.render.head import Head, Part, bump
from tools.render.raster import rasterise, shade

SPAN, CELLS = 0.256, 512  # the front view's metres and pixels
SIDE = 768  # pixels of the skin's texture
# By how much each action deepens the lines of each region.
REGIONS: dict[str, dict[str, float]] = {
    "mid forehead": {"AU1": 0.9, "AU2": 0.15},
    "outer forehead": {"AU2": 0.9, "AU1": 0.15},
    "glabella": {"AU4": 1.1, "AU9": 0.25},
    "nose": {"AU9": 1.2},
    "crow's feet": {"AU6": 1.1, "AU7": 0.15},
    "under the eye": {"AU6": 0.9, "AU7": 0.35, "AU9": 0.4, "AU12": 0.15},
    "upper fold": {"AU12": 0.8, "AU9": 0.9, "AU10": 1.1, "AU6": 0.3},
    "lower fold": {"AU12": 1, "AU20": 0.5, "AU10": 0.3, "AU15": 0.3, "AU14": 0.3},
    "lip corner": {"AU14": 1.1, "AU15": 0.7, "AU24": 0.3},
    "chin": {"AU17": 1.1, "AU24": 0.2},
    "lips": {"AU18": 1, "oo": 0.3},
}
AT_REST = np.array([0.4, 0.4, 0.35, 0.05, 0.3, 0.45, 0.6, 0.55, 0.3, 0.12, 0.1])  # in the oldest
FAINTEST = np.array([0.15, 0.15, 0.4, 0.5, 0.35, 0.5, 0.4, 0.4, 0.5, 0.45, 0.3])  # at the extreme


@dataclass(frozen=True)
class Lines:
    """How deep one person's lines are in each region."""

    at_rest: np.ndarray
    gain: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Lines":
        age, shares = rng.random() ** 2.5, rng.random((2, len(REGIONS)))
        shares[:, 1], shares[:, 7] = shares[:, 0], shares[:, 6]  # lines that span two regions
        gain = (FAINTEST + (1 - FAINTEST) * shares[1]) * (0.85 + 0.4 * age)
        return cls(age * AT_REST * (0.3 + 0.7 * shares[0]), gain)

    def depths(self, sides: dict[str, Curves]) -> np.ndarray:
        """(T, 2R): how much of each region's lines shows, on the left and then on the right."""
        pulls = [
            [sum(w * sides[side][action] for action, w in by.items()) for by in REGIONS.values()]
            for side in "LR"
        ]
        depths = self.at_rest + self.gain * np.array(pulls).transpose(2, 0, 1).clip(0, 1)
        return depths.reshape(len(depths), -1).astype(np.float32)


class Creases:
    """Where one head's lines lie.

    `regions` is (2R, V), which `Lines.depths` weights. `texture` is the lines in the layout of
    the skin's texture, with 128 where there is none.
    """

    def __init__(self, rng: np.random.Generator, head: Head) -> None:
        mouth, points = float(head.mouth[1]), head.positions.copy()
        left = (0.5 + points[:, 0] / 0.012).clip(0, 1)
        points[:, 0] = np.abs(points[:, 0])
        places = (  # x and y of each region's centre, and its radii
            (0, 0.058, 0.027, 0.028),
            (0.044, 0.058, 0.022, 0.03),
            (0, 0.02, 0.018, 0.013),
            (0, -0.006, 0.018, 0.015),
            (0.058, -0.002, 0.014, 0.022),
            (0.034, -0.016, 0.018, 0.01),
            (0.025, 0.65 * mouth, 0.016, 0.014),
            (0.04, mouth, 0.01, 0.017),
            (0.027, mouth - 0.005, 0.007, 0.013),
            (0, mouth - 0.028, 0.022, 0.016),
            (0, mouth, 0.019, 0.014),
        )
        front = (head.parts == Part.SKIN) & (points[:, 2] > -0.025)
        regions = front * np.array([bump(points, (x, y, 0), (w, h, 1)) for x, y, w, h in places])
        regions /= regions.sum(0).clip(1)
        self.regions = np.vstack([regions * left, regions * (1 - left)]).astype(np.float32)

        triangles = head.triangles[(regions.max(0) > 0.01)[head.triangles].any(1)]
        layout = np.column_stack([head.uv * (4 * SIDE, 2 * SIDE), points[:, 2]]).astype(np.float32)
        view = ((head.positions[:, :2] / SPAN + 0.5) * CELLS).astype(np.float32)
        gains = (128 * (1 - 0.33 * _draw(rng, mouth))).clip(40, 255).astype(np.uint8)
        unlit = np.tile(np.array([1, 1, 1, 0, 0, 0, 0], np.float32), (len(layout), 1))
        nearest, _ = rasterise(layout, triangles, 2 * SIDE, 2 * SIDE)
        smooth = np.full((SIDE, SIDE, 3), 128, np.float32)
        drawn = shade(nearest, layout, triangles, view, unlit, np.dstack([gains] * 4), smooth)
        self.texture = Image.fromarray(drawn[..., 0].round().astype(np.uint8))


def _draw(rng: np.random.Generator, mouth: float) -> np.ndarray:
    """(CELLS, CELLS): the darkness of all lines at their deepest. `mouth` is its height."""
    x, y = np.meshgrid(*[(np.arange(CELLS, dtype=np.float32) / CELLS - 0.5) * SPAN] * 2)
    noise = rng.standard_normal((3, CELLS, CELLS), np.float32)
    wander, dents = gaussian_filter(noise[:2], (0, 9, 9)), gaussian_filter(noise[2], (2, 2.6))
    wander /= wander.std()
    x, y = np.abs(x) + 0.0005 * wander[0], y + 0.0006 * wander[1]
    uneven = 1 + 0.25 * wander[0, ::-1]

    def within(values: np.ndarray, centre: float, reach: float) -> np.ndarray:
        return np.exp(-(np.minimum(((values - centre) / reach) ** 2, 5) ** 2))

    heights = rng.uniform(0.036, 0.042) + rng.uniform(0.007, 0.011) * np.arange(rng.integers(3, 6))
    arch = rng.uniform(0, 3) * x**2 - rng.uniform(0, 0.003) * np.sin(x * 50) ** 2
    forehead = sum(_groove(y + arch - float(h), 0.0012) for h in heights) * within(x, 0, 0.052)

    furrow = x - rng.uniform(0.003, 0.007) - rng.uniform(-0.05, 0.2) * (y - 0.012)
    furrows = _groove(furrow, 0.0013) + rng.uniform(0, 0.7) * _groove(x, 0.001)
    furrows += rng.uniform(0, 0.5) * _groove(furrow - 0.006, 0.0016)
    glabella = 1.25 * furrows * within(y, 0.019, rng.uniform(0.009, 0.014))

    slant = y + rng.uniform(-1.1, -0.6) * x
    nose = _ripples(slant, rng.uniform(0.004, 0.0055)) * within(x, 0.009, 0.006)
    nose = nose * within(y, -0.009, 0.011) + _groove(y - 0.004, 0.0012) * within(x, 0, 0.009)

    ray = np.arctan2(y + 0.001, x - 0.04)
    feet = _ripples(ray + rng.random(), rng.uniform(0.35, 0.5)) * within(ray, -0.15, 0.9)
    feet *= within(np.hypot(y, x - 0.04), 0.017, 0.009)
    bag = y + rng.uniform(0.0105, 0.013) - rng.uniform(12, 22) * (x - 0.034) ** 2
    bags = (_groove(bag, 0.0012) + 0.6 * _groove(bag + 0.006, 0.0018)) * within(x, 0.033, 0.016)

    down = (y / mouth - 0.52) / 0.48  # 0 at the nose's wings and 1 at the mouth
    fold = x - 0.018 - rng.uniform(0.016, 0.02) * np.sin(down.clip(0, 1.7) * 1.35)
    folds = 0.9 * _groove(fold, rng.uniform(0.0018, 0.003)) * within(down, 0.7, 0.7)
    corner = x - 0.028 + 40 * (y - mouth + 0.003) ** 2
    corners = _groove(corner, 0.0018) * within(y, mouth - 0.004, 0.009)

    chin = 0.3 * dents / dents.std() * within(y, mouth - 0.031, 0.01) * within(x, 0, 0.018)
    chin += _groove(y - mouth + 0.018 + 16 * x**2, 0.0018) * within(x, 0, 0.018)
    pursed = _ripples(x / (1 + 25 * np.abs(y - mouth)), 0.0035) * within(x, 0, 0.018)
    pursed *= 0.45 * within(y, mouth + 0.001, 0.012)
    lines = forehead + glabella + nose + feet + 0.8 * bags + folds + corners + chin + pursed
    return uneven * lines


def _groove(distance: np.ndarray, width: float) -> np.ndarray:
    """A dark line with a slightly bright ridge on each side."""
    squared = np.minimum((distance / width) ** 2, 60)
    return 1.35 * np.exp(-squared) - 0.35 * np.exp(-squared / 6)


def _ripples(distance: np.ndarray, period: float) -> np.ndarray:
    """Grooves side by side."""
    return _groove((distance / period) % 1 - 0.5, 0.22)
