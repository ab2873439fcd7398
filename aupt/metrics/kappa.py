"""Cohen's kappa, and a confidence interval that does not take frames to be independent."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

_FEWEST_ACTIVE = 3
"""The AU must occur in so many clusters for their differences to say anything."""


def cohen_kappa(table: NDArray[np.int64]) -> float:
    """Cohen's kappa of a confusion matrix, or NaN if chance alone would agree throughout."""
    total = float(table.sum())
    chance = table.sum(0).astype(float) @ table.sum(1)
    return (total * table.trace() - chance) / (total**2 - chance) if chance < total**2 else np.nan


def kappa_interval(tables: NDArray[np.int64]) -> tuple[float, float]:
    """The 95% interval of a pooled kappa, by leaving out each cluster of frames in turn.

    This is a jackknife, on Fisher's z scale and with Student's t. With the few clusters that are
    usually coded twice, the percentiles of a bootstrap are far too close together.

    Args:
        tables: (clusters, 2, 2) the confusion matrix of neutral and active in each cluster, such
            as a subject. Clusters are taken to be independent.

    Returns:
        The lower and the upper limit. They are NaN if the AU occurs in too few clusters, or if
        kappa is the same without any one of them, as it is when the codings never differ.
    """
    total, active = tables.sum(0), (tables.sum((1, 2)) - tables[:, 0, 0]).astype(float)
    kappa = cohen_kappa(total)
    if np.count_nonzero(active) < _FEWEST_ACTIVE:
        return np.nan, np.nan
    error = np.sqrt((len(tables) - 1) * np.var([cohen_kappa(total - own) for own in tables]))
    if not (error > 0 and abs(kappa) < 1):
        return np.nan, np.nan
    # Kish's effective number, as a few clusters often hold most of an AU's frames.
    clusters = active.sum() ** 2 / (active**2).sum()
    margin = stdtrit(max(clusters, _FEWEST_ACTIVE) - 1, 0.975) * error / (1 - kappa**2)
    return float(np.tanh(np.arctanh(kappa) - margin)), float(np.tanh(np.arctanh(kappa) + margin))
