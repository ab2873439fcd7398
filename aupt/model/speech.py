"""Whether a person speaks, judged by how quickly their mouth opens and closes."""

import torch
from torch import Tensor

from aupt.features.measures import measure_weights
from aupt.pipeline.trajectory import Trajectory

_SYLLABLE_S, _PHRASE_S = 0.36, 1.2
_SILENT, _SPEAKING = 0.005, 0.012
"""The mouth's mean distance from its running average, in eye distances."""


def speaking(trajectory: Trajectory, fps: float) -> Tensor:
    """Return for each sample (M,) how surely the person speaks, from 0 to 1."""
    height = trajectory.shapes.flatten(1).double().cpu() @ measure_weights("mouth height")
    first, last = torch.from_numpy(trajectory.samples.bounds).T

    def running_mean(values: Tensor, seconds: float) -> Tensor:
        """Within each run of observed frames."""
        at, reach = torch.arange(len(values)), round(seconds * fps) // 2
        low, high = (at - reach).maximum(first), (at + reach).minimum(last) + 1
        sums = torch.cat([values.new_zeros(1), values.cumsum(0)])
        return (sums[high] - sums[low]) / (high - low)

    unrest = running_mean((height - running_mean(height, _SYLLABLE_S)).abs(), _PHRASE_S)
    return ((unrest - _SILENT) / (_SPEAKING - _SILENT)).clamp(0, 1).to(trajectory.shapes.device)
