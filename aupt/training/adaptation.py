"""Adapting a finished model to a corpus: try changes to each detector, and keep what holds up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.data.clips import TrackedClip, with_signals
from aupt.errors import InputError
from aupt.facs import Estimate, Phase, Phases, sort_aus
from aupt.model.closures import CLOSURES
from aupt.model.detector import Detector
from aupt.model.inference import Inference
from aupt.model.model import Model
from aupt.model.storage import identify_model
from aupt.pipeline.clip_features import ClipFeatures, open_spool
from aupt.progress import Progress
from aupt.training.calibration import with_threshold
from aupt.training.choice import (
    CORRECTED,
    KEPT,
    LEAST_PEOPLE,
    RETIMED,
    THRESHOLDS,
    Change,
    Version,
    count_by_person,
    decide,
)
from aupt.training.corpus import Corpus
from aupt.training.correction import (
    blank_detector,
    corrected,
    correction_features,
    timed_by_score,
    with_photo_scores_of,
)
from aupt.training.fitting import provenance_of
from aupt.training.intensity import differences_from_rest
from aupt.training.selection import Mask
from aupt.training.settings import Settings

_FOLDS, _STRETCHES = 8, 4
_SUREST = 1e-9


@dataclass(frozen=True)
class _Fold(Corpus):
    """A corpus in which the labels of some rows are hidden."""

    hidden: Mask = field(kw_only=True)

    def phases(self, au: str) -> Phases:
        return np.where(self.hidden, Phase.UNKNOWN, super().phases(au)).astype(np.int8)


class ModelAdapter:
    """Adapts a model. As with ``ModelFitter``, call ``add`` with every clip, and then ``fit``.

    The features, the probe and the resting face stay those of the base model, so that its other
    detectors give the same results as before.

    Args:
        base: The model to start from.
        clips: The training clips. Those without labels only help to find the resting faces.
        aus: The AUs to adapt or to add.
        settings: Their ``seed`` and ``unchecked`` count.
        name: What the corpus is called, in messages and in the model's provenance.
        progress: Is told what could not be learned or checked.
    """

    def __init__(
        self,
        base: Model,
        clips: Sequence[TrackedClip],
        aus: Sequence[str],
        settings: Settings,
        name: str,
        progress: Progress,
    ) -> None:
        if probe := base.probe:
            clips = with_signals(clips, lambda subject: probe)
        labelled = [clip for clip in clips if _is_labelled(clip, aus)]
        self._corpus = Corpus(labelled, base.feature_space())
        self._aus = [au for au in aus if labelled and _can_learn(self._corpus, au)]
        lack = "needs both active and neutral frames with a tracked face"
        if not self._aus:
            raise InputError(*(f"{name}: {au} {lack}" for au in aus))
        for au in sort_aus(set(aus) - set(self._aus)):
            progress.note(f"{name}: {au} {lack}, so nothing is learned of it")

        self._base, self._settings, self._name, self._progress = base, settings, name, progress
        self._old = {d.au: d for d in base.detectors if d.au in self._aus}
        self._subset = self._inference({}).subset
        self._clips = {clip.clip.name: clip for clip in labelled}
        self._spool, self._features = open_spool(), dict[str, ClipFeatures]()
        self._log_odds = {au: np.zeros(len(self._corpus.runs)) for au in self._aus}
        self._found = {au: np.zeros(len(self._corpus.runs), bool) for au in self._old}

    def add(self, clips: Sequence[TrackedClip]) -> None:
        """Filter some of the training clips, and note what the base model says of them."""
        inference = self._inference({})
        for clip in filter(None, (self._clips.get(clip.clip.name) for clip in clips)):
            self._features[clip.clip.name] = clip.features_for(self._subset, self._spool)
            rows, frames = self._corpus.rows_of(clip), clip.trajectory.samples.frames
            for au, estimate in self._estimate(inference, clip, self._old):
                self._found[au][rows] = estimate.phases[frames] > 0
                score = torch.from_numpy(estimate.score[frames])
                self._log_odds[au][rows] = score.logit(_SUREST).numpy()

    @property
    def training_frames(self) -> dict[str, int]:
        """For each AU, the number of labelled frames."""
        return {au: int((self._corpus.phases(au) != Phase.UNKNOWN).sum()) for au in self._aus}

    def fit(self) -> Model:
        """Measure each version of each detector, and return the model with the chosen ones."""
        corpus, (groups, folds) = self._corpus, self._groups_and_folds()
        detectors, changes = {d.au: d for d in self._base.detectors}, []
        with self._spool:
            found = {KEPT: self._found}  # From the smallest change to the largest.
            for version in THRESHOLDS:
                moved = {au: self._make(version, corpus, au) for au in self._old}
                found[version] = self._detect(moved, folds >= 0)
            has_geometry = corpus.space.n_features > corpus.space.n_bins
            for version in (CORRECTED, RETIMED) if has_geometry else ():
                found[version] = self._detect_left_out(version, folds)
            for au in self._aus:
                truth = corpus.phases(au)
                coded = np.unique(groups[truth != Phase.UNKNOWN])
                counts = {
                    version: count_by_person(truth, own[au], groups)[coded]
                    for version, own in found.items()
                    if au in own
                }
                version, change = decide(au, counts, people=len(set(corpus.subjects[truth > 0])))
                detectors[au] = self._make(version, corpus, au)
                changes.append(change)
        recorded = {
            "base": identify_model(self._base)["sha256"],
            "seed": self._settings.seed,
            "changes": [asdict(change) for change in changes],
        }
        return replace(
            self._base,
            detectors=tuple(detectors[au] for au in sort_aus(detectors)),
            partners=tuple(d for d in self._base.partners if d.au not in detectors),
            combinations=tuple(au for au in self._base.combinations if au not in detectors),
            unchecked=self._unchecked(changes),
            provenance=provenance_of(corpus, self._aus, self._name, recorded),
        )

    def _unchecked(self, changes: Sequence[Change]) -> tuple[str, ...]:
        if self._settings.unchecked is not None:
            return self._settings.unchecked
        new = {change.au for change in changes if change.au not in self._old}
        checked = {change.au for change in changes if change.is_checked}
        return sort_aus({*self._base.unchecked, *new} - checked)

    # The versions of the detectors

    def _make(self, version: Version, corpus: Corpus, au: str) -> Detector:
        """Return a version of an AU's detector. A correction is fitted to ``corpus``."""
        old, settings = self._old.get(au), self._settings
        new = old or blank_detector(self._base, corpus, au, self._differences, settings)
        if version == KEPT:
            return new
        if version not in THRESHOLDS:
            features, values = self._inputs
            own = values[:, torch.searchsorted(features, correction_features(corpus.space, au))]
            new = corrected(new, corpus, torch.from_numpy(self._log_odds[au]).to(own.device), own)
        new = with_threshold(new, version.cut)
        if version == RETIMED:
            new = timed_by_score(new, corpus, settings)
        # Only photographs in the corpus can say how the scores of photographs should change.
        has_photos = any(len(clip.time_s) == 1 for clip in corpus.clips)
        return with_photo_scores_of(old, new) if old and not has_photos else new

    @cached_property
    def _inputs(self) -> tuple[Tensor, Tensor]:
        """The features (F,) that any correction reads, and their values (rows, F)."""
        space = self._corpus.space
        features = torch.cat([correction_features(space, au) for au in self._aus]).unique()
        values = [
            block[:, self._subset.n_bins + features - space.n_bins]
            for name, clip in self._clips.items()
            for block in self._features[name].blocks(clip.trajectory, clip.rest)
        ]
        return features, torch.cat(values)

    @cached_property
    def _differences(self) -> Tensor:
        return differences_from_rest(self._corpus, self._base.mean_shape)

    # Measuring them

    def _groups_and_folds(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Number each row's person, or stretch if people are few, and the fold that it is in."""
        corpus = self._corpus
        names, people = np.unique(corpus.subjects, return_inverse=True)
        if len(names) >= LEAST_PEOPLE:
            return people, corpus.folds(_FOLDS, self._settings.seed)
        whom = "this person" if len(names) == 1 else "these two people"
        self._progress.note(
            f"With under {LEAST_PEOPLE} people, stretches of their videos are left out in turn. So"
            f" the scores hold for {whom} only, and how the model does on others was not checked"
        )
        coded = np.any([corpus.phases(au) != Phase.UNKNOWN for au in self._aus], 0)
        stretches = np.zeros_like(people)
        for person in range(len(names)):
            passed = coded[people == person].cumsum()
            own = (_STRETCHES * (passed - 1) // passed[-1]).clip(0)
            stretches[people == person] = _STRETCHES * person + own
        return stretches, stretches

    def _detect_left_out(self, version: Version, folds: NDArray[np.int64]) -> dict[str, Mask]:
        """Return the rows that a version calls active, if each is fitted without the row's fold."""
        # Only the movement can tell a blink from a longer closure.
        aus = [au for au in self._aus if version != RETIMED or au not in CLOSURES]
        found = {au: self._found.get(au, folds < 0).copy() for au in aus}
        for rows in (folds == fold for fold in np.unique(folds)):
            others = _Fold(self._corpus.clips, self._corpus.space, hidden=rows)
            fitted = {au: self._make(version, others, au) for au in aus if _can_learn(others, au)}
            for au, own in self._detect(fitted, rows).items():
                found[au][rows] = own[rows]
        return found

    def _detect(self, detectors: Mapping[str, Detector], rows: Mask) -> dict[str, Mask]:
        """Return which rows lie in each detector's events, for the clips that hold ``rows``."""
        found, inference = {au: np.zeros_like(rows) for au in detectors}, self._inference(detectors)
        for clip in self._corpus.clips:
            if rows[own := self._corpus.rows_of(clip)].any():
                for au, estimate in self._estimate(inference, clip, detectors):
                    found[au][own] = estimate.phases[clip.trajectory.samples.frames] > 0
        return found

    def _inference(self, detectors: Mapping[str, Detector]) -> Inference:
        """Every version reads the same histogram bins, so that the clips are filtered only once."""
        model = self._base.select([*self._old] or self._base.aus[:1])
        merged = {d.au: d for d in model.detectors} | dict(detectors)
        return Inference(replace(model, detectors=tuple(merged.values())))

    def _estimate(
        self, inference: Inference, clip: TrackedClip, aus: Mapping[str, Detector]
    ) -> Iterator[tuple[str, Estimate]]:
        if aus:
            features = self._features[clip.clip.name]
            estimates = inference.estimate(features, clip.trajectory, clip.rest)
            yield from ((au, estimates[au]) for au in aus)


def _is_labelled(clip: TrackedClip, aus: Sequence[str]) -> bool:
    frames = clip.trajectory.samples.frames
    return any((clip.coding.phases(au)[frames] != Phase.UNKNOWN).any() for au in aus)


def _can_learn(corpus: Corpus, au: str) -> bool:
    phases = corpus.phases(au)
    return bool((phases > Phase.NEUTRAL).any() and (phases == Phase.NEUTRAL).any())
