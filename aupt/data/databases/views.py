"""Videos that show a frontal view beside a profile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from aupt.face import TrackingSettings, head_pose
from aupt.face.finder import FaceFinder
from aupt.facs import Times
from aupt.formats.clip import Side
from aupt.video import Frame, Video

_FRAMES_TRIED, _STEP = 5, 5


@dataclass(frozen=True)
class View:
    """Crops and rotates an image of shape (H, W, 3).

    Args:
        half: The half to keep, or None for the whole image.
        turn: Degrees clockwise, a multiple of 90, applied after the crop.
    """

    half: Side | None
    turn: int

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if self.half:
            image = np.array_split(image, 2, axis=1)[self.half == "right"]
        return np.ascontiguousarray(np.rot90(image, -self.turn // 90))


@dataclass(frozen=True)
class FrontalVideo:
    """A ``Video`` in whichever of some views shows the most frontal face.

    Args:
        source: The video as it is stored.
        views: The candidates, which are tried on the first frames. If none shows a face, the
            first is used.
    """

    source: Video
    views: tuple[View, ...]

    @property
    def path(self) -> Path:
        return self.source.path

    def __iter__(self) -> Iterator[Frame]:
        view = self._choose()
        return (replace(frame, image=view(frame.image)) for frame in self.source)

    def timestamps(self) -> Times:
        return self.source.timestamps()

    def expected_frames(self) -> int | None:
        return self.source.expected_frames()

    def signature(self, content: bool = False) -> str:
        return f"{self.source.signature(content)}:{self.views}"

    def _choose(self) -> View:
        if len(self.views) > 1:
            for frame in islice(self.source, 0, _FRAMES_TRIED * _STEP, _STEP):
                angles = [_least_angle(view(frame.image)) for view in self.views]
                if min(angles) < 60:
                    return self.views[int(np.argmin(angles))]
        return self.views[0]


def _least_angle(image: NDArray[np.uint8]) -> float:
    """In degrees, how far the best face is turned away from the camera."""
    faces = (torch.from_numpy(face.landmarks[None]).float() for face in _finder().find(image))
    return min((float(head_pose(face)[0, :2].norm()) for face in faces), default=np.inf)


@cache
def _finder() -> FaceFinder:
    return FaceFinder(TrackingSettings().min_confidence, torch.device("cpu"))
