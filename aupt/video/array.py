"""Frames that are in memory already."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aupt.errors import UsageError
from aupt.video.finding import check_fps
from aupt.video.frame import Frame


@dataclass(frozen=True, eq=False)
class FrameArray:
    """A ``Video`` whose frames are a (T, H, W, 3) uint8 RGB array, at ``fps`` frames a second."""

    images: NDArray[np.uint8]
    fps: float
    path: Path = Path("frames")

    def __post_init__(self) -> None:
        check_fps(self.fps)
        shape, dtype = self.images.shape, self.images.dtype
        if len(shape) != 4 or shape[3] != 3 or 0 in shape or dtype != np.uint8:
            raise UsageError(f"frames must be (T, H, W, 3) uint8 RGB, not {shape} {dtype}")

    def __iter__(self) -> Iterator[Frame]:
        return map(Frame, self.timestamps().tolist(), map(np.ascontiguousarray, self.images))

    def timestamps(self) -> NDArray[np.float64]:
        return np.arange(len(self.images)) / self.fps

    def expected_frames(self) -> int:
        return len(self.images)

    def signature(self, content: bool = False) -> str:
        digest = hashlib.sha256(np.ascontiguousarray(self.images).data).hexdigest()
        return f"{digest}:{self.images.shape}:{self.fps}"
