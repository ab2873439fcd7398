"""Photographs, decoded by Pillow."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from aupt.errors import InputError
from aupt.video.file import TOO_LARGE, VideoFile
from aupt.video.folder import IMAGE_SUFFIXES
from aupt.video.frame import Frame

PHOTO_SUFFIXES = {*IMAGE_SUFFIXES, ".jfif", ".avif", ".heic", ".heif"}
"""The last three cannot be read. They are listed so that each fails, instead of going unnoticed."""
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")


@dataclass(frozen=True)
class Photo(VideoFile):
    """A photograph, as a ``Video`` of one frame.

    It is turned upright as its EXIF data asks, and converted to 8-bit RGB. Transparency is
    ignored. Of a file with several pictures, the first is read.

    Args:
        path: The file. If it is missing, damaged or too large, reading it raises ``InputError``.
    """

    def __iter__(self) -> Iterator[Frame]:
        """Decode the one frame."""
        with self._as_input_error(), self.path.open("rb") as file:
            image = self._read(file)
        yield Frame(0.0, image)

    def timestamps(self) -> NDArray[np.float64]:
        """The one frame's ``time_s``, which is 0."""
        return np.array([frame.time_s for frame in self])

    def expected_frames(self) -> int:
        """Always 1."""
        return 1

    def _read(self, file: io.BufferedReader) -> NDArray[np.uint8]:
        try:
            # Pillow warns of odd metadata and of large images, without naming the file.
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(file, formats=_FORMATS)
                self._check_size(*image.size)
                ImageOps.exif_transpose(image, in_place=True)
                return self._as_rgb(image)
        except (InputError, MemoryError):
            raise
        except Image.DecompressionBombError:
            cause = TOO_LARGE
        except Image.UnidentifiedImageError:
            cause = "damaged, or not a JPEG, PNG, TIFF, WebP, BMP or PPM image"
        except Exception:  # Pillow's decoders raise errors of many types.
            cause = "the image is cut off or damaged"
        raise InputError(f"{self.path}: {cause}")

    def _as_rgb(self, image: Image.Image) -> NDArray[np.uint8]:
        if image.mode == "F":
            raise InputError(f"{self.path}: its pixels are floats; save it with 8 or 16 bits")
        if image.mode.startswith("I"):
            # Pillow would clip 16-bit grey to white, instead of scaling it.
            image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
