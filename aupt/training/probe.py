"""Fitting the probe, and giving the training clips signals from probes that never saw them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.data.clips import with_signals
from aupt.facs import Phase, Phases, place_on_scale, runs
from aupt.features.measures import MEASURES
from aupt.learn.interval import fit_interval_regression
from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.probe import Probe, expression, probe_inputs
from aupt.training.corpus import Corpus
from aupt.training.settings import Settings

_FOLDS = 4
LEAST_SUBJECTS = 10
"""From fewer, the embedding teaches who they are more than what they do, so it is not read."""
_STEP_S = 0.08
_MAX_ROWS = 20_000
_MEASURE_PENALTY = 1 / 16
"""As a share of the embedding's, whose features are far more and each say less."""
_WEAKEST = 0.3
"""The signal at which level A begins. The five levels share the rest up to 1 equally."""
_NEUTRAL_SLACK = 0.1
"""How far below 0 the signal of a neutral frame may lie at no cost."""
_DISPLACEMENT_PENALTY = 1e-3


def fit_probe(corpus: Corpus, aus: Sequence[str], settings: Settings) -> tuple[Probe, Corpus]:
    """Fit a probe to the corpus.

    Returns:
        The probe, and the corpus with signals. Each clip's come from a probe that was fitted
        without its subject, so that the classifiers learn how far to trust them on new people.
    """
    rows, device = _chosen_rows(corpus), corpus.space.device
    embedded = settings.features.probe == "mesh" and len(set(corpus.subjects)) >= LEAST_SUBJECTS
    shapes, inputs = _inputs(corpus, rows, embedded)
    low, high = (
        torch.from_numpy(np.stack(bounds, 1)[rows]).to(device, torch.float32)
        for bounds in zip(*(_bounds(corpus, au) for au in aus), strict=True)
    )
    active, known = high > 0, ~high.isnan()

    # One regression for each AU on all rows, and one more for each fold that is left out.
    folds = corpus.folds(_FOLDS, settings.seed)
    row_folds = torch.from_numpy(folds[rows]).to(device)
    # The frames of one run are so alike that n of them count only as the root of n.
    _, run, lengths = np.unique(corpus.runs[rows], return_inverse=True, return_counts=True)
    known = known * torch.from_numpy(lengths[run, None] ** -0.5).to(device, torch.float32)
    weights = [_balanced(active, known)]
    for fold in range(folds.max() + 1):
        own = _balanced(active, known * (row_folds != fold)[:, None])
        weights.append(own.where(own.any(0), weights[0]))
    low, high = (bound.nan_to_num(0, torch.inf).repeat(1, len(weights)) for bound in (low, high))
    penalty = inputs.new_full(inputs.shape[1:], settings.probe_penalty)
    penalty[: len(MEASURES)] *= _MEASURE_PENALTY
    coefficients, intercepts = fit_interval_regression(
        inputs, low, high, torch.cat(weights, 1), penalty=penalty
    )

    signals = inputs @ coefficients[:, : len(aus)] + intercepts[: len(aus)]
    displacement = _displacement(expression(signals), shapes)
    probe, *held_out = (
        Probe(tuple(aus), weight.contiguous(), bias, displacement)
        for weight, bias in zip(
            coefficients.split(len(aus), 1), intercepts.split(len(aus)), strict=True
        )
    )
    fold_of = dict(zip(corpus.subjects.tolist(), folds.tolist(), strict=True))
    clips = with_signals(corpus.clips, lambda subject: held_out[fold_of.get(subject, 0)])
    space = FeatureSpace(corpus.space.settings, corpus.space.fps, device, aus)
    return probe, replace(corpus, clips=clips, space=space)


def _chosen_rows(corpus: Corpus) -> NDArray[np.int64]:
    """Return rows at even steps. Neighbouring frames are so alike that little is lost."""
    rows = np.arange(len(corpus.runs))
    step = max(round(_STEP_S * corpus.space.fps), 1 + len(rows) // _MAX_ROWS)
    return rows[(rows - corpus.runs) % step == 0]


def _inputs(corpus: Corpus, rows: NDArray[np.int64], embedded: bool) -> tuple[Tensor, Tensor]:
    """Return the shapes of some ascending rows, and what the probe reads of them."""
    shapes, inputs = [], []
    for clip, samples in corpus.samples_at(rows):
        shapes.append(clip.trajectory.shapes[samples])
        embeddings = clip.embeddings(samples) if embedded else shapes[-1][:, :0, 0]
        inputs.append(probe_inputs(shapes[-1], embeddings))
    return torch.cat(shapes), torch.cat(inputs)


def _bounds(corpus: Corpus, au: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the least and the most that each row's signal should be, or NaN if it is unknown."""
    phases, level = corpus.phases(au), place_on_scale(corpus.levels(au), 3)
    # Three levels cover -2/3 to 8/3, so A to E lie at the middles of its fifths.
    graded = _WEAKEST + (1 - _WEAKEST) * (level + 2 / 3) / (10 / 3)
    # An ungraded action may have any strength.
    ramp = peak_share(phases, corpus.runs)
    low, high = np.where(level > -1, graded, 0.5) * ramp, np.where(level > -1, graded, 1) * ramp
    low[phases == Phase.NEUTRAL], high[phases == Phase.NEUTRAL] = -_NEUTRAL_SLACK, 0
    low[phases == Phase.UNKNOWN] = high[phases == Phase.UNKNOWN] = np.nan
    return low, high


def peak_share(phases: Phases, run: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return each row's share of its event's peak, if onsets and offsets are straight lines."""
    share = np.ones(len(phases))
    for first, last in runs(run * len(Phase) + phases):
        if phases[first] in (Phase.ONSET, Phase.OFFSET):
            rising = np.linspace(0, 1, last - first + 3)[1:-1]
            share[first : last + 1] = rising if phases[first] == Phase.ONSET else rising[::-1]
    return share


def _balanced(active: Tensor, weights: Tensor) -> Tensor:
    """Weigh each AU's active and neutral rows (N, K) alike, or not at all if it lacks either."""
    sides = [side / side.sum(0) for side in (weights * active, weights * ~active)]
    return (sides[0] + sides[1]).nan_to_num(0)


def _displacement(expressions: Tensor, shapes: Tensor) -> Tensor:
    """Regress the shapes (N, P, 2) on the expressions (N, K), and return the slopes (K, P * 2)."""
    centred = expressions - expressions.mean(0)
    moments = centred.T @ centred / len(centred)
    moments.diagonal().add_(_DISPLACEMENT_PENALTY)
    return torch.linalg.solve(moments, centred.T @ shapes.flatten(1) / len(centred))
