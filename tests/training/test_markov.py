import numpy as np
import pytest
import torch

from aupt.training.markov import fit_markov_model
from aupt.training.settings import MarkovSettings

PHASES = np.array([0, 0, 0, 1, 1, 2, 3, 0, -1, 2, 2, 0], np.int8)
RUN = np.array([0] * 11 + [11])


def chain(columns, **markov):
    margins = torch.randn(len(PHASES), columns, generator=torch.Generator().manual_seed(0))
    return fit_markov_model(
        margins, PHASES, RUN, MarkovSettings(**{"activation": True, "prior_weight": 0} | markov)
    )


def test_transitions_are_counted_within_runs_and_known_frames():
    # Each count, and one more for staying and for going on.
    counts = np.array([[3, 2, 0, 0], [0, 2, 2, 0], [0, 0, 2, 2], [2, 0, 0, 1]])
    assert chain(3).log_transition.exp().numpy() == pytest.approx(counts / counts.sum(1)[:, None])


def test_without_phases_only_neutral_and_apex_can_be_reached():
    plain = chain(1)
    assert plain.log_start.exp()[[1, 3]].tolist() == [0, 0]
    assert not plain.log_transition.exp()[[0, 2]][:, [1, 3]].any()


def test_the_papers_chain_does_not_see_activation():
    paper, margins = chain(3, activation=False), torch.zeros(2, 3)
    margins[1, 0] = 5
    first, second = paper.log_emission(margins, 0)
    assert torch.equal(first, second)
