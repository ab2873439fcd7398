"""The 2AFC score: the share of (active, inactive) pairs that are ranked right. It equals AUC."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Duels:
    """Pairs counted between groups, so that any mix of the groups has its score at once."""

    won: Floats
    """(G, G) how often a positive of one group outranks a negative of another; a tie is half."""
    held: Floats

    @staticmethod
    def between(truths: Sequence[Bools], scores: Sequence[Floats]) -> "Duels":
        pairs = list(zip(truths, scores, strict=True))
        positives = [score[truth] for truth, score in pairs]
        negatives = [np.sort(score[~truth]) for truth, score in pairs]
        sizes = [len(group) for group in positives]
        group, values = np.repeat(np.arange(len(pairs)), sizes), np.concatenate(positives)
        beaten = (
            (ranked.searchsorted(values) + ranked.searchsorted(values, "right")) / 2
            for ranked in negatives
        )
        won = np.stack([np.bincount(group, count, len(pairs)) for count in beaten], 1)
        held = np.outer(sizes, [len(ranked) for ranked in negatives])
        return Duels(won.astype(float), held.astype(float))

    def auc(self, weights: Floats) -> Floats:
        """(B,) for weights (B, G); NaN without both a positive and a negative."""
        won, held = (((weights @ pairs) * weights).sum(1) for pairs in (self.won, self.held))
        return np.divide(won, held, out=np.full(len(held), np.nan), where=held > 0)


def auc(truth: Bools, score: Floats) -> float:
    return float(Duels.between([truth], [score]).auc(np.ones((1, 1)))[0])
