"""The kernel matrix of an SVM's training rows, as the solver reads it."""

import torch
from torch import Tensor

from aupt.learn.kernel import Kernel
from aupt.learn.svm_models import build_machines

# The matrix is worth holding if many problems share it, or if there are so many features that most
# support vectors lie on the margin, and working sets would take them again and again.
_ROWS_FOR_ONE_PROBLEM = 1200  # This grows with the root of the number of problems.
_ROWS_PER_FEATURE = 15
MAX_ROWS = 10_000  # 800 MB, and the solver's copies.


class KernelMatrix:
    """The kernel matrix of X: held whole if that is worthwhile, else computed where it is used.

    Args:
        X: Features (N, F).
        kernel: The kernel function.
        problems: How many problems share the matrix.

    Example:
        >>> matrix = KernelMatrix(torch.tensor([[1.0], [2.0]]), Kernel("linear"), problems=1)
        >>> matrix.block(torch.tensor([1])).tolist()
        [[4.0]]
    """

    def __init__(self, X: Tensor, kernel: Kernel, problems: int) -> None:
        worthwhile = max(_ROWS_FOR_ONE_PROBLEM * problems**0.5, _ROWS_PER_FEATURE * X.shape[1])
        self.X, self.kernel = X.double(), kernel
        self.whole = kernel.gram(X) if len(X) <= min(worthwhile, MAX_ROWS) else None

    def block(self, rows: Tensor) -> Tensor:
        """K[rows][:, rows], for sorted rows (M,)."""
        if self.whole is None:
            return self.kernel.gram(self.X[rows])
        return self.whole if len(rows) == len(self.X) else self.whole[rows[:, None], rows]

    def product(self, step: Tensor, rows: Tensor) -> Tensor:
        """step (B, M) @ K[rows], for steps that sum to 0."""
        if self.whole is None:
            machines = build_machines(self.X[rows], step, step.new_zeros(len(step)), self.kernel)
            return torch.stack([machine(self.X) for machine in machines])
        return step.new_zeros(len(step), len(self.X)).index_copy_(1, rows, step) @ self.whole
