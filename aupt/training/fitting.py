"""From the training clips to a model: select frames, fit classifiers, then calibrate them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from aupt import __version__
from aupt.data.clips import TrackedClip
from aupt.errors import InputError
from aupt.facs import Phase, Phases, find_events
from aupt.learn.calibration import fit_logistic
from aupt.learn.chunks import map_chunks
from aupt.model.classifier import Classifier
from aupt.model.closures import CLOSURES
from aupt.model.detector import Detector, Role
from aupt.model.model import Model, Provenance
from aupt.threads import map_in_threads
from aupt.training.bootstrapping import bootstrapped
from aupt.training.calibration import best_f1_cut, fit_with_margins, with_threshold
from aupt.training.corpus import Corpus
from aupt.training.intensity import differences_from_rest, fit_shape_intensity, mean_shape
from aupt.training.markov import fit_markov_model
from aupt.training.probe import fit_probe
from aupt.training.selection import Mask, at_random, capped, dynamic_heuristic, static_heuristic
from aupt.training.settings import Settings
from aupt.training.tasks import Task, store_for
from aupt.training.timing import movement_times_better
from aupt.training.tuning import tune

_PRIVATE = ("data", "test_data", "trainer")
"""Settings that are left out of the model file, as they can name people or describe a machine."""


class ModelFitter:
    """Selects the frames to learn from. Call ``add`` with every clip, and then ``fit``.

    Args:
        corpus: The training clips. Nothing outside them can reach the model.
        aus: The AUs to learn.
        settings: How to learn them.
        name: What the corpus is called, in messages and in the model's provenance.
    """

    def __init__(self, corpus: Corpus, aus: Sequence[str], settings: Settings, name: str) -> None:
        truth = {au: corpus.phases(au) for au in aus}
        for au, phases in truth.items():
            if not ((phases > Phase.NEUTRAL).any() and (phases == Phase.NEUTRAL).any()):
                raise InputError(
                    f"{name}: {au} needs both active and neutral frames with a tracked face"
                )
        self._probe = None
        if settings.features.probe:
            self._probe, corpus = fit_probe(corpus, aus, settings)
        self._corpus, self._aus, self._settings, self._name = corpus, aus, settings, name
        self._tasks = _select_tasks(corpus, truth, settings)
        candidates = (replace(t, window=w) for t in self._tasks for w in settings.windows(t.role))
        self._examples = store_for(corpus, candidates, settings)
        self._clips = {clip.clip.name: clip for clip in corpus.clips}

    def add(self, clips: Sequence[TrackedClip]) -> None:
        """Filter some of the training clips, and keep the features of their selected frames."""
        map_in_threads(self._examples.add, [self._clips[clip.clip.name] for clip in clips])

    @property
    def training_frames(self) -> dict[str, int]:
        """For each AU, the number of frames that its activation is trained on."""
        return {task.au: int(task.rows.sum()) for task in self._tasks if task.role == "activation"}

    def fit(self) -> Model:
        """Tune and fit the classifiers, then each AU's calibration, Markov model and intensity."""
        corpus, settings = self._corpus, self._settings
        with self._examples as store:
            tasks = tune(corpus, store, self._tasks, settings)
            classifiers, margins = fit_with_margins(corpus, store, tasks, settings)
        differences = differences_from_rest(corpus, mean := mean_shape(corpus))

        def detector_of(au: str) -> Detector:
            own = [index for index, task in enumerate(tasks) if task.au == au]
            chosen = tuple(classifiers[index] for index in own)
            detector = _detector(corpus, au, chosen, margins[:, own], differences, settings)
            if self._times_by_movement(detector, margins[:, own], differences):
                return replace(detector, phases="movement")
            return detector

        detectors = map_chunks(detector_of, self._aus, corpus.space.device)
        fps, features = corpus.space.fps, corpus.space.settings
        recorded = {key: value for key, value in asdict(settings).items() if key not in _PRIVATE}
        return Model(
            fps,
            features,
            mean,
            tuple(detectors),
            settings.unchecked or (),
            provenance_of(corpus, self._aus, self._name, recorded),
            self._probe,
        )

    def _times_by_movement(self, detector: Detector, margins: Tensor, differences: Tensor) -> bool:
        if self._settings.timing != "auto":
            return self._settings.timing == "movement"
        if detector.au in CLOSURES and set(CLOSURES) <= set(self._aus):
            return True  # Only the movement can tell these two apart.
        return movement_times_better(self._corpus, detector, margins, differences)


def provenance_of(
    corpus: Corpus, aus: Sequence[str], name: str, settings: dict[str, Any]
) -> Provenance:
    """Describe what a model learned these AUs from. ``name`` is what the corpus is called."""
    codings = [clip.coding for clip in corpus.clips]
    return Provenance(
        aupt_version=__version__,
        corpus=name,
        subjects=len(set(corpus.subjects)),
        clips=len(codings),
        frames=sum(coding.length for coding in codings),
        events={au: sum(len(find_events(c.phases(au))) for c in codings) for au in aus},
        settings=settings,
    )


def _detector(
    corpus: Corpus,
    au: str,
    classifiers: tuple[Classifier, ...],
    margins: Tensor,
    differences: Tensor,
    settings: Settings,
) -> Detector:
    """Fit an AU's calibration, Markov model and intensity, given its classifiers' margins.

    These use all rows, not only the selected ones, so that the scores reflect how common the AU is.
    """
    phases = corpus.phases(au)
    states = torch.from_numpy(phases).to(margins.device)
    known = states != Phase.UNKNOWN
    calibration = fit_logistic(margins[:, :1], (states > 0).long(), 2, known)
    detector = Detector(
        au=au,
        phases="learned" if len(classifiers) > 1 else "from_score",
        classifiers=classifiers,
        calibration=calibration,
        chain=fit_markov_model(margins, phases, corpus.runs, settings.markov),
        gauge=fit_shape_intensity(corpus, au, differences, settings.intensity),
    )
    if settings.threshold == "f1":
        cut = best_f1_cut(detector.log_odds(margins[known]), states[known] > 0)
        return with_threshold(detector, cut)
    return detector


def _select_tasks(corpus: Corpus, truth: Mapping[str, Phases], settings: Settings) -> list[Task]:
    """Make an activation task for every AU, and onset and offset tasks where both are labelled.

    With heuristic selection, an AU also learns from the rows chosen for the other AUs. Something
    else moves in the face there, so those are its hardest negatives.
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

    moments = {au: dynamic_heuristic(truth[au], corpus.runs) for au in truth}
    rows = salient = shared(moments)
    if selection.method == "random":
        rows = at_random(truth, min(selection.random_frames, selection.max_frames), rng)
    elif selection.method == "bootstrap":
        # The paper starts from "the apex frames in the dataset": another AU's are negatives.
        apexes = np.isin([*truth.values()], (Phase.APEX, Phase.ACTIVE)).any(0)
        rows = {au: apexes | static_heuristic(au, truth, corpus.runs) for au in truth}
    elif selection.method == "static" or (
        selection.method == "heuristic" and settings.features.static
    ):
        moments = {au: static_heuristic(au, truth, corpus.runs) for au in truth}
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
