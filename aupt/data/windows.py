"""Windows of registered faces with their labels, read straight from the cache of faces."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from aupt.data.augmentation import Augmentation
from aupt.data.coded import CodedClip
from aupt.facs import Phase, runs, to_scale
from aupt.pipeline.cache import map_entry


class Batch(NamedTuple):
    """The targets are those of the window's middle frame, with a column per AU."""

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
class Source:
    """Where a clip's faces lie in the cache."""

    index: int
    entry: Path
    faces: int
    face: int
    observed: NDArray[np.bool_]


class FaceWindows(Dataset[Batch]):
    """One window for each frame that shows the face and is coded for some AU.

    At a clip's end or a gap in the track, the nearest frame is repeated. The data set holds no
    open file, so loader workers can be forked or spawned.
    """

    def __init__(
        self,
        clips: Sequence[tuple[CodedClip, Source]],
        aus: Sequence[str],
        window: int,
        levels: int,
        augment: bool,
    ) -> None:
        self._augmentation = Augmentation(aus) if augment else None
        self._sources = {source.index: source for _, source in clips}
        self._offsets = np.arange(window) - (window - 1) // 2
        parts = [_rows(coded, source, aus) for coded, source in clips]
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


def _rows(coded: CodedClip, source: Source, aus: Sequence[str]) -> tuple[NDArray, NDArray, NDArray]:
    """Each window's (clip, frame, first and last frame of its run), phases and levels."""
    phases = np.stack([coded.coding.phases(au) for au in aus], 1)
    levels = np.stack([coded.coding.levels(au) for au in aus], 1)
    spans = np.array(runs(source.observed))
    bounds = np.repeat(spans, spans[:, 1] - spans[:, 0] + 1, 0)
    frames = np.flatnonzero(source.observed & (phases != Phase.UNKNOWN).any(1))
    places = np.column_stack([np.full(len(frames), source.index), frames, bounds[frames]])
    return places, phases[frames], levels[frames]
