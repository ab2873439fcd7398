"""Painting shaded shapes over a picture of a face. Points are complex: x + iy in pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import map_coordinates

from aupt.face.landmarks import OUTER_EYE_CORNERS

SIZE = 256
_CHEEKS = (50, 280, 151, 205, 425)


@dataclass
class Painting:
    """A picture (SIZE, SIZE, 3) from 0 to 255, and how much each of its pixels is covered."""

    rng: np.random.Generator
    pixels: np.ndarray
    points: np.ndarray
    """(478,) the face's landmarks."""
    swatches: Sequence[np.ndarray] = ()
    """Pieces of real hair, cloth and skin."""
    covered: np.ndarray = field(default_factory=lambda: np.zeros((SIZE, SIZE), np.float32))

    @property
    def unit(self) -> complex:
        """From the left eye's outer corner to the right one's. Times 1j, it points to the chin."""
        left, right = self.points[list(OUTER_EYE_CORNERS)]
        return complex(right - left)

    def near(self, landmark: int, spread: float) -> complex:
        """A random point around a landmark. The spread is in eye distances."""
        return complex(
            self.points[landmark] + spread * self.unit * complex(*self.rng.normal(size=2))
        )

    def paint(
        self, mask: np.ndarray, colours: np.ndarray, relief: float = 0, covers: bool = True
    ) -> None:
        """Paint through a mask. With relief the shape looks rounded, and casts a shadow."""
        if relief:
            height = blurred(mask, self.rng.uniform(2, 7))
            shift = self.rng.integers((-1, -4), (5, 5))
            shadow = np.roll(height, tuple(shift), (0, 1))
            self.pixels *= (1 - relief * self.rng.uniform(0, 0.6) * shadow)[..., None]
            lit = 1 + relief * (0.6 * (height - 1) + 0.5 * (shadow - height))
            colours = colours * lit[..., None]
        self.pixels += mask[..., None] * (colours - self.pixels)
        if covers:
            self.covered += mask * (1 - self.covered)

    def warp(self, centre: complex, reach: float, stretch: complex, shift: complex) -> None:
        """Stretch the picture around a point along x and y, and shift it, in eye distances."""

        def source(points: np.ndarray) -> np.ndarray:
            local = (points - centre) / self.unit
            moved = local - shift
            moved = moved.real / stretch.real + 1j * moved.imag / stretch.imag
            return points + self.unit * (moved - local) * np.exp(-((abs(local) / reach) ** 2))

        taken = source(np.arange(SIZE) + 1j * np.arange(SIZE)[:, None])
        planes = self.pixels.transpose(2, 0, 1)
        places = [taken.imag, taken.real]
        self.pixels = np.dstack(
            [map_coordinates(p, places, order=1, mode="nearest") for p in planes]
        )
        original = self.points
        for _ in range(6):
            self.points = self.points + 0.6 * (original - source(self.points))

    def tone(self, points: np.ndarray) -> np.ndarray:
        """The picture's median colour at some points."""
        return np.median(sample(self.pixels, points), 0)

    def skin(self) -> np.ndarray:
        """Mostly the face's own tone, which is the hardest to tell from it, or else any."""
        rng = self.rng
        tone = self.tone(self.points[list(_CHEEKS)]) * rng.uniform(0.75, 1.2)
        if rng.random() < 0.3:
            tone = rng.uniform(60, 245) * np.array([1, 0.76, 0.62]) ** rng.uniform(0.5, 1.5)
        return (tone + rng.normal(0, 4, 3)).astype(np.float32) * self.mottle(0.08)

    def colour(self) -> np.ndarray:
        """Any colour, with more near black, grey and white than chance would give."""
        grey = 255 * self.rng.beta(0.7, 0.7)
        return (grey + self.rng.normal(0, 70 * self.rng.random(), 3)).clip(5, 250).astype("f4")

    def mottle(self, strength: float) -> np.ndarray:
        """Smooth random factors (SIZE, SIZE, 1) around 1."""
        cells = self.rng.normal(1, strength * self.rng.random(), self.rng.integers(3, 24, 2))
        return _enlarged(cells.astype(np.float32))[..., None]

    def material(self) -> np.ndarray:
        """A surface: plain, a swatch, a woven pattern, or printed with lines and blots."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.25 and len(self.swatches):
            swatch = Image.fromarray(self.swatches[int(rng.integers(len(self.swatches)))])
            surface = np.rot90(
                np.asarray(swatch.resize((SIZE, SIZE)), np.float32), int(rng.integers(4))
            )
            return surface * rng.uniform(0.5, 1.3, 3).astype(np.float32)
        surface = self.colour() * self.mottle(0.15)
        if kind > 0.8:
            tile = rng.random(rng.integers(1, 5, 2)) < 0.5
            cells = np.arange(SIZE) // rng.integers(2, 12)
            surface[tile[cells[:, None] % tile.shape[0], cells % tile.shape[1]]] = self.colour()
        elif kind > 0.6:
            starts = rng.uniform(0, SIZE, (rng.integers(5, 60), 2)) @ (1, 1j)
            ends = starts + rng.normal(0, rng.uniform(2, 30), (len(starts), 2)) @ (1, 1j)
            print_ = strokes(np.column_stack([starts, ends]), rng.uniform(1, 10))[..., None]
            surface += print_ * (self.colour() - surface)
        return surface


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The pixel under each point."""
    rows, columns = (axis.astype(int).clip(0, SIZE - 1) for axis in (points.imag, points.real))
    return image[rows, columns]


def polygon(corners: np.ndarray, softness: float = 0.7) -> np.ndarray:
    """The mask (SIZE, SIZE) inside an outline, from 0 to 1."""
    image = Image.new("L", (SIZE, SIZE))
    ImageDraw.Draw(image).polygon(_flat(corners), 255)
    return _softened(image, softness)


def strokes(lines: Iterable[np.ndarray], width: float, softness: float = 0.6) -> np.ndarray:
    """The mask of lines with round ends, each through several points."""
    draw = ImageDraw.Draw(image := Image.new("L", (SIZE, SIZE)))
    for line in lines:
        draw.line(_flat(line), 255, max(round(width), 1), "curve" if width > 3 else None)
        for end in line[[0, -1]] if width > 3 else ():
            draw.ellipse(_flat(end + np.array([-0.5, 0.5]) * (width - 1) * (1 + 1j)), 255)
    return _softened(image, softness)


def oval(centre: complex, axis: complex, aspect: float, roundness: float = 1) -> np.ndarray:
    """An outline with the half axis `axis`. It is an ellipse at roundness 1, and a box near 0."""
    circle = np.exp(2j * np.pi * (np.arange(41) + 0.5) / 40)
    x, y = (np.sign(part) * np.abs(part) ** roundness for part in (circle.real, circle.imag))
    return centre + axis * (x + 1j * aspect * y)


def blurred(mask: np.ndarray, sigma: float) -> np.ndarray:
    return _softened(Image.fromarray((255 * mask).astype(np.uint8)), sigma)


def _softened(image: Image.Image, sigma: float) -> np.ndarray:
    return np.asarray(image.filter(ImageFilter.GaussianBlur(sigma)), np.float32) / 255


def _enlarged(cells: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(cells).resize((SIZE, SIZE), Image.Resampling.BICUBIC))


def _flat(points: np.ndarray) -> list[float]:
    return np.column_stack([points.real, points.imag]).ravel().tolist()
