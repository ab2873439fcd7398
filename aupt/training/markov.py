"""Fitting the Markov model of an AU's phases (Jiang et al., section 3.3.2)."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.facs import Phase, Phases
from aupt.learn.calibration import fit_logistic
from aupt.model.detector import MarkovModel
from aupt.training.settings import MarkovSettings

_STATES = 4
_CYCLE = np.eye(_STATES) + np.roll(np.eye(_STATES), 1, 1)
"""Staying, or going on to the next phase: always possible, even if the labels never show it."""


def fit_markov_model(
    margins: Tensor, phases: Phases, run: NDArray[np.int64], markov: MarkovSettings
) -> MarkovModel:
    """Fit the emissions to the margins, and count the transitions between the labelled phases.

    Args:
        margins: (rows, 3) of activation, onset and offset, or (rows, 1) without phases.
        phases: (rows,) the labelled phases.
        run: (rows,) each row's run of observed frames. No transition is counted between two runs.
        markov: The settings.
    """
    if margins.shape[1] == 1:
        phases = np.where(phases > Phase.NEUTRAL, Phase.APEX, phases).astype(np.int8)
        inputs: tuple[int, ...] = (0,)
        used = np.isin(np.arange(_STATES), (Phase.NEUTRAL, Phase.APEX))
        possible = np.eye(_STATES) + np.outer(used, used)
    else:
        inputs = (0, 1, 2) if markov.activation else (1, 2)
        used, possible = np.ones(_STATES, bool), _CYCLE

    coded = (phases >= Phase.NEUTRAL) & (phases <= Phase.OFFSET)
    steps = coded[:-1] & coded[1:] & (run[:-1] == run[1:])
    counts = (possible > 0).astype(float)
    np.add.at(counts, (phases[:-1][steps], phases[1:][steps]), 1)
    prior = np.bincount(phases[coded], minlength=_STATES).astype(np.float64) + 1

    def log_shares(values: NDArray[np.float64]) -> Tensor:
        return torch.from_numpy(values / values.sum(-1, keepdims=True)).log().to(margins.device)

    rows = torch.from_numpy(np.flatnonzero(coded)).to(margins.device)
    states = torch.from_numpy(phases[coded]).to(margins.device).long()
    emission = fit_logistic(margins[rows][:, inputs], states, _STATES)
    emission = replace(emission, bias=emission.bias - markov.prior_weight * log_shares(prior))
    # A clip, or a track after a gap, can begin in any phase.
    return MarkovModel(inputs, emission, log_shares(prior * used), log_shares(counts))
