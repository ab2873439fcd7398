"""The most likely path of a Markov chain, found in parallel over time."""

import math

import torch
from torch import Tensor, nn

# Frames per block; odd, as strides of a power of two collide in the cache. Sequences shorter than
# three blocks are decoded frame by frame.
_BLOCK = 31
# Blocks multiplied out at a time, so that their matrices stay in the processor's cache.
_TILE = 4096


class Viterbi(nn.Module):
    """Decodes log-emissions (..., T, S) into states (..., T), without gradients.

    `log_start` is (..., S), and `log_transition` (..., S, S) leads from its rows to its columns.
    Leading dimensions broadcast. Any entry may be -inf; if that rules out every path, the states
    returned are arbitrary. Scores are summed in float64.

    >>> sticky = torch.tensor([[0.9, 0.1], [0.1, 0.9]]).log()
    >>> emission = torch.tensor([[0.9, 0.1], [0.4, 0.6], [0.9, 0.1]]).log()
    >>> Viterbi(torch.zeros(2), sticky)(emission)
    tensor([0, 0, 0])
    """

    log_start: Tensor
    log_transition: Tensor

    def __init__(self, log_start: Tensor, log_transition: Tensor) -> None:
        super().__init__()
        if log_start.ndim == 0 or log_transition.shape[-2:] != log_start.shape[-1:] * 2:
            raise ValueError(
                "log_start and log_transition must have shapes (..., S) and (..., S, S), not "
                f"{tuple(log_start.shape)} and {tuple(log_transition.shape)}"
            )
        self.register_buffer("log_start", log_start.detach())
        self.register_buffer("log_transition", log_transition.detach())

    @torch.no_grad()
    def forward(self, log_emission: Tensor) -> Tensor:
        states = self.log_start.shape[-1]
        if log_emission.ndim < 2 or log_emission.shape[-1] != states:
            raise ValueError(
                f"log_emission must have shape (..., T, {states}), not {tuple(log_emission.shape)}"
            )
        frames = log_emission.shape[-2]
        batch = torch.broadcast_shapes(
            self.log_start.shape[:-1], self.log_transition.shape[:-2], log_emission.shape[:-2]
        )
        if frames * math.prod(batch) == 0:
            return log_emission.new_empty((*batch, frames), dtype=torch.int64)

        start = self.log_start.expand(*batch, -1).reshape(-1, states).T
        transition = self.log_transition.expand(*batch, -1, -1).reshape(-1, states, states)
        transition = transition.permute(1, 2, 0).double().expand(frames - 1, -1, -1, -1)
        emission = log_emission.expand(*batch, -1, -1).reshape(-1, frames, states).permute(1, 2, 0)
        path = _decode(start.double() + emission[0], transition, emission[1:])
        return path.reshape(*batch, frames)


# Below, chains lie along the last dimensions, so that operations on few states still vectorise.


def _decode(start: Tensor, transition: Tensor, emission: Tensor) -> Tensor:
    """The best paths (B, T + 1) from `start` (S, B) by `transition` (T, S, S, B) and `emission`.

    The best scores across a block of steps, from any state to any other, make it one step of a
    shorter chain. Decoding that fixes the states between blocks, and then all blocks are decoded
    side by side.
    """
    steps, states, chains = emission.shape
    head = steps if steps < 3 * _BLOCK else steps % _BLOCK
    scores = _forward(start, transition[:head], emission[:head])
    if head == steps:
        return _backtrack(scores, transition, scores[-1].argmax(0))

    width = max(_TILE // chains, 1)
    moves, emitted = (
        t[head:].unflatten(0, (-1, _BLOCK)).movedim(0, -1).split(width, -1)
        for t in (transition, emission)
    )
    across = torch.cat(list(map(_across, moves, emitted)), -1).movedim(-1, 0)
    ends = _decode(scores[-1], across, across.new_zeros(()).expand(len(across), states, chains))

    path = ends.new_empty((chains, steps + 1))
    path[:, : head + 1] = _backtrack(scores, transition[:head], ends[:, 0])
    only = torch.eye(states, dtype=torch.float64, device=path.device).log()
    blocks = path[:, head + 1 :].unflatten(1, (-1, _BLOCK))
    firsts, lasts, outputs = (t.split(width, 1) for t in (ends[:, :-1], ends[:, 1:], blocks))
    for move, emit, first, last, output in zip(moves, emitted, firsts, lasts, outputs, strict=True):
        output.copy_(_backtrack(_forward(only[:, first], move, emit), move, last)[..., 1:])
    return path


def _across(transition: Tensor, emission: Tensor) -> Tensor:
    """The best score (S, S, ...) from each state before the steps to each state after them."""
    emission = _packed(emission)
    best = transition[0] + emission[0]
    for move, emit in zip(transition[1:], emission[1:], strict=True):
        best = (best[:, :, None] + move).amax(1).add_(emit)
    return best


def _forward(start: Tensor, transition: Tensor, emission: Tensor) -> list[Tensor]:
    """The best score (S, ...) of reaching each state, at the start and after each step."""
    scores = [start]
    for move, emit in zip(transition, _packed(emission), strict=True):
        scores.append((scores[-1][:, None] + move).amax(0).add_(emit))
    return scores


def _backtrack(scores: list[Tensor], transition: Tensor, last: Tensor) -> Tensor:
    """The best paths (..., T + 1) that end in the states `last`."""
    path = [last]
    for score, move in zip(scores[-2::-1], transition.unbind()[::-1], strict=True):
        into = move.gather(1, path[-1].expand(len(score), 1, *last.shape))[:, 0]
        path.append(into.add_(score).max(0).indices)
    return torch.stack(path[::-1]).movedim(0, -1)


def _packed(emission: Tensor) -> Tensor:
    """A float64 copy in which each step lies together."""
    return emission.to(torch.float64, memory_format=torch.contiguous_format, copy=True)
