"""Support vector machines, fitted many at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes, check_weights
from aupt.learn.chunks import chunk_size, map_chunks
from aupt.learn.kernel import Kernel
from aupt.learn.kernel_matrix import MAX_ROWS, KernelMatrix
from aupt.learn.solver import solve_dual
from aupt.learn.svm_models import SVM, IntersectionMachine, KernelMachine, build_machines
from aupt.threads import one_thread

__all__ = ["SVM", "IntersectionMachine", "Kernel", "KernelMachine", "fit_machines"]

_CHUNK = 500_000  # Elements of the kernel matrices of one batch.


@torch.no_grad()
@one_thread()
def fit_machines(
    X: Tensor | Sequence[Tensor],
    y: Tensor,
    cost: Tensor,
    kernel: Kernel | Sequence[Kernel],
    *,
    tolerance: float = 1e-4,
) -> list[SVM]:
    """Fit B soft-margin SVMs at once, such as those of several labels, folds and values of C.

    Scale the features to about 0..1. `aupt.learn.solver` describes the method and its costs.

    Args:
        X: Features, (N, F) for all problems or one such matrix for each, of any width.
            Problems whose features are equal share one kernel matrix, and others on the same rows
            are solved as a stack of matrices. They can affect each other within the tolerance.
        y: Labels (B, N), bool. A problem with one class gets the constant +1 or -1.
        cost: C times each row's weight (B, N). Zero leaves a row out of that problem.
        kernel: The kernel of all problems, or one for each.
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
    check_shapes(y=(y, "BN"), cost=(cost, "BN"))
    check_weights(cost=cost)
    features = [X] * len(y) if isinstance(X, Tensor) and X.ndim <= 2 else list(X)
    kernels = [kernel] * len(y) if isinstance(kernel, Kernel) else kernel
    if not len(features) == len(kernels) == len(y):
        raise ValueError(
            f"X and kernel must each be one for all {len(y)} problems, or one for each"
        )
    groups = _groups(features, kernels, cost)

    def fit(batch: list[_Group]) -> list[tuple[int, SVM]]:
        problems, used = [b for group in batch for b in group.problems], batch[0].used
        rows = [group.X[used] for group in batch]
        rows = [own if own.dtype == torch.float64 else own.float() for own in rows]
        with torch.autocast(y.device.type, enabled=False):
            matrices = [
                KernelMatrix(own, group.kernel, len(group.problems))
                for own, group in zip(rows, batch, strict=True)
            ]
            solution = solve_dual(
                matrices, y[problems][:, used], cost[problems][:, used], tolerance
            )
        parts = zip(rows, *(field.chunk(len(batch)) for field in solution), batch, strict=True)
        built = [
            m for own, beta, bias, g in parts for m in build_machines(own, beta, bias, g.kernel)
        ]
        return list(zip(problems, built, strict=True))

    # Together, the batches that are being solved take no more memory than the largest matrix may.
    batches, machines = _batches(groups), dict[int, SVM]()
    step = max(MAX_ROWS**2 // max(len(batch) * batch[0].size for batch in batches), 1)
    for start in range(0, len(batches), step):
        for fitted in map_chunks(fit, batches[start : start + step], y.device):
            machines.update(fitted)
    return [machines[problem] for problem in range(len(y))]


@dataclass
class _Group:
    """The problems that share a kernel matrix, and the rows (N,) that any of them uses."""

    X: Tensor
    kernel: Kernel
    problems: list[int]
    used: Tensor

    @property
    def size(self) -> int:
        return int(self.used.sum()) ** 2


def _groups(features: Sequence[Tensor], kernels: Sequence[Kernel], cost: Tensor) -> list[_Group]:
    """A group for each distinct feature matrix and kernel."""
    groups: list[_Group] = []
    for problem, (X, kernel, used) in enumerate(zip(features, kernels, cost > 0, strict=True)):
        for group in groups:
            if group.kernel == kernel and (group.X is X or torch.equal(group.X, X)):
                group.problems.append(problem)
                group.used = group.used | used
                break
        else:
            check_shapes(cost=(cost, "BN"), X=(X, "NF"))
            check_finite(X=X)
            groups.append(_Group(X, kernel, [problem], used))
    return groups


def _batches(groups: Sequence[_Group]) -> list[list[_Group]]:
    """Join lone problems on the same rows, while their matrices together suit the device."""
    batches: list[list[_Group]] = []
    for group in groups:
        room = chunk_size(group.X.device, _CHUNK) // group.size
        for batch in batches:
            lone = len(group.problems) == len(batch[0].problems) == 1
            if lone and len(batch) < room and torch.equal(batch[0].used, group.used):
                batch.append(group)
                break
        else:
            batches.append([group])
    return batches
