"""The counts of one clip, such as true positives. Measures are ratios of their sums over clips."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from aupt.facs import (
    SCALES,
    Estimate,
    Event,
    Phase,
    Phases,
    Times,
    find_events,
    frame_edges,
    is_truncated,
    to_scale,
)
from aupt.metrics.matching import match_events

STATES = ("neutral", "onset", "apex", "offset")
TRANSITIONS = ("neutral_onset", "onset_apex", "apex_offset", "offset_neutral")
TIMINGS = ("early", "on_time", "late")
DURATIONS = {"onset": (0, 1), "apex": (1, 2), "offset": (2, 3), "total": (0, 3)}
"""Each lasts from one of the ``TRANSITIONS`` to another."""

Counts = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class ClipPrediction:
    """The labels and the prediction of one AU in one clip of T frames."""

    subject: str
    time_s: Times
    """(T,) each frame's time."""
    truth: Phases
    """(T,) each frame's labelled ``Phase``."""
    levels: NDArray[np.int8]
    """(T,) each frame's labelled ``Level``."""
    estimate: Estimate
    judge_phases: bool = True
    """Whether the clip counts towards the measures of phases."""

    @property
    def known(self) -> NDArray[np.bool_]:
        """(T,) whether each frame is coded."""
        return self.truth != Phase.UNKNOWN

    def activation(self) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Pair the labelled activation with the score, in the N coded frames.

        Returns:
            (N,) whether the AU is active, and (N,) its score: 0 where no face was observed.
        """
        return self.truth[self.known] > 0, np.nan_to_num(self.estimate.score[self.known])

    def ranks(self, steps: int) -> NDArray[np.int64]:
        """Place each frame's labelled intensity on a scale.

        Args:
            steps: The number of levels: 3 or 5.

        Returns:
            (T,) the level, from 0. It is -1 unless the frame is active, graded and observed.
        """
        return np.where((self.truth > 0) & self.estimate.observed, to_scale(self.levels, steps), -1)

    def grading(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Pair the labelled level with the levels' scores, in the N graded and observed frames.

        Returns:
            (N,) the level, from 0, and (N, levels) the scores. N is 0 if the model has no levels.
        """
        if (scores := self.estimate.level_scores) is None:
            return np.empty(0, np.int64), np.empty((0, 0))
        ranks = self.ranks(scores.shape[1])
        return ranks[ranks >= 0], scores[ranks >= 0]


def count_clip(prediction: ClipPrediction) -> Counts:
    """Count what the measures of frames, phases, events and intensity need.

    Args:
        prediction: One AU in one clip.

    Yields:
        Names with numbers, as ``("event_tp", 3)``. Those of the same name are to be added.
    """
    active, score = prediction.activation()
    yield from _binary("score", active, score >= 0.5)
    yield "observed", prediction.estimate.observed[prediction.known].sum()
    yield "seconds", np.diff(frame_edges(prediction.time_s))[prediction.known].sum()
    if prediction.judge_phases:
        decoded = prediction.estimate.phases.clip(0)
        yield from _binary("decoded", active, decoded[prediction.known] > 0)
        # A clip whose events have no phases could add errors, but never a hit.
        if not active.any() or (prediction.truth[prediction.truth > 0] != Phase.ACTIVE).any():
            for (i, true), (j, said) in product(enumerate(STATES), repeat=2):
                yield f"{true}_as_{said}", ((prediction.truth == i) & (decoded == j)).sum()
    yield from _events(prediction)
    yield from _levels(prediction)


def _binary(name: str, truth: NDArray[np.bool_], said: NDArray[np.bool_]) -> Counts:
    counts = np.bincount(2 * truth + said, minlength=4).tolist()
    return zip((f"{name}_{kind}" for kind in ("tn", "fp", "fn", "tp")), counts, strict=True)


def _events(prediction: ClipPrediction) -> Counts:
    labelled, known, time_s = find_events(prediction.truth), prediction.known, prediction.time_s
    found = match_events(labelled, prediction.estimate.events, known)
    always_on = match_events(labelled, [Event(0, len(known) - 1)], known)
    for name, matching in (("event", found), ("always_on", always_on)):
        yield f"{name}_tp", len(matching.pairs)
        yield f"{name}_fp", matching.false
        yield f"{name}_fn", matching.missed

    for truth, guess in found.pairs:
        cut_start, cut_end = is_truncated(truth, known)
        if not cut_start:
            yield "starts", 1
            yield "start_error_s", abs(time_s[guess.start] - time_s[truth.start])
        if truth.apex is None or guess.apex is None or not prediction.judge_phases:
            continue
        true, said = (
            (e.start, a[0], a[1] + 1, e.end + 1)
            for e, a in ((truth, truth.apex), (guess, guess.apex))
        )
        # Where labels run into the clip's edge, the true moment lies somewhere beyond it.
        seen = [
            not (cut_start and frame == truth.start) and not (cut_end and frame > truth.end)
            for frame in true
        ]
        for k in np.flatnonzero(seen):
            yield f"{TRANSITIONS[k]}_{TIMINGS[1 + np.sign(said[k] - true[k])]}", 1
        for part, (a, b) in DURATIONS.items():
            if seen[a] and seen[b]:
                yield f"{part}_durations", 1
                yield f"{part}_duration_error", abs(said[b] - said[a] - (true[b] - true[a]))


def _levels(prediction: ClipPrediction) -> Counts:
    true, scores = prediction.grading()
    if len(true):
        said = scores.argmax(1)
        for rank, level in enumerate(SCALES[scores.shape[1]]):
            yield from _binary(f"level_{level}", true == rank, said == rank)
        terms = {"n": true * 0 + 1, "x": true, "y": said, "error": abs(true - said)}
        terms |= {"xx": true * true, "yy": said * said, "xy": true * said}
        yield from ((f"level_{name}", term.sum()) for name, term in terms.items())
