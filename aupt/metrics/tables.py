"""The measures of all AUs as tidy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aupt.metrics.counts import ClipPrediction
from aupt.metrics.measures import SubjectMetrics

RESAMPLES = 1000


@dataclass(frozen=True)
class MetricTables:
    """The measures of an evaluation, as three long tables.

    Each has the rows of an AU named ``mean``: the mean over the AUs where a measure is defined.
    """

    pooled: pd.DataFrame
    """``au, metric, value`` over all frames."""
    intervals: pd.DataFrame
    """``au, metric, low, high``: the middle 95% when subjects are drawn with replacement."""
    folds: pd.DataFrame
    """``fold, au, metric, value``"""

    @property
    def wide(self) -> pd.DataFrame:
        """The pooled values with a row per AU and a column per metric."""
        table = self.pooled.pivot(index="au", columns="metric", values="value")
        return table.loc[self.pooled["au"].unique(), self.pooled["metric"].unique()]


def score_predictions(
    predictions: Mapping[str, Sequence[ClipPrediction]], folds: Mapping[str, str], seed: int = 0
) -> MetricTables:
    """Compute every measure: pooled, per fold, and with a bootstrap confidence interval.

    Args:
        predictions: For each AU, the labels and predictions of each tested clip.
        folds: The name of each tested subject's fold.
        seed: Fixes the resampling of subjects for the intervals.

    Returns:
        The tables of ``metrics.csv``, ``intervals.csv`` and ``folds.csv``.
    """
    subjects, names, count = list(folds), list(dict.fromkeys(folds.values())), len(folds)
    resamples = np.random.default_rng(seed).multinomial(count, [1 / count] * count, RESAMPLES)
    in_fold = [[folds[subject] == name for subject in subjects] for name in names]
    weights = np.vstack([np.ones(count), in_fold, resamples])

    table = _measure(predictions, subjects, weights)

    def tidy(**values: pd.Series) -> pd.DataFrame:
        return pd.DataFrame(values).reset_index()

    # One subject drawn again and again would give an interval of no width.
    resampled = table.iloc[1 + len(names) :] * (1 if count > 1 else np.nan)
    per_fold = {name: tidy(value=table.iloc[row]) for row, name in enumerate(names, 1)}
    return MetricTables(
        pooled=tidy(value=table.iloc[0]),
        intervals=tidy(low=resampled.quantile(0.025), high=resampled.quantile(0.975)),
        folds=pd.concat(per_fold, names=["fold"]).reset_index(0).reset_index(drop=True),
    )


def pooled_scores(predictions: Mapping[str, Sequence[ClipPrediction]]) -> pd.Series:
    """Compute only the pooled measures, indexed by AU and metric. ``predictions`` go by AU."""
    subjects = list(dict.fromkeys(clip.subject for own in predictions.values() for clip in own))
    return _measure(predictions, subjects, np.ones((1, len(subjects)))).iloc[0]


def _measure(
    predictions: Mapping[str, Sequence[ClipPrediction]],
    subjects: Sequence[str],
    weights: np.ndarray,
) -> pd.DataFrame:
    """A row for each weighting of the subjects, and a column for each AU and metric."""
    by_au = {au: SubjectMetrics(own, subjects).measures(weights) for au, own in predictions.items()}
    by_au["mean"] = pd.concat(by_au).groupby(level=1).mean()
    return pd.concat(by_au, axis=1, names=["au", "metric"])
