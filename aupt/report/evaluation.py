"""What ``aupt.evaluate`` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from aupt.facs import Coding, Times
from aupt.metrics import ClipPrediction, MetricTables, score_predictions
from aupt.model.model import Model
from aupt.report.result import FaceResult


@dataclass(frozen=True)
class TestedClip:
    """A clip's labels, beside what a model that never saw its subject says of it."""

    name: str
    subject: str
    fold: str
    time_s: Times
    coding: Coding
    face: FaceResult

    def prediction(self, au: str, phases_in_all_clips: bool) -> ClipPrediction:
        """Return one AU's labels and estimate, as the measures take them."""
        truth, levels = self.coding.phases(au), self.coding.levels(au)
        judged = phases_in_all_clips or bool((truth > 0).any())
        return ClipPrediction(
            self.subject, self.time_s, truth, levels, self.face.estimates[au], judged
        )


@dataclass(frozen=True)
class Evaluation:
    """How well a detector did on people it had not seen.

    The tables have ``mean`` as one more AU: the mean over the AUs for which a measure is defined.
    """

    protocol: str
    """What was done, in a sentence."""
    tested: Sequence[TestedClip] = field(repr=False)
    models: Mapping[str, Model] = field(repr=False)
    """Each fold's model. It is empty for a user's own network."""
    training_frames: Mapping[str, Mapping[str, int]] = field(repr=False)
    """By fold and AU, the frames selected to train activation. Empty if nothing was trained."""
    phases_in_all_clips: bool = True
    """If not, an AU's phases are judged only in the clips that hold it."""
    seed: int = 0
    """For the resamples behind ``intervals``."""

    @property
    def metrics(self) -> pd.DataFrame:
        """``au, metric, value``, pooled over all tested frames."""
        return self.scores.pooled

    @property
    def folds(self) -> pd.DataFrame:
        """``fold, au, metric, value``"""
        return self.scores.folds

    @property
    def intervals(self) -> pd.DataFrame:
        """``au, metric, low, high``: the middle 95% when subjects are drawn with replacement."""
        return self.scores.intervals

    @property
    def aus(self) -> tuple[str, ...]:
        return tuple(self.tested[0].face.estimates)

    @cached_property
    def scores(self) -> MetricTables:
        folds = {clip.subject: clip.fold for clip in self.tested}
        return score_predictions({au: self.predictions(au) for au in self.aus}, folds, self.seed)

    def predictions(self, au: str) -> list[ClipPrediction]:
        """Return an AU's labels and estimate for each tested clip."""
        return [clip.prediction(au, self.phases_in_all_clips) for clip in self.tested]


@dataclass(frozen=True)
class SweepResults:
    """The evaluations of a sweep. Both tables begin with ``job`` and a column per swept setting."""

    keys: Sequence[str]
    """The settings that were swept."""
    metrics: pd.DataFrame = field(repr=False)
    """Then ``au, metric, value``."""
    folds: pd.DataFrame = field(repr=False)
    """Then ``fold, au, metric, value``."""
