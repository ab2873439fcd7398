"""From a corpus to a model. Nothing outside the corpus given can reach the model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from torch import Tensor

from aupt import __version__
from aupt.errors import InputError
from aupt.facs import Phase, Phases, find_events
from aupt.learn.calibration import fit_logistic
from aupt.model.classifier import Classifier
from aupt.model.detector import Detector
from aupt.model.model import Model, Provenance
from aupt.training.bootstrapping import bootstrapped
from aupt.training.corpus import Corpus
from aupt.training.gauging import fit_gauge, mean_shape
from aupt.training.markov import fit_chain
from aupt.training.selection import Mask, apex_moments, at_random, capped, salient_moments
from aupt.training.settings import Settings
from aupt.training.tasks import Role, Task, fit_tasks
from aupt.training.tuning import tuned

_PRIVATE = ("data", "test_data", "trainer")
"""Settings that a model does not keep: they can name people, or only say where it was fitted."""


def fit_model(
    corpus: Corpus, aus: Sequence[str], settings: Settings, name: str
) -> tuple[Model, dict[str, int]]:
    """The model, and for each AU the number of frames that its activation was trained on.

    ``name`` says what the corpus is, in messages and in the model's provenance.
    """
    truth = {au: corpus.phases(au) for au in aus}
    for au, phases in truth.items():
        if not ((phases > Phase.NEUTRAL).any() and (phases == Phase.NEUTRAL).any()):
            raise InputError(
                f"{name}: {au} needs both active and neutral frames with a tracked face"
            )
    tasks = tuned(corpus, _tasks(corpus, truth, settings), settings)
    classifiers = fit_tasks(corpus, tasks, settings)
    margins, mean = corpus.margins(classifiers), mean_shape(corpus)

    detectors = []
    for au in aus:
        own = [index for index, task in enumerate(tasks) if task.au == au]
        chosen = tuple(classifiers[index] for index in own)
        detectors.append(_detector(corpus, au, chosen, margins[:, own], mean, settings))
    codings = [recording.coded.coding for recording in corpus.recordings]
    provenance = Provenance(
        aupt_version=__version__,
        corpus=name,
        subjects=len(set(corpus.subjects)),
        clips=len(codings),
        frames=sum(coding.length for coding in codings),
        events={au: sum(len(find_events(coding.phases(au))) for coding in codings) for au in aus},
        settings={key: value for key, value in asdict(settings).items() if key not in _PRIVATE},
    )
    space = corpus.space
    model = Model(space.fps, space.settings, mean, tuple(detectors), settings.unchecked, provenance)
    return model, {task.au: int(task.rows.sum()) for task in tasks if task.role == "activation"}


def _detector(
    corpus: Corpus,
    au: str,
    classifiers: tuple[Classifier, ...],
    margins: Tensor,
    mean: Tensor,
    settings: Settings,
) -> Detector:
    """Calibrated on all rows, so that scores reflect how common the AU is, not the selection."""
    phases = corpus.phases(au)
    states = torch.from_numpy(phases).to(margins.device)
    return Detector(
        au=au,
        phases="learned" if len(classifiers) > 1 else "from_score",
        classifiers=classifiers,
        calibration=fit_logistic(margins[:, :1], (states > 0).long(), 2, states != Phase.UNKNOWN),
        chain=fit_chain(margins, phases, corpus.runs, settings.markov),
        gauge=fit_gauge(corpus, au, mean, settings.intensity),
    )


def _tasks(corpus: Corpus, truth: Mapping[str, Phases], settings: Settings) -> list[Task]:
    """Activation for every AU, then onset and offset for those whose labels show both.

    Under the heuristic, an AU also learns from the rows chosen for the others. Those are where
    something else happens in the face, which makes them its hardest examples.
    """
    rng, selection = np.random.default_rng(settings.seed), settings.selection

    def shared(chosen: Mapping[str, Mask], limit: int | None = None) -> dict[str, Mask]:
        limit = min(limit or selection.max_frames, selection.max_frames)
        return dict.fromkeys(truth, capped(chosen, truth, limit, rng))

    def task(au: str, role: Role, rows: Mask, positive: Mask) -> Task:
        svm, search, windows = settings.svm, settings.search, settings.windows(role)
        # Until tuning says otherwise, `auto` is the middle of its grid.
        cost = search.C[len(search.C) // 2] if svm.C == "auto" else svm.C
        gamma = search.gamma[len(search.gamma) // 2] if svm.gamma == "auto" else svm.gamma
        known = truth[au] != Phase.UNKNOWN
        return Task(au, role, rows & known, positive, windows[(len(windows) - 1) // 2], cost, gamma)

    moments = {au: salient_moments(truth[au], corpus.runs) for au in truth}
    rows = salient = shared(moments)
    if selection.method == "random":
        rows = at_random(truth, min(selection.random_frames, selection.max_frames), rng)
    elif selection.method == "bootstrap":
        # The paper starts from "the apex frames in the dataset": another AU's are negatives.
        apexes = np.isin([*truth.values()], (Phase.APEX, Phase.ACTIVE)).any(0)
        rows = {au: apexes | apex_moments(au, truth, corpus.runs) for au in truth}
    elif selection.method == "static" or (
        selection.method == "heuristic" and settings.features.static
    ):
        moments = {au: apex_moments(au, truth, corpus.runs) for au in truth}
        rows = shared(moments, selection.heuristic_frames)
    elif selection.heuristic_frames:
        rows = shared(moments, selection.heuristic_frames)
    tasks = [task(au, "activation", rows[au], phases > 0) for au, phases in truth.items()]
    # The static heuristic finds no positive where the face was lost in every apex.
    tasks = [
        t if t.is_learnable else replace(t, rows=salient[t.au] & (truth[t.au] >= 0)) for t in tasks
    ]
    if selection.method == "bootstrap":
        tasks = bootstrapped(corpus, tasks, truth, settings, rng)

    for au, phases in truth.items():
        phased = salient[au] & (phases != Phase.ACTIVE)
        pair = [
            task(au, "onset", phased, phases == Phase.ONSET),
            task(au, "offset", phased, phases == Phase.OFFSET),
        ]
        tasks += pair if all(one.is_learnable for one in pair) else []
    return tasks
