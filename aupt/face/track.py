"""The tracker's result: one face over consecutive frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Track:
    """One face over T consecutive frames, with a row for every frame, seen or not.

    `len(track)` is T, and `track[start:stop]` is the track of some of the frames.

    Args:
        time_s: (T,) seconds since the video's first frame.
        tracked: (T,) whether the face was seen. Where not, the tensors hold zeros.
        landmarks: (T, 478, 3) `float32` in the video's pixels from its top left corner: x to the
            right, y down, z away.
        faces: (T, 200, 200) `uint8` registered grey images of the face.
        embeddings: (T, EMBEDDING_SIZE) `float16` features from inside the mesh network.
        conditions: (T,) records of `aupt.face.conditions.CONDITIONS`, such as what is hidden.

    Example:
        >>> from aupt import DEMO_CLIP
        >>> from aupt.face import FaceTracker
        >>> from aupt.video import open_video
        >>> (track,) = next(FaceTracker().track(open_video(DEMO_CLIP)))
        >>> Track.concatenate([track[:1], track[2:3]]).time_s
        array([0.  , 0.08])
    """

    time_s: NDArray[np.float64]
    tracked: NDArray[np.bool_]
    landmarks: Tensor
    faces: Tensor
    embeddings: Tensor
    conditions: NDArray[np.void]

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, frames: slice) -> "Track":
        return Track(
            self.time_s[frames],
            self.tracked[frames],
            self.landmarks[frames],
            self.faces[frames],
            self.embeddings[frames],
            self.conditions[frames],
        )

    @staticmethod
    def concatenate(tracks: Sequence["Track"]) -> "Track":
        """Join one or more tracks end to end, such as one face's chunks from `FaceTracker`."""
        # Autocast to bfloat16 refuses to join float16 tensors.
        with torch.autocast(tracks[0].embeddings.device.type, enabled=False):
            return Track(
                np.concatenate([track.time_s for track in tracks]),
                np.concatenate([track.tracked for track in tracks]),
                torch.cat([track.landmarks for track in tracks]),
                torch.cat([track.faces for track in tracks]),
                torch.cat([track.embeddings for track in tracks]),
                np.concatenate([track.conditions for track in tracks]),
            )
