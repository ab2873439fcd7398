"""The binary problems that a model's classifiers solve, and fitting many of them at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from aupt.facs import region_of
from aupt.learn.boosting import Stumps, boost
from aupt.learn.calibration import fit_logistic
from aupt.learn.svm import IntersectionMachine, Kernel, fit_machines
from aupt.model.classifier import Classifier, Linear
from aupt.model.detector import Role
from aupt.training.corpus import Corpus
from aupt.training.examples import Examples, ExampleStore, View
from aupt.training.selection import Mask
from aupt.training.settings import Settings

_PENALTY = 0.02
_LOG_ODDS_PER_BOOSTED_MARGIN = 2
_LOG_ODDS_PER_SVM_MARGIN = 3


@dataclass(frozen=True)
class Task:
    """One classifier to fit. The masks are over the corpus's rows."""

    au: str
    role: Role
    rows: Mask
    positive: Mask
    window: int
    C: float
    gamma: float

    @property
    def is_learnable(self) -> bool:
        """Whether its rows hold both positives and negatives."""
        return bool(self.positive[self.rows].any() and not self.positive[self.rows].all())


def view_of(task: Task, settings: Settings) -> View:
    """Return the window and the region of the face that a task takes its features from."""
    return task.window, region_of(task.au) if settings.regions else "whole"


def store_for(corpus: Corpus, tasks: Iterable[Task], settings: Settings) -> ExampleStore:
    """Return an empty store for the examples that these tasks learn from."""
    wanted: dict[View, Mask] = {}
    for task in tasks:
        view = view_of(task, settings)
        wanted[view] = task.rows | wanted.get(view, False)
    return ExampleStore(corpus, wanted)


def fit_tasks(store: ExampleStore, tasks: Sequence[Task], settings: Settings) -> list[Classifier]:
    """Fit GentleBoost for a phase, and for activation an SVM on the features that it picks.

    This is section 3.3 of Jiang et al.
    """
    fitted: dict[int, Classifier] = {}
    for group, examples in grouped(store, tasks, settings):
        own = [tasks[index] for index in group]
        stumps = dict(zip(group, fit_stumps(examples, own, settings), strict=True))
        svms = {i: [tasks[i]] for i in group if tasks[i].role == "activation"}
        classifiers = svm_classifiers(examples, [(svms[i], stumps[i]) for i in svms], settings)
        fitted.update(zip(svms, classifiers, strict=True))
        for index in set(group) - set(svms):
            fitted[index] = boosted_classifier(examples, tasks[index], stumps[index], settings)
        del examples  # Before the next group's are made.
    return [fitted[index] for index in range(len(tasks))]


def grouped(
    store: ExampleStore, tasks: Sequence[Task], settings: Settings
) -> Iterator[tuple[list[int], Examples]]:
    """Yield the numbers of the tasks that can share one matrix, with that matrix.

    A matrix holds at most ``selection.max_frames`` rows for activation and as many for the phases.
    """
    groups: dict[View, list[int]] = defaultdict(list)
    for index, task in enumerate(tasks):
        groups[view_of(task, settings)].append(index)
    for view, group in groups.items():
        for batch, rows in _batches(tasks, group, 2 * settings.selection.max_frames):
            yield batch, store.matrix(view, rows)


