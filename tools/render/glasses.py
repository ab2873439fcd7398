"""Spectacle frames, drawn over a picture. Their upper rim is easily taken for a brow."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from tools.render.camera import EYE_DISTANCE

_DEPTH = 0.03  # metres before the eyes' centres


@dataclass(frozen=True)
class Glasses:
    wire: np.ndarray  # (P, 3) one stroke around both lenses and over the bridge, in metres
    thickness: float  # metres
    colour: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Glasses":
        """From round to boxy, and from wire to horn."""
        angle = np.linspace(0, 2 * np.pi, 33) + 0.85 * np.pi
        circle = np.column_stack([np.cos(angle), np.sin(angle)])
        outline = np.sign(circle) * np.abs(circle) ** rng.uniform(0.45, 1)
        centre = (EYE_DISTANCE / 2 + 0.002, rng.uniform(-0.007, 0))
        lens = centre + outline * rng.uniform((0.023, 0.014), (0.027, 0.021))
        both = np.vstack([lens, lens * (-1, 1)])
        wire = np.column_stack([both, _DEPTH - 3 * both[:, 0] ** 2])
        colour = 15 + 130 * rng.random() ** 3 * rng.uniform(0.7, 1.3, 3)
        return cls(wire.astype(np.float32), rng.uniform(0.001, 0.0045), colour.astype(np.float32))

    def over(self, image: np.ndarray, pixels: np.ndarray, eye_pixels: float) -> np.ndarray:
        """`image` with the wire drawn through its (P, 2) `pixels`."""
        mask = Image.new("L", (2 * image.shape[1], 2 * image.shape[0]))
        width = max(round(2 * self.thickness * eye_pixels / EYE_DISTANCE), 1)
        ImageDraw.Draw(mask).line((2 * pixels).ravel().tolist(), 255, width, joint="curve")
        cover = np.asarray(mask.reduce(2))
        rim, image = np.nonzero(cover), image.copy()
        image[rim] += cover[rim][:, None] / 255 * (self.colour - image[rim])
        return image
