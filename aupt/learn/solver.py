"""The SVM solver: ADMM on the dual problem, for many problems on the same rows at once.

With labels y = +-1 and coefficients beta = y alpha, each problem is to

    minimise beta' K beta / 2 - y' beta    where sum(beta) = 0 and lower <= beta <= upper.

The solver works in rounds. A round picks some rows, holds the other coefficients fixed, and runs
ADMM (Boyd et al. 2011) on the change of those rows' coefficients. It then updates the residuals
y - beta K in float64 and checks the optimality (KKT) conditions as LIBSVM does.

- **The usual case takes one round.** It has all rows and all problems. They share one matrix
  inverse or have one each, so an ADMM step is one float32 matrix product for the whole batch.
- **Other rounds take a working set:** the rows on the margin and the worst violators. A large
  problem has only such rounds, so its kernel matrix is never held. A round's time grows with the
  cube of the set's size, and its memory with the square.
- **An ill-conditioned problem leaves the batch,** as one with a large C and a linear kernel does.
  It goes on in float64, with an ADMM penalty for each row that adapts from round to round.
"""

import math
import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from aupt.learn.chunks import chunk_size
from aupt.learn.kernel_matrix import KernelMatrix
from aupt.threads import one_thread

_CHUNK = 100_000
_STEPS = 150  # Of ADMM in a round, at most.
_CYCLE = 5  # Steps from one Anderson extrapolation to the next.
_RELAXATION = 1.8
_PENALTY = 1.5  # ADMM's rho before it adapts, over the mean eigenvalue of the centred K.
_CONTRAST = 300.0  # An adapted penalty is this much higher at a bound, and lower on the margin.
_VIOLATORS = 160  # The fewest that a working set takes on either side of the bias.
_DOUBLINGS = 3  # Of that number, while a problem stays unsolved. Then the solver gives up.


