"""The most likely path of a Markov chain."""

import math

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from aupt.threads import one_thread


class Viterbi(nn.Module):
    """Finds the most likely sequence of states of a hidden Markov model.

    Calling it on log-emissions (..., T, S), for T frames and S states, gives the states (..., T)
    as int64. Leading dimensions broadcast, so each chain of a batch may have its own transitions.
    Any entry may be -inf; if that rules out every path, the states returned are arbitrary.

    Each frame depends on the one before and takes a few dozen operations, which no GPU speeds up.
    So the recursion is a Numba loop in float64 on the CPU, without gradients, and the result goes
    back to the input's device.

    Args:
        log_start: (..., S) the log-probability of starting in each state.
        log_transition: (..., S, S) that of moving from the row's state to the column's.

    Example:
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
    @one_thread()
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

        def flat(values: Tensor, *shape: int) -> np.ndarray:
            return (
                values.cpu()
                .double()
                .expand(*batch, *shape)
                .reshape(-1, *shape)
                .contiguous()
                .numpy()
            )

        paths = np.empty((math.prod(batch), frames), np.int64)
        _decode(
            flat(self.log_start, states),
            flat(self.log_transition.mT, states, states),
            flat(log_emission, frames, states),
            np.empty((frames, states), np.int32),
            paths,
        )
        return torch.from_numpy(paths).view(*batch, frames).to(log_emission.device)


@njit(cache=True, nogil=True)
def _decode(
    start: np.ndarray, into: np.ndarray, emission: np.ndarray, source: np.ndarray, paths: np.ndarray
) -> None:
    """Fill ``paths``. ``into[chain, j, i]`` leads from i to j, and ``source`` is scratch."""
    chains, frames, states = emission.shape
    best, reached = np.empty(states), np.empty(states)
    for chain in range(chains):
        for j in range(states):
            best[j] = start[chain, j] + emission[chain, 0, j]
        for t in range(1, frames):
            for j in range(states):
                top, origin = best[0] + into[chain, j, 0], 0
                for i in range(1, states):
                    score = best[i] + into[chain, j, i]
                    top, origin = (score, i) if score > top else (top, origin)
                reached[j], source[t, j] = top + emission[chain, t, j], origin
            best, reached = reached, best
        state = np.argmax(best)
        for t in range(frames - 1, -1, -1):
            paths[chain, t], state = state, source[t, state]
