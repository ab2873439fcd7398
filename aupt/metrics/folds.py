"""Folds that keep each person on one side."""

from collections.abc import Iterable

import numpy as np


def assign_folds(subjects: Iterable[str], folds: int, seed: int = 0) -> dict[str, int]:
    """Assign subjects to folds at random, so that the folds' sizes differ by one at most.

    Args:
        subjects: Their names. Order and repeats make no difference, and labels play no part.
        folds: The number of folds.
        seed: Fixes the assignment.

    Returns:
        Each subject's fold, from 0.
    """
    names = sorted(set(subjects))
    order = np.random.default_rng(seed).permutation(len(names))
    return {name: int(place) % folds for name, place in zip(names, order, strict=True)}