@torch.inference_mode()
@one_thread()
def solve_dual(
    matrices: Sequence[KernelMatrix], y: Tensor, cost: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Solve the dual problems of B support vector machines on the same rows.

    Args:
        matrices: One kernel matrix for all problems, or one for each.
        y: Labels (B, N), bool.
        cost: The largest size (B, N) of each coefficient. Zero leaves a row out of that problem.
        tolerance: The largest violation of the optimality conditions. If a problem does not
            reach it, there is a warning.

    Returns:
        The coefficients beta (B, N) and the biases (B,), in float64. The decision values of new
        rows are ``beta @ kernel(X, new) + bias[:, None]``.

    Example:
        >>> from aupt.learn.kernel import Kernel
        >>> X, y = torch.tensor([[0.0], [2.0], [3.0]]), torch.tensor([[False, True, True]])
        >>> matrix = KernelMatrix(X, Kernel("linear"), problems=1)
        >>> beta, bias = solve_dual([matrix], y, torch.ones(1, 3), tolerance=1e-6)
        >>> beta.round(decimals=4).tolist(), bias.round(decimals=4).tolist()
        ([[-0.5, 0.5, 0.0]], [-1.0])
    """
    residual = torch.where(y, 1.0, -1.0).double()
    lower, upper = (residual * cost).clamp(max=0), (residual * cost).clamp(min=0)
    beta, penalty = torch.zeros_like(residual), torch.ones_like(residual)
    gap, bias = _optimality(beta, residual, lower, upper)
    unsolved, rounds = gap > tolerance, torch.zeros_like(gap, dtype=torch.int64)
    held = all(matrix.whole is not None for matrix in matrices)
    patience = 50 + y.shape[1] // _VIOLATORS  # Rounds from one doubling to the next.

    while len(waiting := (unsolved & (rounds < patience * (_DOUBLINGS + 1))).nonzero()[:, 0]):
        # Problems can go together until their penalties adapt.
        together = waiting[(penalty[waiting] == 1).all(1)] if held else waiting[:0]
        batch = together if len(together) else waiting[:1]
        round_number = int(rounds[batch[0]])
        if held and round_number == 0:
            rows = torch.arange(y.shape[1], device=y.device)
        else:
            limits = _bias_limits(beta[batch], residual[batch], lower[batch], upper[batch])
            rows = _working_set(*limits, violators=_VIOLATORS * 2 ** (round_number // patience))

        used = matrices if len(matrices) == 1 else [matrices[b] for b in batch.tolist()]
        K = (
            used[0].block(rows)[None]
            if len(used) == 1
            else torch.stack([m.block(rows) for m in used])
        )
        cells = batch[:, None], rows
        target = residual[cells] - bias[batch, None]
        low, high = lower[cells] - beta[cells], upper[cells] - beta[cells]
        step, stalled = _admm(K, target, low, high, penalty[batch[0], rows], tolerance)
        change = torch.cat(
            [m.product(s, rows) for m, s in zip(used, step.chunk(len(K)), strict=True)]
        )
        beta[cells] += step
        residual[batch] -= change
        rounds[batch] += 1

        # A round can also end without getting closer, if float32 is too coarse for what is left.
        stalled |= _optimality(step, target - change[:, rows], low, high)[0] > gap[batch] / 2
        if stalled.any():
            curvature = change[:, rows].std(1) / step.std(1) / _mean_eigenvalue(K)[:, 0]
            adapted = _adapt(penalty[cells], curvature, at_bound=(step <= low) | (step >= high))
            penalty[cells] = torch.where(stalled[:, None], adapted, penalty[cells])

        own = beta[batch]
        gap[batch], bias[batch] = _optimality(own, residual[batch], lower[batch], upper[batch])
        rounding = 1e-14 * _largest(K)[:, 0] * own.abs().sum(1)
        unsolved[batch] = gap[batch] > tolerance + rounding

    if unsolved.any():
        warnings.warn("The SVM did not converge: scale the features or lower C.", stacklevel=2)
    return beta, bias


def _bias_limits(
    beta: Tensor, residual: Tensor, lower: Tensor, upper: Tensor
) -> tuple[Tensor, Tensor]:
    """The least and the greatest bias (B, N) with which each row's coefficient is optimal."""
    slack = 1e-9 * beta.abs().amax(1, keepdim=True)
    least = residual.masked_fill(beta >= upper - slack, -torch.inf)
    return least, residual.masked_fill(beta <= lower + slack, torch.inf)


def _optimality(
    beta: Tensor, residual: Tensor, lower: Tensor, upper: Tensor
) -> tuple[Tensor, Tensor]:
    """By how much (B,) the rows' limits on the bias conflict, and the bias midway between them."""
    least, greatest = _bias_limits(beta, residual, lower, upper)
    least, greatest = least.amax(1), greatest.amin(1)
    # With one class there is one limit, and the machine is the constant +1 or -1.
    return least - greatest, ((least + greatest) / 2).nan_to_num(posinf=1, neginf=-1)


def _working_set(least: Tensor, greatest: Tensor, violators: int) -> Tensor:
    """The rows whose limits on the bias are the most extreme, and all that lie on the margin.

    Without all of those, successive sets would undo each other's work.
    """
    on_margin = least == greatest
    count = min(max(violators, int(on_margin.sum(1).max()) // 2), least.shape[1])
    extremes = torch.cat([least, -greatest]).topk(count).indices
    return torch.cat([extremes.flatten(), on_margin.nonzero()[:, 1]]).unique()


def _admm(
    K: Tensor, target: Tensor, low: Tensor, high: Tensor, penalty: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Minimise x' K x / 2 - target' x, where sum(x) = 0 and low <= x <= high, all (B, M).

    K is (1, M, M) for all problems, or (B, M, M).

    This is over-relaxed ADMM in its Douglas-Rachford form, whose only state is a point: clamped
    to the bounds it is x, and what the clamp cuts off stands for the bounds' multipliers.

    Returns:
        A feasible x (B, M), and which problems (B,) had not settled when the steps ran out.
    """
    eigenvalue = _mean_eigenvalue(K)
    # The floor keeps the matrix positive definite in spite of its rounding.
    rho = (_PENALTY * eigenvalue * penalty).maximum(1e-12 * _largest(K))
    # A problem that has stalled before is taken further, in case the rows' errors all add up.
    dtype, safety = (
        (torch.float32, 10) if (penalty == 1).all() else (torch.float64, len(penalty) + 10)
    )
    # In units of x sqrt(rho), every row's penalty is 1.
    root = rho.sqrt()
    inverse = _resolvent(K, root.reciprocal().to(dtype))
    negligible = (tolerance / safety / root.maximum(eigenvalue / root)).expand_as(target)
    problem = torch.stack([target / root, low * root, high * root, negligible]).to(dtype)

    # Start from x = 0, with a multiplier wherever the target pushes against a bound.
    points = problem[0] * torch.where(target > 0, high <= 0, low >= 0)
    point, moving = points.clone(), torch.arange(len(points), device=points.device)
    for _ in range(_STEPS // _CYCLE):
        (own_target, own_low, own_high, negligible), steps = problem.index_select(1, moving), []
        stacked = len(inverse), -1, len(penalty)
        for _ in range(_CYCLE):
            x = point.clamp(own_low, own_high)
            # The minimum without the bounds, given the multipliers, less x.
            pull = (own_target - point).add_(x, alpha=2)
            x.view(stacked).baddbmm_(pull.view(stacked), inverse, beta=-1)
            steps.append(x)
            point.add_(x, alpha=_RELAXATION)
        points.index_copy_(0, moving, point)
        unsettled = ((steps[-1].abs() - negligible).amax(1) > 0).nonzero()[:, 0]
        moving = moving[unsettled]
        if len(moving) == 0:
            break
        point.sub_(_anderson(torch.stack(steps, 1)), alpha=_RELAXATION)
        point = point.index_select(0, unsettled)
        inverse = inverse[unsettled] if len(inverse) > len(moving) else inverse
    stalled = points.new_zeros(len(points), dtype=torch.bool).index_fill_(0, moving, True)
    # An error in the projection's shift moves the rows of low penalty the most.
    precision = 1e-5 * max(tolerance, 1e-11) * float(penalty.min())
    return _project(points / root, low, high, rho, precision), stalled


def _mean_eigenvalue(K: Tensor) -> Tensor:
    """That (G, 1) of each centred K (G, M, M), and above 0 even if all rows are equal."""
    mean, largest = K.diagonal(dim1=1, dim2=2).mean(1) - K.mean((1, 2)), _largest(K)
    return mean[:, None].clamp(min=1e-9 * largest.where(largest > 0, 1))


def _largest(K: Tensor) -> Tensor:
    """The largest element (G, 1) of each K (G, M, M), which lies on its diagonal."""
    return K.diagonal(dim1=1, dim2=2).amax(1, keepdim=True)


def _resolvent(K: Tensor, scale: Tensor) -> Tensor:
    """The inverses (G, M, M) of S K S + I on the plane scale' x = 0, for S = diag(scale)."""
    # Centring changes nothing on the plane, and removes what float32 could not hold.
    mean, scale = K.mean(2, keepdim=True), scale[..., None]
    mean -= mean.mean(1, keepdim=True) / 2
    system = torch.empty_like(K, dtype=scale.dtype)
    # Some rows at a time, which spares a float64 copy of K and stays in the processor's cache.
    height = max(chunk_size(K.device, _CHUNK) // mean.numel(), 1)
    for out, band, band_mean in zip(*(t.split(height, 1) for t in (system, K, mean)), strict=True):
        out.copy_((band - mean.mT).sub_(band_mean))
    system.mul_(scale).mul_(scale.mT).diagonal(dim1=1, dim2=2).add_(1)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(system.mT)).mT
    normal = inverse @ scale
    return inverse.addcmul_(normal, normal.mT / (normal.mT @ scale), value=-1)


def _anderson(steps: Tensor) -> Tensor:
    """Anderson's extrapolation from steps (B, S, M), as the way (B, M) back from their end.

    It is the mean of the points that they led to, with the weights that make their mean shortest.
    """
    precise = steps.double()
    products = precise @ precise.mT
    products.diagonal(dim1=1, dim2=2).mul_(1 + 1e-6).add_(1e-100)
    weights = torch.linalg.solve_ex(products, torch.ones_like(products[:, 0])).result
    earlier = (weights.cumsum(1) - weights) / weights.sum(1, keepdim=True)
    return (earlier[:, None] @ precise)[:, 0].to(steps.dtype)


def _project(point: Tensor, low: Tensor, high: Tensor, rho: Tensor, precision: float) -> Tensor:
    """The nearest x (B, M) within the bounds that sums to 0: clamp(point - shift / rho).

    Bisection finds the shift, to the share `precision` of its range.
    """
    shift = ((point - high) * rho).amin(1, keepdim=True)
    width = ((point - low) * rho).amax(1, keepdim=True) - shift

    def shifted(shift: Tensor) -> Tensor:
        return torch.addcdiv(point, shift, rho, value=-1).clamp_(low, high)

    for _ in range(math.ceil(-math.log2(precision))):
        width /= 2
        shift.addcmul_(width, shifted(shift + width).sum(1, keepdim=True) > 0)
    # Mixing both ends of the bracket makes the sum exact.
    above, below = shifted(shift), shifted(shift + width)
    share = above.sum(1, keepdim=True) / (above - below).sum(1, keepdim=True)
    return above.lerp(below, share.nan_to_num().clamp(0, 1))


def _adapt(penalty: Tensor, curvature: Tensor, at_bound: Tensor) -> Tensor:
    """Move the penalties (B, M) halfway, on a log scale, to those that suit the last step.

    They centre on the curvature (B,) that the step met. A high penalty holds a row at its bound
    and a low one frees a row on the margin, so that ADMM's steps come close to Newton's.
    """
    suited = curvature.nan_to_num(1.0)[:, None] * torch.where(at_bound, _CONTRAST, 1 / _CONTRAST)
    return (penalty * suited).sqrt().clamp(1e-10, 1)
