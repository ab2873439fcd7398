"""A binary classifier on a few of the features."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.boosting import Stumps
from aupt.learn.svm_models import SVM
from aupt.pipeline.clip_features import ClipFeatures
from aupt.pipeline.trajectory import Trajectory

MAX_WINDOW = 1001


@dataclass(frozen=True)
class Linear:
    """A linear model of the face's shape."""

    slopes: Tensor
    intercept: float

    def __call__(self, values: Tensor) -> Tensor:
        return (values * self.slopes).sum(1) + self.intercept


@dataclass(frozen=True)
class Classifier:
    """An SVM or boosted stumps on selected features, with an optional linear term."""

    window: int
    """How many frames each histogram is summed over."""
    features: Tensor
    """Indices into the ``FeatureSpace``: the inputs of ``machine``, then those of ``linear``."""
    low: Tensor
    span: Tensor
    """The inputs of ``machine`` are scaled to ``(value - low) / span``."""
    machine: Stumps | SVM
    linear: Linear | None = None
    """Its output is added to the margin of ``machine``."""

    def __post_init__(self) -> None:
        if not 1 <= self.window <= MAX_WINDOW:
            raise ValueError(f"a window must be 1 to {MAX_WINDOW} frames, not {self.window}")

    def __call__(self, values: Tensor) -> Tensor:
        """Return margins (N,) from the values (N, F) of its features. Above 0 means yes."""
        own, others = values.tensor_split([len(self.low)], 1)
        margin = self.machine((own - self.low) / self.span).float()
        return margin if self.linear is None else margin + self.linear(others)


def margins(
    classifiers: Sequence[Classifier], features: ClipFeatures, trajectory: Trajectory, rest: Tensor
) -> Tensor:
    """Apply classifiers to every sample of a clip.

    Args:
        classifiers: Those that ``features`` was gathered for.
        features: The histogram bins of one face in the clip.
        trajectory: That face's trajectory, from which the geometric features are computed.
        rest: (P, 2) the person's resting shape.

    Returns:
        (samples, classifiers) margins. Above 0 means yes.
    """
    columns = [features.subset.columns_of(classifier) for classifier in classifiers]
    blocks = [
        torch.stack([c(block[:, own]) for c, own in zip(classifiers, columns, strict=True)], 1)
        for block in features.blocks(trajectory, rest)
    ]
    return torch.cat([rest.new_empty(0, len(classifiers)), *blocks])
