"""Windows of registered faces with their labels, read straight from the cache of faces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from aupt.data.augmentation import Augmentation
from aupt.data.clips import TrackedClip
from aupt.facs import Phase, runs, to_scale
from aupt.pipeline.cache import map_entry


class Batch(NamedTuple):
    """Windows of faces. The targets are those of the middle frame, with a column per AU."""

    faces: Tensor
    """(B, window, 200, 200) uint8"""
    active: Tensor
    """(B, AUs) float32, 0 or 1"""
    phase: Tensor
    """(B, AUs) int64: neutral, onset, apex, offset from 0, or -1 where the phase is not coded"""
    level: Tensor
    """(B, AUs) int64: the weakest level is 0, and -1 stands where none is coded"""
    known: Tensor
    """(B, AUs) bool: where ``active`` was coded. A loss must leave the rest out."""
    clip: Tensor
    """(B,) the clip's index in the data module's ``clips``"""
    frame: Tensor
    """(B,)"""


@dataclass(frozen=True)
class _Source:
    """Where a clip's faces lie in the cache."""

    entry: Path
    faces: int
    face: int


class FaceWindows(Dataset[Batch]):
    """One window for each frame that shows the face and, if ``only_coded``, has a label.

    At a clip's end or a gap in the track, the nearest frame is repeated. The data set holds no
    open file, so loader workers can be forked or spawned.
    """

    def __init__(
        self,
        clips: Mapping[int, TrackedClip],
        aus: Sequence[str],
        window: int,
        levels: int,
        augment: bool,
        only_coded: bool,
    ) -> None:
        self._augmentation = Augmentation(aus) if augment else None
        self._sources = {
            index: _Source(
                own.cache.entry(own.clip.video, own.clip.faces), own.clip.faces, own.face
            )
            for index, own in clips.items()
        }
        self._offsets = np.arange(window) - (window - 1) // 2
        parts = [_rows(index, clip, aus, only_coded) for index, clip in clips.items()]
        self._places, self._phases, coded_levels = map(np.concatenate, zip(*parts, strict=True))
        self._levels = to_scale(coded_levels, levels)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> Batch:
        clip, frame, first, last = self._places[index].tolist()
        source, phases = self._sources[clip], torch.tensor(self._phases[index], dtype=torch.int64)
        faces = map_entry(source.entry, source.faces)["faces"]
        window = torch.from_numpy(faces[np.clip(frame + self._offsets, first, last), source.face])
        return Batch(
            self._augmentation(window) if self._augmentation else window,
            (phases > Phase.NEUTRAL).float(),
            phases.masked_fill(phases == Phase.ACTIVE, -1),
            torch.tensor(self._levels[index]),
            phases != Phase.UNKNOWN,
            torch.tensor(clip),
            torch.tensor(frame),
        )


def _rows(
    index: int, clip: TrackedClip, aus: Sequence[str], only_coded: bool
) -> tuple[NDArray, NDArray, NDArray]:
    """Each window's (clip, frame, first and last frame of its run), phases and levels."""
    phases = np.stack([clip.phases(au) for au in aus], 1)
    levels = np.stack([clip.levels(au) for au in aus], 1)
    spans = np.array(runs(observed := clip.trajectory.observed))
    bounds = np.repeat(spans, spans[:, 1] - spans[:, 0] + 1, 0)
    frames = np.flatnonzero(observed & ((phases != Phase.UNKNOWN).any(1) | (not only_coded)))
    places = np.column_stack([np.full(len(frames), index), frames, bounds[frames]])
    return places, phases[frames], levels[frames]
