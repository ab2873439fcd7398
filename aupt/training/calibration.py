"""Calibrating on held-out subjects: their margins, and the threshold that suits them best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from aupt.facs import Phase
from aupt.learn.calibration import Logistic
from aupt.model.classifier import Classifier
from aupt.model.detector import Detector
from aupt.training.corpus import Corpus
from aupt.training.examples import ExampleStore
from aupt.training.settings import Settings
from aupt.training.tasks import Task, fit_tasks


def fit_with_margins(
    corpus: Corpus, store: ExampleStore, tasks: Sequence[Task], settings: Settings
) -> tuple[list[Classifier], Tensor]:
    """Fit the tasks, and score each row by classifiers that were fitted without its fold.

    A classifier is too sure of the people it learned from, so their margins would give scores that
    are too sure of everybody. All are fitted as one batch, so the features are sorted only once.

    Args:
        corpus: The training clips.
        store: Their examples.
        tasks: What to fit.
        settings: How to fit.

    Returns:
        The tasks' classifiers on all subjects, and the margins (rows, tasks). Such a classifier
        gives the margins where the other folds cannot teach its task, and everywhere if
        ``settings.calibration_folds`` is None.
    """
    if not settings.calibration_folds:
        classifiers = fit_tasks(store, tasks, settings)
        return classifiers, corpus.margins(classifiers)
    folds = corpus.folds(settings.calibration_folds, settings.seed)
    # By the task's number and the fold left out. A task's versions are neighbours, to share rows.
    versions: dict[tuple[int, int | None], Task] = {}
    for index, task in enumerate(tasks):
        versions[index, None] = task
        for fold in np.unique(folds):
            if (others := replace(task, rows=task.rows & (folds != fold))).is_learnable:
                versions[index, fold] = others
    fitted = dict(zip(versions, fit_tasks(store, list(versions.values()), settings), strict=True))
    classifiers = [fitted[index, None] for index in range(len(tasks))]

    margins = torch.empty(len(folds), len(tasks), device=corpus.space.device)
    for fold in np.unique(folds):
        own = [fitted.get((index, fold), whole) for index, whole in enumerate(classifiers)]
        held_out = [clip for clip in corpus.clips if fold in folds[corpus.rows_of(clip)]]
        both = replace(corpus, clips=held_out).margins([*own, *classifiers])
        unseen, seen = both.chunk(2, 1)
        positive = np.stack([task.positive[folds == fold] for task in tasks], 1)
        # With a small C an SVM's bias is arbitrary, so the folds' margins need a common zero.
        offset = _balanced_mean(seen - unseen, torch.from_numpy(positive).to(both.device))
        is_svm = offset.new_tensor([task.role == "activation" for task in tasks])
        margins[folds == fold] = unseen + offset * is_svm
    return classifiers, margins


def _balanced_mean(values: Tensor, positive: Tensor) -> Tensor:
    """Return each column's mean (K,) of values (N, K), with its two classes weighted equally."""
    means = [(values * side).sum(0) / side.sum(0) for side in (positive, ~positive)]
    return torch.stack(means).nanmean(0)


def best_f1_cut(log_odds: Tensor, active: Tensor) -> float:
    """Return the log-odds from which calling a row active gives the best F1."""
    ordered, order = log_odds.sort(descending=True, stable=True)
    called = torch.arange(1, len(order) + 1, device=order.device)
    return float(ordered[(active[order].cumsum(0) / (called + active.sum())).argmax()])


def with_cut(logistic: Logistic, cut: float) -> Logistic:
    """Shift a model whose first class is neutral, so that the log-odds ``cut`` become even odds."""
    bias = logistic.bias.clone()
    bias[Phase.NEUTRAL] += cut
    return replace(logistic, bias=bias)


def with_threshold(detector: Detector, cut: float) -> Detector:
    """Raise a detector's threshold by ``cut`` in log-odds, in its score and its Markov model."""
    chain = replace(detector.chain, emission=with_cut(detector.chain.emission, cut))
    return replace(detector, calibration=with_cut(detector.calibration, cut), chain=chain)