def _batches(
    tasks: Sequence[Task], group: Sequence[int], limit: int
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Split the ``group`` into batches that use at most ``limit`` rows, and yield those too."""
    batch, rows = [group[0]], tasks[group[0]].rows
    for index in group[1:]:
        if (rows | tasks[index].rows).sum() > limit:
            yield batch, np.flatnonzero(rows)
            batch, rows = [], np.zeros_like(rows)
        batch, rows = [*batch, index], rows | tasks[index].rows
    yield batch, np.flatnonzero(rows)


def fit_stumps(examples: Examples, tasks: Sequence[Task], settings: Settings) -> list[Stumps]:
    """Run GentleBoost for all the tasks at once."""
    labels = torch.stack([examples.take(task.positive) for task in tasks], 1)
    weights = torch.stack([_balanced(examples, task) for task in tasks], 1)
    return boost(examples.values, labels, weights, seed=settings.seed, **asdict(settings.boost))


def boosted_classifier(
    examples: Examples, task: Task, stumps: Stumps, settings: Settings
) -> Classifier:
    """Make a classifier of the boosted stumps themselves."""
    columns, renumbered = stumps.feature.unique(return_inverse=True)
    low = torch.zeros(len(columns), device=columns.device)
    shape, linear = _linear(examples, task, settings.shape_weight / _LOG_ODDS_PER_BOOSTED_MARGIN)
    features = examples.features[torch.cat([columns, shape])]
    machine = replace(stumps, feature=renumbered)
    return Classifier(task.window, features, low, low + 1, machine, linear)


def svm_classifiers(
    examples: Examples, boosted: Sequence[tuple[Sequence[Task], Stumps]], settings: Settings
) -> list[Classifier]:
    """Fit SVMs as one batch, each on its stumps' features scaled to 0..1.

    Args:
        examples: The rows that all learn from.
        boosted: Stumps, each with the tasks that it was fitted to. Those differ in C or gamma only.
        settings: How to fit.

    Returns:
        A classifier for each task, in order.
    """
    svm, inputs, kernels, labels, costs, wrappers = settings.svm, [], [], [], [], []
    for tasks, stumps in boosted:
        columns, weights = stumps.feature.unique(), _balanced(examples, tasks[0])
        values = examples.values[:, columns]
        low, high = values[weights > 0].aminmax(dim=0)
        span = torch.where(high > low, high - low, 1)
        scaled = (values - low) / span
        weight = settings.shape_weight / _LOG_ODDS_PER_SVM_MARGIN
        shape, linear = _linear(examples, tasks[0], weight)
        features = examples.features[torch.cat([columns, shape])]
        for task in tasks:
            inputs.append(scaled)
            kernels.append(Kernel(svm.kernel, task.gamma / len(columns), svm.degree, coef0=1.0))
            labels.append(examples.take(task.positive))
            costs.append(task.C * weights)
            wrappers.append(partial(Classifier, task.window, features, low, span, linear=linear))
    if not inputs:
        return []
    fitted = fit_machines(inputs, torch.stack(labels), torch.stack(costs), kernels)
    if knots := svm.max_knots:
        fitted = [m.thinned(knots) if isinstance(m, IntersectionMachine) else m for m in fitted]
    return [wrap(machine) for wrap, machine in zip(wrappers, fitted, strict=True)]


def _linear(examples: Examples, task: Task, weight: float) -> tuple[Tensor, Linear | None]:
    """Fit a strongly regularised logistic regression to the geometric features.

    A stump sees one distance at a time, so it cannot judge a mouth's width relative to the rest of
    the face. A linear model can, and generalises best to other people and cameras.

    Returns the columns that it reads, and the model scaled by ``weight``.
    """
    wanted = examples.space.linear_features(task.au, moving=task.role != "activation")
    columns = torch.isin(examples.features, wanted).nonzero()[:, 0]
    if not (weight and len(columns)):
        return columns[:0], None
    weights, positive = _balanced(examples, task), examples.take(task.positive).long()
    penalty = _PENALTY * float(task.rows.sum())
    fitted = fit_logistic(examples.values[:, columns], positive, 2, weights, penalty=penalty)
    slopes, intercept = fitted.weight.diff(dim=0)[0].float(), float(fitted.bias.diff())
    return columns, Linear(weight * slopes, weight * intercept)


def _balanced(examples: Examples, task: Task) -> Tensor:
    """Weights with a mean of 1 over the task's rows, half of it on each class."""
    rows, positive = examples.take(task.rows), examples.take(task.positive)
    share = positive[rows].float().mean()
    return torch.where(rows, 0.5 / torch.where(positive, share, 1 - share), 0)
