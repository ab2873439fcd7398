"""The inner loop (Jiang et al., section 4.4): windows and kernel parameters, chosen per AU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from aupt.learn.boosting import Stumps
from aupt.metrics import assign_folds, auc
from aupt.model.classifier import Classifier
from aupt.training.corpus import Corpus
from aupt.training.examples import Examples, ExampleStore
from aupt.training.settings import Settings
from aupt.training.tasks import Task, boosted_classifier, fit_stumps, grouped, svm_classifiers

Choice = tuple[int, float, float]
"""A window, C and gamma."""


def tune(
    corpus: Corpus, store: ExampleStore, tasks: Sequence[Task], settings: Settings
) -> list[Task]:
    """Return the tasks, with each ``auto`` setting at what scores best on held-out subjects.

    The score is the 2AFC on the task's own rows. An AU's onset and offset share a window, which
    is chosen apart from that of its activation. A task that no split can test stays as it is.
    """
    fold_of = assign_folds(corpus.subjects.tolist(), settings.search.folds, settings.seed)
    folds = np.array([fold_of[subject] for subject in corpus.subjects.tolist()])
    trials = []
    for task in tasks:
        windows = settings.windows(task.role)
        if len(windows) > 1 or (
            task.role == "activation" and _grid(task, settings) != ([task.C], [task.gamma])
        ):
            for window, fold in product(windows, range(settings.search.folds)):
                sides = [
                    replace(task, window=window, rows=task.rows & side)
                    for side in (folds != fold, folds == fold)
                ]
                trials += [sides] if all(side.is_learnable for side in sides) else []

    scores: dict[tuple[str, bool], dict[Choice, list[float]]] = defaultdict(
        lambda: defaultdict(list)
    )
    whole = [replace(train, rows=train.rows | test.rows) for train, test in trials]
    for group, examples in grouped(store, whole, settings):
        own = [trials[index] for index in group]
        all_stumps = fit_stumps(examples, [train for train, _ in own], settings)
        for (train, test), stumps in zip(own, all_stumps, strict=True):
            held_out = test.rows[examples.rows]
            for choice, classifier in _candidates(examples, train, stumps, settings):
                margins = examples.margins(classifier).cpu().numpy()[held_out]
                scores[_key(test)][choice].append(
                    auc(test.positive[examples.rows][held_out], margins)
                )
        del examples  # Before the next group's are made.

    def best(task: Task) -> Task:
        if not (tried := scores.get(_key(task))):
            return task
        window, cost, gamma = max(tried, key=lambda choice: float(np.mean(tried[choice])))
        return replace(task, window=window, C=cost, gamma=gamma)

    return [best(task) for task in tasks]


def _key(task: Task) -> tuple[str, bool]:
    return task.au, task.role == "activation"


def _grid(task: Task, settings: Settings) -> tuple[list[float], list[float]]:
    svm, search = settings.svm, settings.search
    tunes_gamma = svm.gamma == "auto" and svm.kernel in ("poly", "rbf")
    return (
        list(search.C) if svm.C == "auto" else [task.C],
        list(search.gamma) if tunes_gamma else [task.gamma],
    )


def _candidates(
    examples: Examples, task: Task, stumps: Stumps, settings: Settings
) -> Iterator[tuple[Choice, Classifier]]:
    if task.role != "activation":
        yield (
            (task.window, task.C, task.gamma),
            boosted_classifier(examples, task, stumps, settings),
        )
        return
    costs, gammas = _grid(task, settings)
    for gamma in gammas:
        fitted = svm_classifiers(examples, replace(task, gamma=gamma), stumps, settings, costs)
        for cost, classifier in zip(costs, fitted, strict=True):
            yield (task.window, cost, gamma), classifier
