"""Correcting a finished detector with a linear term, which little evidence keeps small."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.facs import Phase, Phases, region_of, runs
from aupt.features.geometry import Geometry
from aupt.features.measures import MEASURES
from aupt.learn.boosting import Stumps
from aupt.learn.calibration import Logistic, fit_residual
from aupt.model.classifier import Classifier, Linear
from aupt.model.detector import Detector, MarkovModel
from aupt.model.model import Model
from aupt.pipeline.feature_space import FeatureSpace
from aupt.training.calibration import with_threshold
from aupt.training.corpus import Corpus
from aupt.training.intensity import fit_shape_intensity
from aupt.training.markov import fit_markov_model
from aupt.training.probe import peak_share
from aupt.training.settings import Settings

# The priors' standard deviations: of a feature's effect over its own spread, and of the intercept.
_OWN_SIGNAL, _OTHER_FEATURE, _INTERCEPT = 0.5, 0.2, 2.0
_LOOSER_IF_NEW = 2.5
_ACTIVE_WEIGHT = 3
"""F1 is best well below even odds, and an event's onset and offset count only in part."""
_LEAST_SPREAD = 1e-3
_VALUE, _OFFSET = 0, 1


def correction_features(space: FeatureSpace, au: str) -> Tensor:
    """Return the features that correct an AU, in ascending order.

    These are all offsets from rest in its half of the face, and how its own signal changes. Plain
    values are left out: they would tell a few people apart, instead of their actions.
    """
    views, is_own = _views(space, au)
    features = space.n_bins + ((views == _OFFSET) | (is_own & (views != _VALUE))).nonzero()[:, 0]
    return features[torch.isin(features, space.features_in(region_of(au)))]


def corrected(detector: Detector, corpus: Corpus, log_odds: Tensor, values: Tensor) -> Detector:
    """Return the detector with a linear term that is fitted to its errors.

    Args:
        detector: A finished one, or a ``blank_detector``.
        corpus: The labels. They must have active and neutral rows.
        log_odds: (rows,) the detector's own. Where they are NaN, the AU was not observed.
        values: (rows, F) the AU's ``correction_features``.
    """
    space, phases = corpus.space, corpus.phases(detector.au)
    features, (activation, *others) = correction_features(space, detector.au), detector.classifiers
    weights = torch.from_numpy(_weights(phases, corpus.runs)).to(space.device)
    used, active = (weights > 0) & ~log_odds.isnan(), torch.from_numpy(phases > 0).to(space.device)
    spread, mean = torch.std_mean(values[used], 0, correction=0)
    spread = spread.clamp_min(_LEAST_SPREAD)

    is_own = _views(space, detector.au)[1][features - space.n_bins]
    deviations = torch.where(is_own, _OWN_SIGNAL, _OTHER_FEATURE)
    deviations = torch.cat([deviations, deviations.new_tensor([_INTERCEPT])])
    deviations *= 1 if len(activation.features) else _LOOSER_IF_NEW
    # The term goes into the activation's margin, so the Markov model observes it too.
    per_margin = float(detector.calibration.weight.diff(dim=0))
    inputs = per_margin * (values[used] - mean) / spread
    fitted = fit_residual(inputs, active[used], log_odds[used], weights[used], deviations)

    slopes = (fitted[:-1] / spread).float()
    old = activation.linear or Linear(slopes[:0], 0)
    linear = Linear(torch.cat([old.slopes, slopes]), old.intercept - float(slopes @ mean))
    both = replace(activation, features=torch.cat([activation.features, features]), linear=linear)
    return with_threshold(replace(detector, classifiers=(both, *others)), -float(fitted[-1]))


def with_photo_scores_of(old: Detector, new: Detector) -> Detector:
    """Undo for photographs what was learned from video.

    A photograph is its own resting face, so all that a correction adds to it is a constant.
    """

    def at_zero(detector: Detector) -> float:
        activation = detector.classifiers[0]
        margin = activation(activation.low.new_zeros(1, len(activation.features)))
        return float(detector.log_odds(margin[:, None]))

    return replace(new, photo_shift=old.photo_shift + at_zero(old) - at_zero(new))


def blank_detector(
    base: Model, corpus: Corpus, au: str, differences: Tensor, settings: Settings
) -> Detector:
    """Return a detector for an AU that a model lacks, which gives even odds until it is corrected.

    Its Markov model and its intensity are fitted. ``differences`` are the corpus's
    ``differences_from_rest``.
    """
    none, like = differences.new_empty(0), base.detectors[0]
    stumps = Stumps(none.long(), none, none, none)
    classifier = Classifier(like.classifiers[0].window, none.long(), none, none, stumps)

    identity = torch.eye(2, dtype=torch.float64, device=none.device)[:, 1:]
    calibration = Logistic(identity, identity.new_zeros(2))
    levels: Any = len(like.gauge.intensity.counts)
    gauge = fit_shape_intensity(corpus, au, differences, replace(settings.intensity, levels=levels))
    chain = _chain_of_score(calibration, corpus, au, settings)
    return Detector(au, "movement", (classifier,), calibration, chain, gauge)


def timed_by_score(detector: Detector, corpus: Corpus, settings: Settings) -> Detector:
    """Let events begin and end where the score says, for coders who do not mark whole movements."""
    chain = _chain_of_score(detector.calibration, corpus, detector.au, settings)
    return replace(detector, phases="from_score", chain=chain)


def _chain_of_score(
    calibration: Logistic, corpus: Corpus, au: str, settings: Settings
) -> MarkovModel:
    """Return a Markov model of neutral and apex alone, whose evidence is the score."""
    margins = calibration.bias.new_zeros(len(corpus.runs), 1)
    chain = fit_markov_model(margins, corpus.phases(au), corpus.runs, settings.markov)
    is_active = [0, 1, 1, 1]
    return replace(
        chain, emission=Logistic(calibration.weight[is_active], calibration.bias[is_active])
    )


def _views(space: FeatureSpace, au: str) -> tuple[Tensor, Tensor]:
    """For each feature after the bins: its ``Geometry`` view, and whether of the AU's signal."""
    measures = [False] * len(MEASURES) * space.settings.geometry
    layout = [
        (view, is_own)
        for series in (measures, [signal == au for signal in space.signals])
        for view in range(Geometry(space.fps).n_views)
        for is_own in series
    ]
    views, is_own = torch.tensor(layout, device=space.device).view(-1, 2).T
    return views, is_own.bool()


def _weights(phases: Phases, run: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return how many observations each row is worth.

    The frames of an event, or of a pause, are so alike that n of them count as the root of n. The
    faint ends of an event hardly count, as the movement places them once the event is found.
    """
    lengths = np.array([last - first + 1 for first, last in runs(3 * run + np.sign(phases))])
    active = _ACTIVE_WEIGHT * peak_share(phases, run) ** 2
    return np.where(phases > 0, active, phases == Phase.NEUTRAL) / lengths.repeat(lengths) ** 0.5
