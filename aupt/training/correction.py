"""Correcting a finished detector with a linear term, which little evidence keeps small."""

from dataclasses import replace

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
from aupt.model.detector import Detector
from aupt.model.model import Model
from aupt.pipeline.feature_space import FeatureSpace
from aupt.training.calibration import with_threshold
from aupt.training.corpus import Corpus
from aupt.training.intensity import fit_shape_intensity
from aupt.training.markov import fit_markov_model
from aupt.training.probe import peak_share
from aupt.training.settings import Settings

# The priors' standard deviations: of a feature's effect over its own spread, and of the intercept.
_OWN_SIGNAL, _OTHER_FEATURE, _INTERCEPT = 0.5, 0.2, 1.0
_LOOSER_IF_NEW = 2.5
_ACTIVE_WEIGHT = 3
"""F1 is best well below even odds, and an event's onset and offset count only in part."""
_LEAST_SPREAD = 1e-3


def correction_features(space: FeatureSpace, au: str) -> Tensor:
    """Return the features that correct an AU: how its half of the face differs from rest.

    These are the offsets of the measures and the signals, and the AU's own signal's lowest and
    highest offset nearby. Absolute values would tell a few people apart, instead of their actions.
    """
    geometry, measures = Geometry(space.fps), len(MEASURES) * space.settings.geometry
    offset, signals = geometry.still_views[1], len(space.signals)
    starts = offset * measures, geometry.n_views * measures + offset * signals
    offsets = torch.cat([starts[0] + torch.arange(measures), starts[1] + torch.arange(signals)])
    features = torch.cat([space.n_bins + offsets.to(space.device), _own_signal(space, au)]).unique()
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

    is_own = torch.isin(features, _own_signal(space, detector.au))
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

    def margin_as_log_odds(states: int, active: int) -> Logistic:
        weight = torch.eye(states, dtype=torch.float64, device=none.device)[:, [active]]
        return Logistic(weight, weight.new_zeros(states))

    margins = none.new_zeros(len(differences), 1)
    chain = fit_markov_model(margins, corpus.phases(au), corpus.runs, settings.markov)
    chain = replace(chain, emission=margin_as_log_odds(len(chain.log_start), Phase.APEX))
    intensity = replace(settings.intensity, levels=len(like.gauge.intensity.counts))  # type: ignore[arg-type]
    gauge = fit_shape_intensity(corpus, au, differences, intensity)
    return Detector(au, "movement", (classifier,), margin_as_log_odds(2, 1), chain, gauge)


def _own_signal(space: FeatureSpace, au: str) -> Tensor:
    """The views of an AU's signal but its plain value, or none if the probe lacks the AU."""
    return space.linear_features(au, moving=False)[1 : None if au in space.signals else 1]


def _weights(phases: Phases, run: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return how many observations each row is worth.

    The frames of an event, or of a pause, are so alike that n of them count as the root of n. The
    faint ends of an event hardly count, as the movement places them once the event is found.
    """
    lengths = np.array([last - first + 1 for first, last in runs(3 * run + np.sign(phases))])
    active = _ACTIVE_WEIGHT * peak_share(phases, run) ** 2
    return np.where(phases > 0, active, phases == Phase.NEUTRAL) / lengths.repeat(lengths) ** 0.5
