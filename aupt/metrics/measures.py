"""All measures of one AU, for any mix of subjects: all of them, one fold, or a resample."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from aupt.facs import SCALES
from aupt.metrics.counts import DURATIONS, STATES, TIMINGS, TRANSITIONS, ClipPrediction, count_clip
from aupt.metrics.ranking import Floats, PairCounts

Totals = Callable[[str], Floats]


class SubjectMetrics:
    """Computes all measures of one AU, for any weighting of the subjects.

    The clips are counted once. The pooled result, each fold's and each bootstrap resample are then
    only different weights.

    Args:
        predictions: The AU's labels and predictions, one for each clip.
        subjects: Every subject of the predictions, in the order of the weights' columns.
    """

    def __init__(self, predictions: Sequence[ClipPrediction], subjects: Sequence[str]) -> None:
        own = {subject: list[ClipPrediction]() for subject in subjects}
        for prediction in predictions:
            own[prediction.subject].append(prediction)
        self._counts: dict[str, Floats] = defaultdict(lambda: np.zeros(len(subjects)))
        for index, group in enumerate(own.values()):
            for name, count in (item for prediction in group for item in count_clip(prediction)):
                self._counts[name][index] += count

        def count_pairs(
            pairs_of: Callable[[ClipPrediction], tuple[np.ndarray, np.ndarray]],
        ) -> PairCounts:
            nothing = (np.empty(0, bool), np.empty(0))
            joined = [zip(nothing, *map(pairs_of, group), strict=True) for group in own.values()]
            truths, scores = zip(*(map(np.concatenate, parts) for parts in joined), strict=True)
            return PairCounts.between(truths, scores)

        self._activation = count_pairs(ClipPrediction.activation)
        steps = max((prediction.grading()[1].shape[1] for prediction in predictions), default=0)
        self._levels = {
            name: count_pairs(lambda prediction, rank=rank: _against_the_rest(prediction, rank))  # type: ignore[misc]
            for rank, name in enumerate(SCALES.get(steps, ()))
        }

    def measures(self, weights: Floats) -> pd.DataFrame:
        """Compute the measures under each of B weightings.

        Args:
            weights: (B, subjects) how many times each subject counts.

        Returns:
            B rows, with a column for each ``metric`` of ``metrics.csv``. A measure that is
            undefined, such as recall without a positive, is NaN.
        """

        def total(name: str) -> Floats:
            return weights @ self._counts[name]

        levels = {f"auc_level_{name}": pairs.auc(weights) for name, pairs in self._levels.items()}
        return pd.DataFrame(
            {"auc": self._activation.auc(weights)}
            | _frame_measures(total)
            | _phase_measures(total)
            | _event_measures(total)
            | {"auc_level": pd.DataFrame(levels, range(len(weights)), dtype=float).mean(axis=1)}
            | levels
            | {
                name: total(name)
                for level in self._levels
                for name in (f"level_{level}_{kind}" for kind in ("tp", "fp", "tn", "fn"))
            }
            | _level_measures(total)
        )


def _against_the_rest(prediction: ClipPrediction, rank: int) -> tuple[np.ndarray, np.ndarray]:
    true, scores = prediction.grading()
    return true == rank, scores[:, rank] if len(true) else np.empty(0)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.full(len(below), np.nan), where=below > 0)


def _f1(total: Totals, name: str) -> Floats:
    """F1, or NaN without a labelled positive: it would then be 0 however few the errors."""
    tp, fp, fn = (total(f"{name}_{kind}") for kind in ("tp", "fp", "fn"))
    return _ratio(2 * tp, (2 * tp + fp + fn) * (tp + fn > 0))


def _confusion(total: Totals, name: str) -> list[Floats]:
    return [total(f"{name}_{kind}") for kind in ("tn", "fp", "fn", "tp")]


def _binary_measures(total: Totals, name: str) -> dict[str, Floats]:
    tn, fp, fn, tp = _confusion(total, name)
    return {
        "accuracy": _ratio(tp + tn, tp + tn + fp + fn),
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "f1": _f1(total, name),
    }


def _frame_measures(total: Totals) -> dict[str, Floats]:
    frames = np.sum(_confusion(total, "score"), 0)
    return _binary_measures(total, "score") | {"tracked": _ratio(total("observed"), frames)}


def _decoded_measures(total: Totals) -> dict[str, Floats]:
    """Activation as the decoded phases give it (Jiang et al., Table 8)."""
    measures, (tn, fp, *_) = _binary_measures(total, "decoded"), _confusion(total, "decoded")
    # The ROC curve of a yes-or-no decision has one corner, and this is the area under it.
    measures["auc"] = (measures["recall"] + _ratio(tn, tn + fp)) / 2
    return {f"{name}_act": values for name, values in measures.items()}


def _phase_measures(total: Totals) -> dict[str, Floats]:
    confusion = np.array([[total(f"{true}_as_{said}") for said in STATES] for true in STATES])
    # Labels without phases have only neutral frames here, which say nothing about phases.
    confusion *= confusion[1:].any((0, 1))
    true, said = confusion.sum(1), confusion.sum(0)
    measures = {
        f"f1_{state}": _ratio(2 * confusion[i, i], (true[i] + said[i]) * (true[i] > 0))
        for i, state in enumerate(STATES)
    }
    measures["f1_mean"] = np.mean([*measures.values()], 0)
    measures |= _decoded_measures(total)
    for i, state in enumerate(STATES):
        measures |= {
            f"{state}_as_{s}": _ratio(confusion[i, j], true[i]) for j, s in enumerate(STATES)
        }
    for transition in TRANSITIONS:
        counts = {f"{transition}_{when}": total(f"{transition}_{when}") for when in TIMINGS}
        measures |= {name: _ratio(n, np.sum([*counts.values()], 0)) for name, n in counts.items()}
    for part in DURATIONS:
        error = _ratio(total(f"{part}_duration_error"), total(f"{part}_durations"))
        measures[f"{part}_duration_error_frames"] = error
    return measures


def _event_measures(total: Totals) -> dict[str, Floats]:
    tp, fp, fn = (total(f"event_{kind}") for kind in ("tp", "fp", "fn"))
    return {
        "events": tp + fn,
        "event_precision": _ratio(tp, tp + fp),
        "event_recall": _ratio(tp, tp + fn),
        "event_f1": _f1(total, "event"),
        "event_f1_always_on": _f1(total, "always_on"),
        "onset_error_ms": 1000 * _ratio(total("start_error_s"), total("starts")),
        "false_events_per_min": 60 * _ratio(fp, total("seconds")),
    }


def _level_measures(total: Totals) -> dict[str, Floats]:
    n, x, y, xx, yy, xy = (total(f"level_{term}") for term in ("n", "x", "y", "xx", "yy", "xy"))
    return {
        # For two raters ICC(3,1) is twice the covariance over the sum of the variances.
        "intensity_icc": _ratio(2 * (n * xy - x * y), n * xx - x * x + n * yy - y * y),
        "intensity_mae": _ratio(total("level_error"), n),
    }
