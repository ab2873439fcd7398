"""Support vector machines, fitted many at a time."""

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes, check_weights
from aupt.learn.decomposition import solve_in_parts
from aupt.learn.dual import solve_dual
from aupt.learn.kernel import Kernel
from aupt.learn.machines import IntersectionMachine, KernelMachine, Machine, build_machines

__all__ = ["IntersectionMachine", "Kernel", "KernelMachine", "Machine", "fit_machines"]

# A kernel matrix is worth holding whole if many problems share it, or if there are so many
# features that most support vectors will be free, and working sets would take them again and again.
_ROWS_FOR_ONE = 1200  # This grows with the root of the number of problems.
_ROWS_PER_FEATURE = 15
_MOST_ROWS = 10_000


@torch.no_grad()
def fit_machines(
    X: Tensor, y: Tensor, cost: Tensor, kernel: Kernel, *, tolerance: float = 1e-4
) -> list[Machine]:
    """Fit B soft-margin machines, such as those of several labels, folds and values of C.

    Args:
        X: Features, (N, F) for all problems or (B, N, F). Problems whose features are equal
            share one kernel matrix and are solved together.
        y: Labels (B, N), bool. A problem with one class gets the constant +1 or -1.
        cost: C times each row's weight (B, N). Zero leaves a row out of that problem.
        kernel: The kernel of all problems.
        tolerance: The largest violation of the optimality conditions, as LIBSVM measures it.

    >>> X = torch.tensor([[0.0], [1.0], [2.0]])
    >>> (machine,) = fit_machines(X, X.T == 1, torch.full((1, 3), 10.0), Kernel("intersection"))
    >>> machine(torch.tensor([[-5.0], [0.75], [1.0]])).round(decimals=2)
    tensor([-1.0000,  0.5000,  1.0000])
    """
    check_shapes(y=(y, "BN"), cost=(cost, "BN"), X=(X, "BNF" if X.ndim > 2 else "NF"))
    check_finite(X=X)
    check_weights(cost=cost)
    X = X if X.dtype == torch.float64 else X.float()
    sign, cost = torch.where(y, 1.0, -1.0).double(), cost.double()

    machines: dict[int, Machine] = {}
    for features, problems in _groups(X, len(y)):
        used = cost[problems].any(0)
        rows, labels, costs = features[used], sign[problems][:, used], cost[problems][:, used]
        beta, bias = _solve(rows, labels, costs, kernel, tolerance)
        machines.update(zip(problems, build_machines(rows, beta, bias, kernel), strict=True))
    return [machines[problem] for problem in range(len(y))]


def _solve(
    X: Tensor, y: Tensor, cost: Tensor, kernel: Kernel, tolerance: float
) -> tuple[Tensor, Tensor]:
    """All at once on the whole kernel matrix, or else one by one on working sets."""
    lower, upper = (y * cost).clamp(max=0), (y * cost).clamp(min=0)
    worthwhile = max(_ROWS_FOR_ONE * len(y) ** 0.5, _ROWS_PER_FEATURE * X.shape[1])
    if len(X) <= min(worthwhile, _MOST_ROWS):
        return solve_dual(kernel.gram(X), y, lower, upper, tolerance)
    problems = zip(y.split(1), lower.split(1), upper.split(1), strict=True)
    betas, biases = zip(*(solve_in_parts(X, kernel, *p, tolerance) for p in problems), strict=True)
    return torch.cat(betas), torch.cat(biases)


def _groups(X: Tensor, problems: int) -> list[tuple[Tensor, list[int]]]:
    """Each distinct feature matrix, with the problems that use it."""
    if X.ndim == 2:
        return [(X, list(range(problems)))]
    groups: list[tuple[Tensor, list[int]]] = []
    for problem, features in enumerate(X):
        for shared, members in groups:
            if torch.equal(shared, features):
                members.append(problem)
                break
        else:
            groups.append((features, [problem]))
    return groups
