"""A binary classifier on a few of the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.boosting import Stumps
from aupt.learn.machines import Machine
from aupt.pipeline.observation import Observation

MAX_WINDOW = 1001


@dataclass(frozen=True)
class Classifier:
    window: int
    features: Tensor
    """(F,) their numbers in the ``FeatureSpace``."""
    low: Tensor
    span: Tensor
    """(F,) each: the machine sees ``(value - low) / span``."""
    machine: Stumps | Machine

    def __post_init__(self) -> None:
        if not 1 <= self.window <= MAX_WINDOW:
            raise ValueError(f"a window must be 1 to {MAX_WINDOW} frames, not {self.window}")

    def __call__(self, values: Tensor) -> Tensor:
        """Margins (N,) from the values (N, F) of its features. Above 0 means yes."""
        return self.machine((values - self.low) / self.span).float()


def margins(classifiers: Sequence[Classifier], observation: Observation, rest: Tensor) -> Tensor:
    """(samples, classifiers)"""
    columns = [observation.columns.of(classifier) for classifier in classifiers]
    blocks = [
        torch.stack([c(block[:, own]) for c, own in zip(classifiers, columns, strict=True)], 1)
        for block in observation.blocks(rest)
    ]
    return torch.cat([rest.new_empty(0, len(classifiers)), *blocks])
