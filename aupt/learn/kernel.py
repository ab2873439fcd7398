"""The kernels of the support vector machines, and their matrices."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.chunks import chunk_size, map_chunks
from aupt.threads import one_thread

KERNELS = ("intersection", "linear", "poly", "rbf")
# Minima summed at a time, so that they stay in the processor's cache.
_CHUNK = 250_000
_TILE = 64 * 64  # A symmetric matrix is computed in bands as high as a square of this area.


@dataclass(frozen=True)
class Kernel:
    """A kernel function, with the parameters of scikit-learn's ``SVC``.

    Calling it on rows A (N, F) and B (M, F) gives their kernel values (N, M) in float64.

    Args:
        name: "intersection" is sum(min(a, b)), equation 4 of Jiang et al. "linear" is a.b,
            "poly" is (gamma a.b + coef0) ** degree, and "rbf" is exp(-gamma |a - b| ** 2).
        gamma: The scale of "poly" and "rbf", above 0.
        degree: The power of "poly".
        coef0: The constant of "poly", at least 0.

    Example:
        >>> Kernel("intersection")(torch.tensor([[1.0, 4.0]]), torch.tensor([[2.0, 3.0]]))
        tensor([[4.]], dtype=torch.float64)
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

    @one_thread()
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

    @one_thread()
    def gram(self, X: Tensor) -> Tensor:
        """The Gram matrix (N, N) for training on X (N, F), in float64. Only half is computed.

        The intersection kernel's has a constant added, which changes no machine and keeps it
        positive semi-definite where features are negative.
        """
        # The same shift leaves the RBF kernel as it is, with less rounding.
        X = X.double() - X.amin(0) if self.name in ("intersection", "rbf") else X.double()
        K, height = X.new_empty(len(X), len(X)), math.isqrt(chunk_size(X.device, _TILE))

        def fill(start: int) -> None:
            rows = slice(start, start + height)
            band = self(X[rows], X[start:])
            K[rows, start:], K[start:, rows] = band, band.T

        map_chunks(fill, range(0, len(X), height), X.device)
        return K


def _intersection(A: Tensor, B: Tensor) -> Tensor:
    """Minima and their sums, which is twice as fast as going through `cdist`."""
    sums, width = A.new_empty(len(A), len(B)), max(chunk_size(A.device, _CHUNK) // B.shape[1], 1)
    for columns, others in zip(sums.split(width, 1), B.split(width), strict=True):
        height = max(width // max(len(others), 1), 1)
        least = A.new_empty(min(height, len(A)), *others.shape)
        for total, rows in zip(columns.split(height), A[:, None].split(height), strict=True):
            torch.sum(torch.minimum(rows, others, out=least[: len(rows)]), 2, out=total)
    return sums
