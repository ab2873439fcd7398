"""Trained support vector machines. Each maps rows (N, F) to decision values (N,)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from aupt.learn.checks import check_shapes
from aupt.learn.chunks import chunk_size, map_chunks
from aupt.learn.kernel import Kernel
from aupt.threads import one_thread

# Elements handled at a time, so that temporaries stay in the processor's cache.
_CHUNK = 100_000


@dataclass(frozen=True)
class KernelMachine:
    """A trained SVM, stored as its support vectors. A linear SVM is stored as one vector.

    Calling it on rows X (N, F) gives ``kernel(X, support) @ weight + bias``, the decision values
    (N,), in the dtype of X.

    Args:
        kernel: The kernel that it was trained with.
        support: The support vectors (M, F).
        weight: Their signed dual coefficients (M,).
        bias: The intercept.

    Example:
        >>> svm = KernelMachine(Kernel("linear"), torch.tensor([[2.0, 1.0]]), torch.ones(1), -1.0)
        >>> svm(torch.tensor([[1.0, 1.0], [0.0, 0.0]]))
        tensor([ 2., -1.])
    """

    kernel: Kernel
    support: Tensor
    weight: Tensor
    bias: float

    def __post_init__(self) -> None:
        check_shapes(support=(self.support, "MF"), weight=(self.weight, "M"))

    @one_thread()
    def __call__(self, X: Tensor) -> Tensor:
        check_shapes(support=(self.support, "MF"), X=(X, "NF"))
        chunks = X.split(max(chunk_size(X.device, _CHUNK) // max(len(self.weight), 1), 1))
        weight = self.weight.double()
        sums = map_chunks(lambda rows: self.kernel(rows, self.support) @ weight, chunks, X.device)
        return (torch.cat(sums) + self.bias).to(X.dtype)


@dataclass(frozen=True)
class IntersectionMachine:
    """A trained SVM with the intersection kernel, stored without support vectors.

    Such an SVM is exactly a sum of piecewise-linear functions, one per feature (Maji, Berg and
    Malik 2008), so it takes one binary search per feature to evaluate. Calling it on rows X (N, F)
    gives the decision values (N,), in the dtype of X.

    Args:
        knots: (M,) where the functions bend: the first feature's in rising order, then the next's.
        values: (M,) the functions at their knots. They are flat beyond their outermost knots.
        sizes: (F,) the number of knots of each feature.
        bias: The intercept.

    Example:
        >>> knots, values = torch.tensor([0.0, 2.0]), torch.tensor([0.0, 4.0])
        >>> svm = IntersectionMachine(knots, values, sizes=torch.tensor([2]), bias=-1.0)
        >>> svm(torch.tensor([[1.0], [9.0]]))
        tensor([1., 3.])
    """

    knots: Tensor
    values: Tensor
    sizes: Tensor
    bias: float

    def __post_init__(self) -> None:
        check_shapes(knots=(self.knots, "M"), values=(self.values, "M"), sizes=(self.sizes, "F"))
        if (self.sizes < 1).any() or self.sizes.sum() != len(self.knots):
            raise ValueError("sizes must be positive and add up to the number of knots")

    @one_thread()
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

        def total(rows: Tensor) -> Tensor:
            x = torch.maximum(rows.to(self.knots.dtype), self.knots[first]).contiguous()
            index = first.repeat(len(x), 1)
            for stride in strides:
                index.addcmul_(_take(self.knots, index + stride).le_(x).int(), stride)
            x -= _take(self.knots, index)
            heights = _take(self.values, index).addcmul_(x, _take(slope, index))
            return heights.sum(1, dtype=torch.float64)

        chunks = X.split(max(chunk_size(X.device, _CHUNK) // len(first), 1))
        return (torch.cat(map_chunks(total, chunks, X.device)) + self.bias).to(X.dtype)

    def thinned(self, max_knots: int) -> "IntersectionMachine":
        """Return nearly the same SVM with at most so many knots a feature, spread by rank."""
        steps = torch.linspace(0, 1, max_knots, device=self.sizes.device)
        first, sizes = self.sizes.cumsum(0) - self.sizes, self.sizes.clamp(max=max_knots)
        kept = (first[:, None] + (steps * (self.sizes[:, None] - 1)).round().long()).unique()
        return IntersectionMachine(self.knots[kept], self.values[kept], sizes, self.bias)


SVM = KernelMachine | IntersectionMachine


def build_machines(X: Tensor, beta: Tensor, bias: Tensor, kernel: Kernel) -> list[SVM]:
    """Turn solutions of the dual problem into the smallest SVMs that give their decision values.

    Args:
        X: The training rows (N, F).
        beta: Signed dual coefficients (B, N). Those of each problem sum to 0.
        bias: Intercepts (B,).
        kernel: The kernel of all problems.

    Returns:
        An SVM per problem, which equals ``beta[b] @ kernel(X, new) + bias[b]`` on new rows.

    Example:
        >>> X, beta = torch.tensor([[0.0], [2.0]]), torch.tensor([[-0.5, 0.5]]).double()
        >>> (svm,) = build_machines(X, beta, torch.tensor([-1.0]), Kernel("linear"))
        >>> svm(X)
        tensor([-1.,  1.])
    """
    if kernel.name == "intersection":
        return _piecewise_linear(X, beta, bias)
    if kernel.name == "linear":
        parts = [((row @ X.double())[None], row.new_ones(1)) for row in beta]
    else:
        parts = [(X[row != 0], row[row != 0]) for row in beta]
    return [KernelMachine(kernel, *part, b) for part, b in zip(parts, bias.tolist(), strict=True)]


def _piecewise_linear(X: Tensor, beta: Tensor, bias: Tensor) -> list[SVM]:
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

    machines: list[SVM] = []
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
