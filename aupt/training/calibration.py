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


def calibration_margins(
    corpus: Corpus,
    store: ExampleStore,
    tasks: Sequence[Task],
    classifiers: Sequence[Classifier],
    settings: Settings,
) -> Tensor:
    """Return each row's margins (rows, tasks) from classifiers that were fitted without its fold.

    A classifier is too sure of the people it learned from, so their margins would give scores that
    are too sure of everybody.

    Args:
        corpus: The training clips.
        store: Their examples.
        tasks: What was fitted.
        classifiers: The tasks' classifiers on all subjects. One stands in where the other folds
            cannot teach its task, and all do if ``settings.calibration_folds`` is None.
        settings: How to fit.
    """
    if not settings.calibration_folds:
        return corpus.margins(classifiers)
    folds = corpus.folds(settings.calibration_folds, settings.seed)
    margins = torch.empty(len(folds), len(tasks), device=corpus.space.device)
    for fold in np.unique(folds):
        others = [replace(task, rows=task.rows & (folds != fold)) for task in tasks]
        refitted = iter(fit_tasks(store, [task for task in others if task.is_learnable], settings))
        own = [
            next(refitted) if task.is_learnable else classifier
            for task, classifier in zip(others, classifiers, strict=True)
        ]
        held_out = [clip for clip in corpus.clips if fold in folds[corpus.rows_of(clip)]]
        both = replace(corpus, clips=held_out).margins([*own, *classifiers])
        unseen, seen = both.chunk(2, 1)
        positive = np.stack([task.positive[folds == fold] for task in tasks], 1)
        # With a small C an SVM's bias is arbitrary, so the folds' margins need a common zero.
        offset = _balanced_mean(seen - unseen, torch.from_numpy(positive).to(both.device))
        is_svm = offset.new_tensor([task.role == "activation" for task in tasks])
        margins[folds == fold] = unseen + offset * is_svm
    return margins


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
