"""Support vector machines, fitted many at a time."""

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes, check_weights
from aupt.learn.kernel import Kernel
from aupt.learn.solver import solve_dual
from aupt.learn.svm_models import SVM, IntersectionMachine, KernelMachine, build_machines

__all__ = ["SVM", "IntersectionMachine", "Kernel", "KernelMachine", "fit_machines"]


@torch.no_grad()
def fit_machines(
    X: Tensor, y: Tensor, cost: Tensor, kernel: Kernel, *, tolerance: float = 1e-4
) -> list[SVM]:
    """Fit B soft-margin SVMs at once, such as those of several labels, folds and values of C.

    Scale the features to about 0..1. `aupt.learn.solver` describes the method and its costs.

    Args:
        X: Features, (N, F) for all problems or (B, N, F). Problems whose features are equal
            share one kernel matrix and are solved together. They can affect each other within
            the tolerance.
        y: Labels (B, N), bool. A problem with one class gets the constant +1 or -1.
        cost: C times each row's weight (B, N). Zero leaves a row out of that problem.
        kernel: The kernel of all problems.
        tolerance: The largest violation of the optimality conditions, as LIBSVM measures it.

    Returns:
        An SVM per problem. Called on rows (M, F), it gives decision values (M,), which are
        positive for the class True.

    Example:
        >>> X = torch.tensor([[0.0], [1.0], [2.0]])
        >>> (svm,) = fit_machines(X, X.T == 1, torch.full((1, 3), 10.0), Kernel("intersection"))
        >>> svm(torch.tensor([[-5.0], [0.75], [1.0]])).round(decimals=2)
        tensor([-1.0000,  0.5000,  1.0000])
    """
    check_shapes(y=(y, "BN"), cost=(cost, "BN"), X=(X, "BNF" if X.ndim > 2 else "NF"))
    check_finite(X=X)
    check_weights(cost=cost)
    X = X if X.dtype == torch.float64 else X.float()

    machines: dict[int, SVM] = {}
    for features, problems in _groups(X, len(y)):
        used = cost[problems].any(0)
        rows, labels, costs = features[used], y[problems][:, used], cost[problems][:, used]
        with torch.autocast(X.device.type, enabled=False):
            beta, bias = solve_dual(rows, labels, costs, kernel, tolerance)
        machines.update(zip(problems, build_machines(rows, beta, bias, kernel), strict=True))
    return [machines[problem] for problem in range(len(y))]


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
