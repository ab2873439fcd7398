"""Folders of numbered images, the form in which many databases come."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.video.file import VideoFile
from aupt.video.frame import Frame

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def frame_number(path: Path) -> int | None:
    """The last number in an image's name, or None for any other file."""
    numbers = re.findall(r"[0-9]+", path.stem)
    is_image = path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    return int(numbers[-1]) if is_image and numbers else None


@dataclass(frozen=True)
class FrameFolder:
    """A ``Video`` whose frames are image files, ordered by the last number in each name.

    A gap in the numbers is a gap in time.

    Args:
        path: The folder.
        fps: The frame rate. Without it, reading frames or timestamps raises ``InputError``.
    """

    path: Path
    fps: float | None

    @cached_property
    def images(self) -> dict[int, Path]:
        """The files by their numbers, in order."""
        images: dict[int, Path] = {}
        for path in sorted(self.path.iterdir()):
            number = frame_number(path)
            if number is not None and (other := images.setdefault(number, path)) != path:
                raise InputError(
                    f"{self.path}: {other.name} and {path.name} are both frame {number};"
                    " keep each sequence in a folder of its own"
                )
        if not images:
            raise InputError(f"{self.path}: the folder holds no numbered images")
        return dict(sorted(images.items()))

    def __iter__(self) -> Iterator[Frame]:
        """Decode the images one at a time."""
        for time_s, path in zip(self.timestamps().tolist(), self.images.values(), strict=True):
            yield replace(next(iter(VideoFile(path))), time_s=time_s)

    def timestamps(self) -> NDArray[np.float64]:
        """Every frame's ``time_s``, with shape (T,), from the file names alone."""
        if self.fps is None:
            raise InputError(
                f"{self.path}: a folder of frames needs its frame rate"
                " (--fps, or a manifest's fps column)"
            )
        first = min(self.images)
        return np.array([(number - first) / self.fps for number in self.images])

    def expected_frames(self) -> int:
        """The number of images."""
        return len(self.images)

    def signature(self, content: bool = False) -> str:
        """A hash of the timestamps and of each image's ``VideoFile.signature``."""
        files = [VideoFile(path).signature(content) for path in self.images.values()]
        return hashlib.sha256(repr((self.timestamps().tolist(), files)).encode()).hexdigest()
