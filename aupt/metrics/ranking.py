"""The 2AFC score: the share of (active, inactive) pairs that are ranked right. It equals AUC."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class PairCounts:
    """The Mann-Whitney counts between G groups of samples, such as subjects.

    From them, the AUC of any weighting of the groups follows without sorting the scores again,
    which makes a bootstrap over subjects cheap.
    """

    concordant: Floats
    """(G, G) the pairs of a positive of group i and a negative of group j in which the positive
    scores higher. A tie counts half."""
    total: Floats
    """(G, G) all such pairs."""

    @staticmethod
    def between(truths: Sequence[Bools], scores: Sequence[Floats]) -> "PairCounts":
        """Count the pairs within and between groups.

        Args:
            truths: For each group, (N,) whether each sample is positive. N may differ, or be 0.
            scores: For each group, (N,) the samples' scores.

        Returns:
            The counts for every pair of groups.
        """
        pairs = list(zip(truths, scores, strict=True))
        positives = [score[truth] for truth, score in pairs]
        negatives = [np.sort(score[~truth]) for truth, score in pairs]
        sizes = [len(group) for group in positives]
        group, values = np.repeat(np.arange(len(pairs)), sizes), np.concatenate(positives)
        below = (
            (ranked.searchsorted(values) + ranked.searchsorted(values, "right")) / 2
            for ranked in negatives
        )
        concordant = np.stack([np.bincount(group, count, len(pairs)) for count in below], 1)
        total = np.outer(sizes, [len(ranked) for ranked in negatives])
        return PairCounts(concordant.astype(float), total.astype(float))

    def auc(self, weights: Floats) -> Floats:
        """Compute the AUC under each of B weightings of the groups.

        Args:
            weights: (B, G) how many times each group counts.

        Returns:
            (B,) the AUC, or NaN where there is not both a positive and a negative.
        """
        right, total = (((weights @ n) * weights).sum(1) for n in (self.concordant, self.total))
        return np.divide(right, total, out=np.full(len(total), np.nan), where=total > 0)


def auc(truth: Bools, score: Floats) -> float:
    """Compute the area under the ROC curve, which equals the 2AFC score.

    Args:
        truth: (N,) whether each sample is positive.
        score: (N,) higher for samples that seem positive.

    Returns:
        The area, from 0 to 1. It is NaN if there is not both a positive and a negative.

    Example:
        >>> auc(np.array([False, True, True]), np.array([0.2, 0.2, 0.9]))
        0.75
    """
    return float(PairCounts.between([truth], [score]).auc(np.ones((1, 1)))[0])
