"""The training clips as one long table of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.data.clips import TrackedClip
from aupt.facs import Phases
from aupt.model.classifier import Classifier, margins
from aupt.pipeline.clip_features import FeatureSubset, open_spool
from aupt.pipeline.feature_space import FeatureSpace


@dataclass(frozen=True)
class Corpus:
    """The training clips. Its *rows* are the samples of all clips, one clip after another.

    A frame in which the face was not observed has no row.
    """

    clips: Sequence[TrackedClip]
    space: FeatureSpace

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
        return np.concatenate(
            [c.coding.phases(au)[c.trajectory.samples.frames] for c in self.clips]
        )

    def levels(self, au: str) -> NDArray[np.int8]:
        """Return each row's labelled level."""
        return np.concatenate(
            [c.coding.levels(au)[c.trajectory.samples.frames] for c in self.clips]
        )

    def shapes(self, rows: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """Return the shapes at some ascending rows, and the resting shape that goes with each."""
        shapes, rests = [], []
        for clip in self.clips:
            own = self.rows_of(clip)
            first, stop = np.searchsorted(rows, [own.start, own.stop])
            shapes.append(clip.trajectory.shapes[torch.from_numpy(rows[first:stop] - own.start)])
            rests.append(clip.rest.shape.expand(stop - first, -1, -1))
        return torch.cat(shapes), torch.cat(rests)

    def margins(self, classifiers: Sequence[Classifier]) -> Tensor:
        """Score all rows in one pass over the clips: (rows, classifiers)."""
        subset, scored = FeatureSubset(self.space, classifiers), []
        for clip in self.clips:
            with open_spool() as spool:
                features = clip.features_for(subset, spool)
                scored.append(margins(classifiers, features, clip.trajectory, clip.rest.shape))
        return torch.cat(scored)

    @cached_property
    def _rows(self) -> dict[str, slice]:
        rows, start = {}, 0
        for clip in self.clips:
            rows[clip.clip.name] = slice(start, start := start + len(clip.trajectory.samples))
        return rows
