"""Choosing rows by bootstrapping (Jiang et al., section 4.2): learn again from the mistakes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aupt.facs import Phase, Phases
from aupt.metrics import assign_folds, auc
from aupt.threads import map_in_threads
from aupt.training.corpus import Corpus
from aupt.training.selection import Mask, capped
from aupt.training.settings import Settings
from aupt.training.tasks import Task, fit_tasks, store_for

_FALSE_POSITIVES_ADDED = 0.01
_PATIENCE = 3
_MOST_ITERATIONS = 10


def bootstrapped(
    corpus: Corpus,
    tasks: Sequence[Task],
    truth: Mapping[str, Phases],
    settings: Settings,
    rng: np.random.Generator,
) -> list[Task]:
    """Return the activation tasks with their rows chosen by bootstrapping.

    The subjects are split into three groups, A, B and C. A task starts with half of
    ``selection.bootstrap_frames`` rows, drawn from A and B. In each round, a classifier is trained
    on A's rows and its mistakes on B are added to the rows; then the same is done from B to A. This
    ends when the AUC on C stops rising, or the task has ``selection.bootstrap_frames`` rows. An AU
    that is missing from A or B gets a random draw of its rows instead.
    """
    limit = min(settings.selection.bootstrap_frames, settings.selection.max_frames)

    def drawn(task: Task, rows: Mask, count: int) -> Task:
        return replace(task, rows=capped({task.au: rows}, truth, count, rng))

    part_of = assign_folds(corpus.subjects.tolist(), 3, settings.seed)
    part = np.array([part_of[subject] for subject in corpus.subjects.tolist()])
    starts = [drawn(task, task.rows & (part < 2), limit // 2) for task in tasks]
    growing = {
        task.au: task
        for task in starts
        if all(replace(task, rows=task.rows & (part == side)).is_learnable for side in (0, 1))
    }
    done = {task.au: drawn(task, task.rows, limit) for task in tasks}
    history: dict[str, list[float]] = {au: [] for au in growing}
    for _ in range(_MOST_ITERATIONS):
        if not growing:
            break
        summed = {au: np.zeros(len(part)) for au in growing}
        for side in (0, 1):
            halves = [replace(task, rows=task.rows & (part == side)) for task in growing.values()]
            with store_for(corpus, halves, settings) as store:
                map_in_threads(store.add, corpus.clips)
                classifiers = fit_tasks(store, halves, settings)
            margins = corpus.margins(classifiers).cpu().numpy()
            for (au, task), margin in zip(growing.items(), margins.T, strict=True):
                summed[au] += margin
                other = (part == 1 - side) & (truth[au] != Phase.UNKNOWN)
                mistakes = _mistakes(task, margin > 0, other, rng) & ~task.rows
                added = drawn(task, mistakes, limit - int(task.rows.sum())).rows
                growing[au] = replace(task, rows=task.rows | added)
        for au, task in list(growing.items()):
            judged = (part == 2) & (truth[au] != Phase.UNKNOWN)
            history[au].append(np.nan_to_num(auc(task.positive[judged], summed[au][judged])))
            done[au] = task
            stalled = len(history[au]) - 1 - np.argmax(history[au]) > _PATIENCE
            if stalled or task.rows.sum() == limit:
                del growing[au]
    return list(done.values())


def _mistakes(task: Task, said: Mask, among: Mask, rng: np.random.Generator) -> Mask:
    """All false negatives, and a few of the false positives, which are far more common."""
    mistakes = among & task.positive & ~said
    false = rng.permutation(np.flatnonzero(among & ~task.positive & said))
    mistakes[false[: int(np.ceil(_FALSE_POSITIVES_ADDED * len(false)))]] = True
    return mistakes
