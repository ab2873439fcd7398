"""The training clips as one long table of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.data.clips import TrackedClip
from aupt.facs import Phases
from aupt.metrics import assign_folds
from aupt.model.classifier import Classifier, margins
from aupt.pipeline.clip_features import FeatureSubset, open_spool
from aupt.pipeline.feature_space import FeatureSpace
from aupt.threads import cores, map_in_threads

_PARTS_PER_CORE = 8


@dataclass(frozen=True)
class Corpus:
    """The training clips. Its *rows* are the samples of all clips, one clip after another.

    A frame in which the face was not observed has no row.
    """

    clips: Sequence[TrackedClip]
    space: FeatureSpace
    _read: dict[object, NDArray[np.int8]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def subjects(self) -> NDArray[np.str_]:
        """Each row's subject."""
        lengths = [len(clip.trajectory.samples) for clip in self.clips]
        return np.repeat([clip.subject for clip in self.clips], lengths)

    @cached_property
    def runs(self) -> NDArray[np.int64]:
        """Each row's unbroken run of observed frames, numbered by its first row."""
        firsts = (self.rows_of(c).start + c.trajectory.samples.bounds[:, 0] for c in self.clips)
        return np.concatenate(list(firsts))

    def rows_of(self, clip: TrackedClip) -> slice:
        """Return the rows that belong to one clip."""
        return self._rows[clip.clip.name]

    def phases(self, au: str) -> Phases:
        """Return each row's labelled phase."""
        return self._labels(TrackedClip.phases, au)

    def levels(self, au: str) -> NDArray[np.int8]:
        """Return each row's labelled level."""
        return self._labels(TrackedClip.levels, au)

    def folds(self, count: int, seed: int) -> NDArray[np.int64]:
        """Assign each row to one of at most ``count`` folds, keeping each subject in one.

        The corpus's own folds are kept together too, as they may tie subjects to one person.
        """
        groups = [clip.clip.fold or clip.subject for clip in self.clips]
        if len(set(groups)) < 2:
            groups = [clip.subject for clip in self.clips]
        fold_of = assign_folds(groups, count, seed)
        lengths = [len(clip.trajectory.samples) for clip in self.clips]
        return np.repeat([fold_of[group] for group in groups], lengths)

    def samples_at(self, rows: NDArray[np.int64]) -> Iterator[tuple[TrackedClip, Tensor]]:
        """Yield each clip that holds any of some ascending rows, with their numbers in the clip."""
        for clip in self.clips:
            own = self.rows_of(clip)
            first, stop = np.searchsorted(rows, [own.start, own.stop])
            if first < stop:
                yield clip, torch.from_numpy(rows[first:stop] - own.start)

    def margins(self, classifiers: Sequence[Classifier]) -> Tensor:
        """Score all rows in one pass over the clips: (rows, classifiers)."""
        subset = FeatureSubset(self.space, classifiers)

        def blocks(clips: Sequence[TrackedClip]) -> Iterator[Tensor]:
            for clip in clips:
                with open_spool() as spool:
                    yield from clip.features_for(subset, spool).blocks(clip.trajectory, clip.rest)

        def score(clips: Sequence[TrackedClip]) -> Tensor:
            return margins(classifiers, subset, blocks(clips))

        size = 1 + len(self.clips) // (_PARTS_PER_CORE * cores())
        parts = [self.clips[start : start + size] for start in range(0, len(self.clips), size)]
        return torch.cat(map_in_threads(score, parts))

    def _labels(
        self, read: Callable[[TrackedClip, str], NDArray[np.int8]], au: str
    ) -> NDArray[np.int8]:
        if (read, au) not in self._read:
            parts = [read(clip, au)[clip.trajectory.samples.frames] for clip in self.clips]
            self._read[read, au] = np.concatenate(parts)
        return self._read[read, au]

    @cached_property
    def _rows(self) -> dict[str, slice]:
        rows, start = {}, 0
        for clip in self.clips:
            rows[clip.clip.name] = slice(start, start := start + len(clip.trajectory.samples))
        return rows
