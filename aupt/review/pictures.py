"""A video's frames as JPEG pictures: the enlarged, upright face, with the scene to its right."""

import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from aupt.errors import InputError
from aupt.facs import frame_period
from aupt.formats.results.stored import StoredFace
from aupt.formats.scores.signals import Values
from aupt.video.seeking import SeekableVideo

CHUNK = 10
"""How many frames the page gets at a time."""
_HEIGHT, _WIDEST = 480, 1280
_MARGIN = 1.15
"""The side of the enlarged square, as a multiple of the face's size."""
_STEADY_S = 0.4
_DECODERS = 2
"""One runs ahead of the playhead, while the other fetches what lies behind it."""
_QUALITY, _BOX_COLOUR = 84, "#5eead4"

Pixels = NDArray[np.uint8]


class Pictures:
    """Encodes the frames of one video. Any thread may use it.

    Args:
        video: The video.
        faces: Where each lies, and which way up.
    """

    def __init__(self, video: SeekableVideo, faces: Mapping[int, StoredFace]) -> None:
        boxes = {number: face.boxes for number, face in faces.items()}
        self._turns = {number: 90 * round(face.roll / 90) for number, face in faces.items()}
        self.video, self._boxes, self._lock = video, boxes, Lock()
        reach = round(_STEADY_S / frame_period(video.time_s))
        self._squares = {face: _steadied(own, reach) for face, own in boxes.items()}
        self._decoders: dict[int, Iterator[Pixels]] = {}  # By the frame that each gives next.

    def chunk(self, face: int, index: int) -> bytes:
        """Return ``CHUNK`` frames from ``index * CHUNK`` on, each JPEG after its length in 4 bytes.

        Raises:
            InputError: If there is no such face or frame, or the video cannot be read.
        """
        frames = range(len(self.video.time_s))[index * CHUNK : (index + 1) * CHUNK]
        if face not in self._boxes or not frames:
            raise InputError(f"there is no frame {index * CHUNK} of face {face}")
        with self._lock, ThreadPoolExecutor() as pool:
            images = self._decoders.pop(frames.start, None) or self.video.images(frames.start)
            pictures = list(pool.map(partial(self._encode, face), frames, images))
            self._decoders = dict([*self._decoders.items(), (frames.stop, images)][-_DECODERS:])
        if len(pictures) < len(frames):
            raise InputError(f"{self.video.video.path}: the video is shorter than its results")
        return b"".join(len(picture).to_bytes(4) + picture for picture in pictures)

    def _encode(self, face: int, frame: int, pixels: Pixels) -> bytes:
        image, (x, y, side) = Image.fromarray(pixels), self._squares[face][frame]
        if not side > 0:
            x, y, side = image.width / 2, image.height / 2, max(image.size)
        left, top, right, bottom = x - side / 2, y - side / 2, x + side / 2, y + side / 2
        # Cropping pads with black, but only to whole pixels. Resizing takes care of the rest.
        crop = image.crop((int(left // 1), int(top // 1), int(right) + 2, int(bottom) + 2))
        within = left % 1, top % 1, left % 1 + side, top % 1 + side
        enlarged = crop.resize((_HEIGHT, _HEIGHT), Image.Resampling.BICUBIC, within, 2)

        scene = image.reduce(max(image.height // _HEIGHT, 1))
        scene = ImageOps.contain(scene, (_WIDEST, _HEIGHT), Image.Resampling.BILINEAR)
        x, y, size = self._boxes[face][frame] * scene.width / image.width
        if len(self._boxes) > 1 and size > 0:
            box = x - size / 2, y - size / 2, x + size / 2, y + size / 2
            ImageDraw.Draw(scene).rounded_rectangle(box, 8, outline=_BOX_COLOUR, width=3)

        picture, file = Image.new("RGB", (_HEIGHT + scene.width, _HEIGHT)), io.BytesIO()
        picture.paste(enlarged.rotate(self._turns[face]))
        picture.paste(scene, (_HEIGHT, (_HEIGHT - scene.height) // 2))
        picture.save(file, "JPEG", quality=_QUALITY)
        return file.getvalue()


def _steadied(boxes: Values, reach: int) -> Values:
    """(T, 3) squares that glide, and bridge gaps. A box as tracked twitches with the expression."""
    if not len(found := np.flatnonzero(boxes[:, 2] > 0)):
        return boxes
    frames, window = np.arange(-reach, len(boxes) + reach), np.hanning(2 * reach + 3)[1:-1]
    filled = [np.interp(frames, found, column[found]) for column in boxes.T]
    smooth = np.stack([np.convolve(own, window / window.sum(), "valid") for own in filled], 1)
    # After a scene cut, or in a quick movement, the face must stay in view.
    slack = 0.1 * boxes[:, 2:]
    held = np.where(slack > 0, np.clip(smooth, boxes - slack, boxes + slack), smooth)
    return held * (1, 1, _MARGIN)
