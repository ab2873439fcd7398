"""The inner loop (Jiang et al., section 4.4): windows and kernel parameters, chosen per AU."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, product

import numpy as np

from aupt.metrics import assign_folds, auc
from aupt.training.corpus import Corpus
from aupt.training.examples import ExampleStore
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
        variants = [_variants(train, settings) for train, _ in own]
        boosted = list(zip(variants, all_stumps, strict=True))
        is_svm = [train.role == "activation" for train, _ in own]
        svms = iter(svm_classifiers(examples, list(compress(boosted, is_svm)), settings))
        for (_, test), (tried, stumps), svm in zip(own, boosted, is_svm, strict=True):
            held_out = test.rows[examples.rows]
            for task in tried:
                fitted = next(svms) if svm else boosted_classifier(examples, task, stumps, settings)
                margins = examples.margins(fitted).cpu().numpy()[held_out]
                scores[_key(test)][task.window, task.C, task.gamma].append(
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


def _variants(task: Task, settings: Settings) -> list[Task]:
    """The task with each C and gamma to try. Only activation has an SVM."""
    if task.role != "activation":
        return [task]
    costs, gammas = _grid(task, settings)
    return [replace(task, C=cost, gamma=gamma) for gamma, cost in product(gammas, costs)]
