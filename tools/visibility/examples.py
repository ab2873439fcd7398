"""Pictures of faces under random coverings and cameras, with what each covering hides."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageEnhance

from aupt.face.crop import crop_and_resize
from aupt.face.finder import Detection
from aupt.face.visibility import SPOTS
from tools.visibility.coverings import ADORNMENTS, COVERINGS
from tools.visibility.painting import SIZE, Painting, sample

ROI_SHARE = 0.85
"""The side of the mesh's ROI, as a share of the painting's."""
_UNCOVERED = 0.35


def example(
    rng: np.random.Generator, image: np.ndarray, face: Detection, swatches: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a new picture (SIZE, SIZE, 3) of a face, and the covered share of each of `SPOTS`."""
    centre, side = face.roi * (1, 1 / ROI_SHARE)
    pixels = 255 * crop_and_resize([image], np.array([[centre, side]]), SIZE)[0]
    points = SIZE * ((face.landmarks[:, :2] @ (1, 1j) - centre) / side + 0.5 + 0.5j)
    if rng.random() < 0.3:  # From paler to much darker skin.
        pixels = 255 * (pixels / 255) ** np.float32(np.exp(rng.uniform(-0.4, 0.8)))
    canvas = Painting(rng, pixels, points, swatches)
    for adorn, chance in ADORNMENTS.items():
        if rng.random() < chance:
            adorn(canvas)
    often = np.array([*COVERINGS.values()])
    for _ in range(rng.choice(3, p=[_UNCOVERED, 0.92 - _UNCOVERED, 0.08])):
        [*COVERINGS][rng.choice(len(often), p=often / often.sum())](canvas)
    covered = sample(canvas.covered, points)
    shares = [covered[list(spot)].mean() for spots in SPOTS.values() for spot in spots]
    return _photographed(canvas), np.array(shares)


def _photographed(canvas: Painting) -> np.ndarray:
    """Under uneven light, and often small, dim, grey, noisy or much compressed."""
    rng = canvas.rng
    slope = rng.normal(0, 0.7, 2) * rng.random() / SIZE
    y, x = np.ogrid[-SIZE // 2 : SIZE // 2, -SIZE // 2 : SIZE // 2]
    light = np.exp(2 * (slope[0] * x + slope[1] * y)).astype(np.float32)[..., None]
    exposure = rng.uniform(0.12, 0.6) if rng.random() < 0.15 else rng.uniform(0.65, 1.1)
    tint = (exposure * np.exp(rng.normal(0, 0.07, 3))).astype(np.float32)
    pixels = canvas.pixels * (light * canvas.mottle(0.12)) * tint
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    picture = ImageEnhance.Color(picture).enhance(rng.uniform(0.5, 1.4) * (rng.random() > 0.1))
    side = round(SIZE * min(rng.uniform(0.2, 1.3), 1))
    pixels = np.asarray(picture.resize((side, side)), np.float32)
    pixels += 6 * rng.random() ** 3 * rng.standard_normal((side, side, 1), np.float32)
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(30, 96)))
    return np.asarray(Image.open(file))
