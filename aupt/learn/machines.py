"""Trained support vector machines. Each maps rows (N, F) to decision values (N,)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from aupt.learn.checks import check_shapes
from aupt.learn.kernel import Kernel

# Elements handled at a time, so that temporaries stay in the processor's cache.
_CHUNK = 100_000


@dataclass(frozen=True)
class KernelMachine:
    """The sum of `weight` (M,) times the kernel with each row of `support` (M, F), plus `bias`."""

    kernel: Kernel
    support: Tensor
    weight: Tensor
    bias: float

    def __post_init__(self) -> None:
        check_shapes(support=(self.support, "MF"), weight=(self.weight, "M"))

    def __call__(self, X: Tensor) -> Tensor:
        check_shapes(support=(self.support, "MF"), X=(X, "NF"))
        chunks = X.split(max(_CHUNK // max(len(self.weight), 1), 1))
        sums = [self.kernel(rows, self.support) @ self.weight.double() for rows in chunks]
        return (torch.cat(sums) + self.bias).to(X.dtype)


@dataclass(frozen=True)
class IntersectionMachine:
    """A piecewise-linear function per feature, plus `bias` (Maji, Berg and Malik 2008).

    Each function passes through its `knots` and `values` and is flat beyond them. The features'
    knots lie end to end, `sizes` (F,) of them each.
    """

    knots: Tensor
    values: Tensor
    sizes: Tensor
    bias: float

    def __post_init__(self) -> None:
        check_shapes(knots=(self.knots, "M"), values=(self.values, "M"), sizes=(self.sizes, "F"))
        if (self.sizes < 1).any() or self.sizes.sum() != len(self.knots):
            raise ValueError("sizes must be positive and add up to the number of knots")

    def __call__(self, X: Tensor) -> Tensor:
        check_shapes(sizes=(self.sizes, "F"), X=(X, "NF"))
        stop = self.sizes.cumsum(0)
        first = (stop - self.sizes).int()
        slope = self.values.diff(append=self.values[:1]) / self.knots.diff(append=self.knots[:1])
        slope.index_fill_(0, stop - 1, 0)
        # A binary search in every feature's knots at once; searchsorted takes thrice as long.
        strides, span = [], self.sizes.int()
        for _ in range((int(span.max()) - 1).bit_length()):
            strides.append(span // 2)
            span = span - strides[-1]

        sums = []
        for rows in X.split(max(_CHUNK // len(first), 1)):
            x = torch.maximum(rows.to(self.knots.dtype), self.knots[first]).contiguous()
            index = first.repeat(len(x), 1)
            for stride in strides:
                index.addcmul_(_take(self.knots, index + stride).le_(x).int(), stride)
            x -= _take(self.knots, index)
            heights = _take(self.values, index).addcmul_(x, _take(slope, index))
            sums.append(heights.sum(1, dtype=torch.float64))
        return (torch.cat(sums) + self.bias).to(X.dtype)


Machine = KernelMachine | IntersectionMachine


def build_machines(X: Tensor, beta: Tensor, bias: Tensor, kernel: Kernel) -> list[Machine]:
    """The smallest machines that equal beta (B, N) @ kernel(X, .) + bias (B,)."""
    if kernel.name == "intersection":
        return _piecewise_linear(X, beta, bias)
    if kernel.name == "linear":
        parts = [((row @ X.double())[None], row.new_ones(1)) for row in beta]
    else:
        parts = [(X[row != 0], row[row != 0]) for row in beta]
    return [KernelMachine(kernel, *part, b) for part, b in zip(parts, bias.tolist(), strict=True)]


def _piecewise_linear(X: Tensor, beta: Tensor, bias: Tensor) -> list[Machine]:
    """As sum(beta) = 0, sum(beta min(x, s)) starts at 0 and its slope falls by beta at each s."""
    used = beta.any(0)
    used[0] = True  # Every feature needs a knot, even in a constant machine.
    ordered, order = X[used].T.contiguous().sort(stable=True)
    # Every feature's distinct values, end to end, and the sum of beta at each.
    distinct = ordered.diff(prepend=ordered[:, :1] - torch.inf) != 0
    starts = distinct.flatten().nonzero()[:, 0]
    knots, feature = ordered.take(starts), starts // order.shape[1]
    sums = embedding_bag(order.flatten(), beta.T[used], starts, mode="sum")
    first = (starts % order.shape[1] == 0).nonzero()[:, 0]
    widths = knots.double().diff(prepend=knots[:1]).index_fill_(0, first, 0)

    machines: list[Machine] = []
    for bends, b in zip(sums.T, bias.tolist(), strict=True):
        rises = (bends - bends.cumsum(0)).mul_(widths).cumsum(0)
        keep = (bends != 0).index_fill_(0, first, True).nonzero()[:, 0]
        own = feature.take(keep)
        values = rises.take(keep) - rises[first].take(own)
        machines.append(
            IntersectionMachine(knots.take(keep), values.to(X.dtype), own.bincount(), b)
        )
    return machines


def _take(table: Tensor, index: Tensor) -> Tensor:
    """table[index], by the one operation that is quick at it and accepts int32."""
    return table.index_select(0, index.flatten()).view_as(index)
