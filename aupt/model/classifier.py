"""A binary classifier on a few of the features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.boosting import Stumps
from aupt.learn.svm_models import SVM
from aupt.pipeline.clip_features import FeatureSubset

MAX_WINDOW = 1001
_LEAST_ROWS = 256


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
    classifiers: Sequence[Classifier], subset: FeatureSubset, blocks: Iterable[Tensor]
) -> Tensor:
    """Apply classifiers to rows of features.

    Args:
        classifiers: Those that ``subset`` was made for.
        subset: Says which features the columns are.
        blocks: The rows, as ``ClipFeatures.blocks`` yields them, of one clip or of several.

    Returns:
        (rows, classifiers) margins. Above 0 means yes.
    """
    columns = [subset.columns_of(classifier) for classifier in classifiers]
    scored = [
        torch.stack([c(block[:, own]) for c, own in zip(classifiers, columns, strict=True)], 1)
        for block in _joined(blocks)
    ]
    return torch.cat([torch.empty(0, len(classifiers), device=subset.space.device), *scored])


def _joined(blocks: Iterable[Tensor]) -> Iterator[Tensor]:
    """Join short blocks, since a classifier takes as long for one row as for a hundred."""
    held = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= _LEAST_ROWS:
            yield torch.cat(held)
            held = []
    if held:
        yield torch.cat(held)
