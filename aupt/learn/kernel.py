"""The kernels of the support vector machines, and their matrices."""

from dataclasses import dataclass

import torch
from torch import Tensor

KERNELS = ("intersection", "linear", "poly", "rbf")
# Kernel values summed at a time, so that they stay in the processor's cache.
_CHUNK = 150_000


@dataclass(frozen=True)
class Kernel:
    """A kernel by name, with scikit-learn's parameters.

    intersection: sum(min(a, b)), equation 4 of Jiang et al.; linear: a.b;
    poly: (gamma a.b + coef0) ** degree; rbf: exp(-gamma |a - b| ** 2).
    """

    name: str = "intersection"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise ValueError(f"the kernel must be one of {', '.join(KERNELS)}, not {self.name!r}")
        if not (self.gamma > 0 and self.coef0 >= 0 and self.degree == int(self.degree) >= 1):
            raise ValueError("a kernel needs gamma > 0, coef0 >= 0 and a whole degree >= 1")

    def __call__(self, A: Tensor, B: Tensor) -> Tensor:
        """The kernel (N, M) between the rows of A (N, F) and B (M, F), in float64."""
        A, B = A.double(), B.double()
        if self.name == "intersection":
            return _intersection(A, B)
        if self.name == "rbf":
            return torch.cdist(A, B).square_().mul_(-self.gamma).exp_()
        if self.name == "poly":
            return (A @ B.T).mul_(self.gamma).add_(self.coef0).pow_(self.degree)
        return A @ B.T


def _intersection(A: Tensor, B: Tensor) -> Tensor:
    """Summed feature by feature, which is twice as fast as going through `cdist`."""
    gram, columns = A.new_zeros(len(A), len(B)), B.T.contiguous()
    step = max(_CHUNK // max(len(B), 1), 1)
    for total, rows in zip(gram.split(step), A.split(step), strict=True):
        least = torch.empty_like(total)
        for a, b in zip(rows.T[:, :, None], columns, strict=True):
            total += torch.minimum(a, b, out=least)
    return gram


class Gram:
    """A kernel matrix K for training on X. Only the rows of K that are asked for get computed.

    The intersection kernel's has a constant added, which changes no machine and keeps K positive
    semi-definite where features are negative.
    """

    def __init__(self, X: Tensor, kernel: Kernel) -> None:
        X = X.double() - X.amin(0) if kernel.name == "intersection" else X.double()
        self._X, self._kernel = X, kernel
        longest = X[X.square().sum(1).argmax()][None]
        self.scale = float(kernel(longest, longest)) or 1.0  # About the largest entry.
        self._rows = X.new_empty((len(X), len(X)), dtype=torch.float64)
        self._known = X.new_empty(0, dtype=torch.int64)
        self._slot = self._known.new_full((len(X),), -1)

    def block(self, rows: Tensor) -> Tensor:
        """K[rows][:, rows]."""
        self._compute(rows)
        return self._rows.take(self._slot[rows, None] * len(self._X) + rows)

    def times(self, beta: Tensor) -> Tensor:
        """beta (B, N) @ K."""
        self._compute(beta.any(0).nonzero()[:, 0])
        return beta[:, self._known] @ self._rows[: len(self._known)]

    def _compute(self, rows: Tensor) -> None:
        missing = rows[self._slot[rows] < 0]
        for new in missing.split(256) if len(missing) else ():
            start, stop = len(self._known), len(self._known) + len(new)
            others = (self._slot < 0).nonzero()[:, 0]
            self._rows[start:stop, others] = self._kernel(self._X[new], self._X[others])
            self._rows[start:stop, self._known] = self._rows[:start, new].T
            self._slot[new] = torch.arange(start, stop, device=new.device)
            self._known = torch.cat([self._known, new])
