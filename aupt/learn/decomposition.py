"""A large support vector machine, solved some hundred rows at a time.

With the other coefficients held, the change in those of a working set is a dual problem of its
own, whose targets are the errors so far. So no more than that set's kernel matrix is ever held.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from aupt.learn.dual import demands, optimality, solve_dual, warn_unconverged
from aupt.learn.kernel import Kernel
from aupt.learn.machines import build_machines

_VIOLATORS = 160  # The fewest rows that a working set takes on either side of the bias.


def solve_in_parts(
    X: Tensor, kernel: Kernel, y: Tensor, lower: Tensor, upper: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """As `solve_dual`, for one problem (1, N) on the rows X (N, F)."""
    X, beta, error = X.double(), torch.zeros_like(y), y.clone()
    for count in _counts(len(X)):
        gap, bias = optimality(beta, error, lower, upper)
        if gap <= tolerance:
            break
        least, most = demands(beta, error, lower, upper)
        rows = _working_set(least[0], most[0], count)
        own, held = X[rows], beta[:, rows]
        problem = error[:, rows] - bias, lower[:, rows] - held, upper[:, rows] - held
        step, _ = solve_dual(kernel.gram(own), *problem, tolerance / 2)
        beta[:, rows] += step
        (change,) = build_machines(own, step, torch.zeros_like(bias[0]), kernel)
        error -= change(X)
    else:
        warn_unconverged()
    return beta, bias[:, 0]


def _counts(n_rows: int) -> Iterator[int]:
    """The violators for each round, doubled after every two passes over the rows.

    Small sets make little headway if C is large and the kernel's rank is low.
    """
    count = min(_VIOLATORS, n_rows)
    while count < 8 * n_rows:  # The last few sets hold every row.
        yield from [count] * (n_rows // count + 1)
        count *= 2


def _working_set(least: Tensor, most: Tensor, count: int) -> Tensor:
    """The rows whose demands on the bias are the most extreme, and all that lie on the margin.

    Without all of those, successive sets would undo each other's work.
    """
    free = (least == most).nonzero()[:, 0]
    count = min(max(count, len(free) // 2), len(least))
    return torch.cat([least.topk(count).indices, (-most).topk(count).indices, free]).unique()
