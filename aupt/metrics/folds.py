"""Folds that keep each person on one side."""

from collections.abc import Iterable

import numpy as np


def deal_folds(subjects: Iterable[str], folds: int, seed: int = 0) -> dict[str, int]:
    """Each subject's fold, from 0. Only names and the seed decide it, never labels."""
    names = sorted(set(subjects))
    order = np.random.default_rng(seed).permutation(len(names))
    return {name: int(place) % folds for name, place in zip(names, order, strict=True)}
