"""A large support vector machine, solved some hundred rows at a time (Joachims 1999).

With the other coefficients held, the change in those of a working set is a dual problem of its
own, whose targets are the errors so far. So no more than that set's kernel matrix is ever held.
"""

import torch
from torch import Tensor

from aupt.learn.dual import demands, optimality, solve_dual, warn_unconverged
from aupt.learn.kernel import Kernel
from aupt.learn.machines import build_machines

_VIOLATORS = 160  # Rows in a working set that ask for a higher bias, and as many for a lower.
_FREE = 1000  # The most rows that it takes for being free, that is, on the margin.
_PROGRESS = 0.01  # A set is solved until this share of the whole problem's gap is left.


def solve_in_parts(
    X: Tensor, kernel: Kernel, y: Tensor, lower: Tensor, upper: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """As `solve_dual`, for one problem (1, N) on the rows X (N, F)."""
    X, beta, error = X.double(), torch.zeros_like(y), y.clone()
    for _ in range(len(X)):
        gap, bias = optimality(beta, error, lower, upper)
        if gap <= tolerance:
            break
        least, most = demands(beta, error - bias, lower, upper)
        rows = _working_set(least[0], most[0])
        own, held = X[rows], beta[:, rows]
        problem = error[:, rows] - bias, lower[:, rows] - held, upper[:, rows] - held
        step, _ = solve_dual(kernel.gram(own), *problem, max(_PROGRESS * float(gap), tolerance / 2))
        beta[:, rows] += step
        (change,) = build_machines(own, step, torch.zeros_like(bias[0]), kernel)
        error -= change(X)
    else:
        warn_unconverged()
    return beta, bias[:, 0]


def _working_set(least: Tensor, most: Tensor) -> Tensor:
    """The rows whose demands on the bias are furthest from 0, and the free ones."""
    free, count = (least == most).nonzero()[:, 0], min(_VIOLATORS, len(least))
    worst = least[free].abs().topk(min(_FREE, len(free))).indices
    return torch.cat([least.topk(count).indices, (-most).topk(count).indices, free[worst]]).unique()
