"""Prepare a portrait for use as a texture, and colour what it does not show."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.interpolate import CubicSpline

from tools.render.head import EYES, Head, Part, bump
from tools.render.paint import Paint, height_above
from tools.render.portrait import CHIN, IRISES, JAW, LOWER_LIDS, PUPILS, UPPER_LIDS, Portrait

SIDE = 900  # pixels of the texture
EYE_SPAN = 0.16  # metres across the eyeball's texture, which is then finer than the skin's


class Retouched:
    """A portrait in which the wall and the eyes are replaced by the nearest hair or skin, so that
    neither shows on the head where the fit is a little off."""

    def __init__(self, portrait: Portrait) -> None:
        self.points = points = portrait.points * SIDE / portrait.image.width
        self.shrink = SIDE / portrait.image.width
        self.original = np.asarray(portrait.image.resize((SIDE, SIDE)))
        # The wall is plain and pale, and the shirt is nearly as pale.
        low, high = self.original.min(2), self.original.max(2)
        solid = (low < 150) | (high - low > 24) | self._mask([points[list(JAW)]])
        solid[round(points[CHIN, 1] + 0.09 * SIDE) :] = True
        pieces, _ = ndimage.label(ndimage.uniform_filter(solid.astype(np.float32), 7) > 0.9)
        x, y = points[CHIN].astype(int)
        self.figure = ndimage.binary_fill_holes(pieces == pieces[y - SIDE // 20, x])
        eyes = self._mask(
            [
                np.vstack([_curve(points[list(UPPER_LIDS[s])]), _curve(points[list(lower)])[::-1]])
                for s, lower in LOWER_LIDS.items()
            ]
        )
        self.white = np.percentile(self.original[eyes], 80, axis=0)
        _, nearest = ndimage.distance_transform_edt(~self.figure | eyes, return_indices=True)
        self.image = Image.fromarray(self.original[tuple(nearest)])

    @staticmethod
    def _mask(polygons: list[np.ndarray]) -> np.ndarray:
        mask = Image.new("1", (SIDE, SIDE))
        for polygon in polygons:
            ImageDraw.Draw(mask).polygon(polygon.ravel().tolist(), 1)
        return np.asarray(mask)

    def colour(self, points: np.ndarray) -> np.ndarray:
        """The median colour around some (N, 2) points of the texture."""
        patches = [self.original[y - 1 : y + 2, x - 1 : x + 2] for x, y in points.astype(int)]
        return np.median(np.reshape(patches, (-1, 3)), axis=0)

    def outline(self, centre: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """How many of the portrait's pixels the figure reaches from `centre` along each ray."""
        samples = self.shrink * centre + rays[:, None] * np.arange(SIDE // 3)[:, None]
        x, y = samples.astype(int).clip(0, SIDE - 1).T
        reach = np.logical_and.accumulate(self.figure[y, x]).sum(0)
        return ndimage.median_filter(reach, 5) / self.shrink

    def eyeball(self, rng: np.random.Generator) -> Image.Image:
        """An eye seen from the front, in the portrait's colours, with a lamp's reflection."""
        x, y = np.meshgrid(*[np.linspace(-500 * EYE_SPAN, 500 * EYE_SPAN, 480)] * 2)  # millimetres
        radius = np.hypot(x, y)[..., None]
        spots = [
            0.35 * self.points[PUPILS[side]] + 0.65 * self.points[list(ring)[2:7]]
            for side, ring in IRISES.items()
        ]
        size = rng.uniform(5.7, 6.4)
        iris = self.colour(np.vstack(spots)) * (1.15 - 0.6 * (radius / size) ** 6).clip(0.5)
        iris *= (radius - rng.uniform(1.3, 2.2)).clip(0.15, 1)
        white = self.white * (1 - (radius / 30) ** 2 * (0.5, 1, 1)).clip(0.5)
        eye = iris + ((radius - size) / 0.7 + 0.5).clip(0, 1) * (white - iris)
        lamp = np.hypot(x - rng.uniform(-2, 2), y + rng.uniform(0, 2))[..., None]
        eye += rng.uniform(40, 220) * np.exp(-((lamp / rng.uniform(0.5, 0.9)) ** 2))
        return Image.fromarray(eye.clip(0, 255).astype(np.uint8))


def _curve(points: np.ndarray) -> np.ndarray:
    return CubicSpline(np.linspace(0, 1, len(points)), points)(np.linspace(0, 1, 20))


def paint_head(
    rng: np.random.Generator,
    head: Head,
    retouched: Retouched,
    marks: np.ndarray,
    margins: list[np.ndarray],
) -> Head:
    """A copy with paint. `marks` are the 68 landmarks, and `margins` the upper lids' vertices."""
    positions, parts, points = head.positions, head.parts, retouched.points
    x, y, z = positions.T
    skin = parts == Part.SKIN
    colours, shares = np.zeros((len(parts), 3)), np.zeros((4, len(parts)))

    lip = retouched.colour((points[[100, 101, 102]] + points[[105, 106, 107]]) / 2)
    seam = marks[[48, 61, 62, 63, 54]]
    off_seam = np.abs(y - np.interp(x, seam[:, 0], seam[:, 1]))
    behind = np.interp(x, seam[:, 0], seam[:, 2]) - z
    rim = np.maximum(1.6 - off_seam / 0.0012, behind / 0.002 * (off_seam < 0.008)).clip(0, 1)
    shares[3] = skin * rim * bump(positions, head.mouth, (0.95 * seam[-1, 0], 0.03, 0.04))
    colours[shares[3] > 0.001] = 0.7 * lip + 0.3 * np.array((165, 85, 90))

    enamel = rng.uniform(190, 235) * (1 - rng.uniform(0.5, 1.2) * np.array((0, 0.09, 0.2)))
    depth = (head.mouth[2] - 0.009 - z).clip(0)[:, None]
    for part, colour, reach in (
        (Part.UPPER_TEETH, enamel, 0.045),
        (Part.LOWER_TEETH, 0.9 * enamel, 0.035),
        (Part.GUMS, np.array((165, 88, 90)), 0.02),
        (Part.CAVITY, np.array((120, 55, 55)), 0.018),
    ):
        own = parts == part
        colours[own], shares[0, own] = colour * np.exp(-depth[own] / reach), 1

    shut = head.posed(head.rig.weights(shut=1))
    lid = retouched.colour(points[[35, 36, 37, 40, 41, 42]] - (0, 2))
    lid = 0.6 * lid + 0.4 * retouched.colour(points[[44, 45, 48, 49]])
    lashes = rng.uniform(0.2, 0.4) * lid
    for k, margin in enumerate(margins):
        drop = (y - shut[:, 1]) * (x * x[margin].mean() > 0)
        above = height_above(shut, shut[margin])
        shares[1 + k] = skin * (7 * drop / drop.max() - 0.35).clip(0, 0.92)
        own = shares[1 + k] > 0
        bare = (above[own] / 0.0022 - 0.15).clip(0, 1)
        colours[own] = lashes + bare[:, None] * (lid - lashes)
        shares[0, own] = 0.55 * (1 - bare) * shares[1 + k, own]  # the lashes always show
    eyes = tuple(zip([np.flatnonzero(parts == eye) for eye in EYES], margins, strict=True))
    table = np.ascontiguousarray(colours.T, np.float32)
    return replace(head, paint=Paint(table, shares.astype(np.float32), eyes))
