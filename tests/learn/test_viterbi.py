import itertools

import numpy as np
import pytest
import torch

from aupt.learn.viterbi import Viterbi


def random_chain(seed, frames, states, batch=()):
    """A chain with forbidden starts, moves and emissions, in which state 0 is always possible."""
    generator = torch.Generator().manual_seed(seed)
    parts = []
    for shape in [(states,), (states, states), (frames, states)]:
        part = torch.randn(*batch, *shape, generator=generator)
        forbidden = torch.rand(part.shape, generator=generator) < 0.25
        forbidden[..., 0] = False
        parts.append(part.masked_fill(forbidden, -torch.inf))
    return parts


def score(path, start, transition, emission):
    path = torch.as_tensor(path)
    terms = [start[path[:1]], transition[path[:-1], path[1:]], emission[range(len(path)), path]]
    return torch.cat(terms).double().sum().item()


def textbook(start, transition, emission):
    transition, emission = transition.double().numpy(), emission.double().numpy()
    best, pointers = start.numpy() + emission[0], []
    for frame in emission[1:]:
        options = best[:, None] + transition
        pointers.append(options.argmax(0))
        best = options.max(0) + frame
    path = [np.argmax(best)]
    for pointer in reversed(pointers):
        path.append(pointer[path[-1]])
    return torch.tensor(path[::-1])


@pytest.mark.parametrize(("frames", "states"), [(1, 3), (2, 4), (4, 1), (5, 3), (4, 4), (8, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_path_that_enumeration_finds(frames, states, seed):
    chain = random_chain(seed, frames, states)
    best = max(itertools.product(range(states), repeat=frames), key=lambda p: score(p, *chain))
    assert Viterbi(*chain[:2])(chain[2]).tolist() == list(best)


@pytest.mark.parametrize("frames", [93, 1000])
def test_a_batch_gives_the_textbook_path(frames):
    start, transition, emission = random_chain(frames, frames, 4, batch=(3,))
    expected = torch.stack(list(map(textbook, start, transition, emission)))
    assert torch.equal(Viterbi(start, transition)(emission), expected)


def test_ties_still_give_a_best_path():
    chain = [part.round() for part in random_chain(0, 4000, 4)]
    assert score(Viterbi(*chain[:2])(chain[2]), *chain) == score(textbook(*chain), *chain)


def test_the_last_of_a_million_frames_decides_the_first():
    emission = torch.full((1_000_000, 2), -100.0)
    emission[-1, 1] += 1e-3
    assert Viterbi(torch.zeros(2), torch.eye(2).log())(emission).all()


def test_leading_dimensions_broadcast():
    start, transition, _ = random_chain(0, 1, 3, batch=(4,))
    emission = random_chain(1, 150, 3, batch=(2, 1))[2].requires_grad_()
    paths = Viterbi(start[0], transition)(emission)
    assert paths.shape == (2, 4, 150)
    assert torch.equal(paths[1, 2], textbook(start[0], transition[2], emission[1, 0].detach()))


def test_no_frames_and_no_possible_path():
    viterbi = Viterbi(torch.zeros(3), torch.zeros(3, 3))
    assert viterbi(torch.zeros(2, 0, 3)).shape == (2, 0)
    assert set(viterbi(torch.full((200, 3), -torch.inf)).tolist()) <= {0, 1, 2}


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match="log_transition"):
        Viterbi(torch.zeros(3), torch.zeros(3, 2))
    with pytest.raises(ValueError, match="log_emission"):
        Viterbi(torch.zeros(3), torch.zeros(3, 3))(torch.zeros(5, 1))
