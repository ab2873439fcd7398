"""The lens, the backdrop, the sensor and the encoder."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av
import numba
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tools.render.curves import Take, log_uniform

EYE_DISTANCE = 0.063  # metres
ASPECTS = (1, 1, 4 / 3, 3 / 4, 16 / 9, 9 / 16)


@dataclass(frozen=True)
class Camera:
    eye_pixels: float  # how far apart the eyes appear
    distance: float  # metres
    centre: np.ndarray  # where the point between the eyes appears, in pixels
    backdrop: np.ndarray  # (height, width, 3), which gives the picture its shape
    blur: float  # pixels
    noise: float  # grey levels
    saturation: float
    contrast: float
    brightness: float  # below 1 in a dark room
    crf: int

    @classmethod
    def draw(cls, rng: np.random.Generator, take: Take) -> "Camera":
        """A random camera: any in the natural style, a decent one in the posed."""
        spread = 1 if take.natural else 0.25
        aspect = rng.choice(ASPECTS) if take.natural else 1
        scale = min(log_uniform(rng, 0.6, 1.5), 1) if take.natural else 1
        shape = 2 * (scale * take.size / 2 * aspect ** np.array([0.5, -0.5])).round().astype(int)
        eyes = (
            rng.uniform(0.16 if take.hard else 0.2, 0.33)
            if take.natural
            else rng.uniform(0.2, 0.24)
        )
        eye_pixels = eyes * min(shape[0], 1.1 * shape[1], scale * take.size)
        room = (0.38 * shape - eye_pixels).clip(0)
        dark = take.hard and rng.random() < 0.2
        return cls(
            eye_pixels=float(eye_pixels),
            distance=log_uniform(rng, 0.4, 2.5) if take.natural else 1.5,
            centre=shape * (0.5, 0.41) + spread * room * rng.uniform(-0.3, 0.3, 2),
            backdrop=_backdrop(rng, take, shape),
            blur=0.25 + spread * rng.random() ** 2 * (0.2 + eye_pixels / 65),
            noise=spread * 5 * rng.random() ** 2,
            saturation=0.97 + spread * rng.uniform(-0.28, 0.25),
            contrast=1 + spread * rng.uniform(-0.2, 0.15),
            brightness=log_uniform(rng, 0.28, 0.65) if dark else 1,
            crf=int(18 + 19 * rng.random() ** 1.4) if take.natural else 23,
        )

    def project(self, positions: np.ndarray) -> np.ndarray:
        """(V, 3): pixels, and a depth that is linear across the picture."""
        nearness = self.distance / (self.distance - positions[:, 2])
        scale = nearness * np.float32(self.eye_pixels / EYE_DISTANCE)
        x, y = self.centre.astype(np.float32)
        return np.column_stack([x + scale * positions[:, 0], y - scale * positions[:, 1], nearness])

    def expose(self, rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
        """The picture as the sensor records it, in uint8."""
        grey = np.array([[0.3], [0.59], [0.11]])
        mix = self.saturation * np.eye(3) + (1 - self.saturation) * grey
        grade = (self.brightness * self.contrast * mix).astype(np.float32)
        graded = image.reshape(-1, 3) @ grade + 110 * self.brightness * (1 - self.contrast)
        reach = np.arange(-np.ceil(2 * self.blur), np.ceil(2 * self.blur) + 1, dtype=np.float32)
        taps = np.exp(-((reach / self.blur) ** 2) / 2)
        grain = self.noise * 12**0.5 * (rng.random(image.shape[:2], np.float32) - 0.5)
        return record(graded.reshape(image.shape), taps / taps.sum(), grain)


@numba.njit(cache=True, fastmath=True)
def record(image: np.ndarray, taps: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Blur both ways with the edges repeated, add grain and round to uint8, in one pass."""
    height, width, _ = image.shape
    reach, rows = len(taps) // 2, image.reshape(height, -1)
    picture = np.empty((height, width, 3), np.uint8)
    padded, line = np.empty(3 * (width + 2 * reach), np.float32), np.empty(3 * width, np.float32)
    inner = padded[3 * reach : 3 * (reach + width)]
    for y in range(height):
        inner[:], line[:] = 0, 0.5
        for k, tap in enumerate(taps):
            row = rows[min(max(y + k - reach, 0), height - 1)]
            for i in range(len(row)):
                inner[i] += tap * row[i]
        for i in range(3 * reach):
            padded[i], padded[-1 - i] = inner[i % 3], inner[-1 - i % 3]
        for k, tap in enumerate(taps):
            shifted = padded[3 * k :]
            for i in range(len(line)):
                line[i] += tap * shifted[i]
        for x in range(width):
            for k in range(3):
                picture[y, x, k] = min(max(line[3 * x + k] + grain[y, x], 0), 255)
    return picture


def _backdrop(rng: np.random.Generator, take: Take, shape: np.ndarray) -> np.ndarray:
    """An unevenly lit wall, in the natural style often with clutter out of focus."""
    colour = rng.uniform(40, 220) + rng.normal(0, 30, 3) if take.natural else (120, 145, 175)
    patches = (colour + rng.normal(0, 9, (3, 3, 1))).clip(0, 255).astype(np.uint8)
    wall = Image.fromarray(patches).resize(tuple(shape), Image.Resampling.BICUBIC)
    for _ in range(take.natural * max(int(rng.integers(-10, 25)), 0)):
        corner = rng.uniform(-0.2, 1, 2) * shape
        box = [*corner, *(corner + rng.uniform(0.02, 0.5, 2) * shape)]
        tone = (rng.uniform(10, 230) + rng.normal(0, 22, 3)).clip(0, 255).astype(int)
        ImageDraw.Draw(wall).rectangle(box, tuple(tone))
    return np.asarray(wall.filter(ImageFilter.GaussianBlur(rng.uniform(1, 6))), np.float32)


def save_photograph(path: Path, image: np.ndarray, camera: Camera) -> None:
    """Write a JPEG, compressed about as hard as the camera's video."""
    Image.fromarray(image).save(path, quality=95 - 4 * (camera.crf - 18))


def encode(path: Path, images: Iterable[np.ndarray], fps: int, camera: Camera) -> None:
    """Write H.264, on one thread so that the file does not depend on the machine's cores."""
    with av.open(path, "w") as container:
        options = {"crf": str(camera.crf), "preset": "veryfast", "threads": "1"}
        stream = container.add_stream("libx264", fps, options)
        stream.codec_context.height, stream.codec_context.width = camera.backdrop.shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
