"""What is known of one face over consecutive frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Track:
    """A stretch of one face's track, with a row per frame whether or not the face was seen."""

    time_s: NDArray[np.float64]
    """(T,) seconds since the video's first frame."""
    tracked: NDArray[np.bool_]
    """(T,) whether the face was seen. The other rows of the tensors hold zeros."""
    landmarks: Tensor
    """(T, 478, 3) float32 in the video's pixels: x to the right, y down, z away."""
    faces: Tensor
    """(T, 200, 200) uint8, registered and grey."""

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, frames: slice) -> "Track":
        return Track(
            self.time_s[frames], self.tracked[frames], self.landmarks[frames], self.faces[frames]
        )

    @staticmethod
    def concatenate(tracks: Sequence["Track"]) -> "Track":
        return Track(
            np.concatenate([track.time_s for track in tracks]),
            np.concatenate([track.tracked for track in tracks]),
            torch.cat([track.landmarks for track in tracks]),
            torch.cat([track.faces for track in tracks]),
        )
