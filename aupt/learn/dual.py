"""The dual problem of the support vector machine, solved for many problems on the same rows.

With labels y = +-1 and coefficients beta = y alpha, each problem is to minimise

    beta' K beta / 2 - y' beta    where sum(beta) = 0 and lower <= beta <= upper.

ADMM comes close in float32, with one matrix product a step for all problems together. Those that
it leaves short of the tolerance are finished in float64 by the proximal point method, which adds
|beta - centre|^2 / (2 sigma) to the objective, solves that by Newton's method, moves the centre
to the solution and raises sigma. K may be singular, and y may be any numbers.
"""

import warnings
from dataclasses import dataclass, replace

import torch
from torch import Tensor

_ADMM_STEPS = 150
_CYCLE = 5  # ADMM steps from one extrapolation to the next.
_PENALTY = 1.5  # Times the mean eigenvalue of the centred K.
_RELAXATION = 1.8
_NEWTON_STEPS = 1000
_GROWTH = 10  # Of sigma, from one proximal step to the next.


@dataclass(frozen=True)
class _Problems:
    """The unfinished problems, a row each. Their scalars are columns, to broadcast."""

    index: Tensor
    y: Tensor
    lower: Tensor
    upper: Tensor
    beta: Tensor
    error: Tensor  # y - beta K
    bias: Tensor
    centre: Tensor
    sigma: Tensor
    feasible: Tensor

    def __getitem__(self, keep: Tensor) -> "_Problems":
        return _Problems(**{name: rows[keep] for name, rows in vars(self).items()})


def solve_dual(
    K: Tensor, y: Tensor, lower: Tensor, upper: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """The coefficients (B, N) and biases (B,). The other tensors but K (N, N) are (B, N)."""
    scale = float(K.diagonal().max()) or 1.0
    left = _approach(K, scale, y, lower, upper, tolerance)
    beta, bias = torch.empty_like(left.beta), torch.empty_like(left.bias)
    for _ in range(_NEWTON_STEPS):
        gap, bias[left.index] = optimality(left.beta, left.error, left.lower, left.upper)
        beta[left.index] = left.beta
        rounding = 1e-14 * scale * left.beta.abs().sum(1, keepdim=True)
        left = left[(~left.feasible | (gap > tolerance + rounding)).nonzero()[:, 0]]
        if len(left.index) == 0:
            break
        left = _newton_step(K, scale, left)
    else:
        warn_unconverged()
    return beta, bias[:, 0]


def warn_unconverged() -> None:
    warnings.warn("The SVM did not converge: scale the features or lower C.", stacklevel=3)


def _approach(
    K: Tensor, scale: float, y: Tensor, lower: Tensor, upper: Tensor, tolerance: float
) -> _Problems:
    """Where ADMM leaves the problems."""
    inverse, rho = _resolvent(K, scale)
    beta = _balance(_admm(inverse, y / rho, lower, upper, tolerance / rho), lower, upper)
    error = y - beta @ K
    bias = optimality(beta, error, lower, upper)[1]
    sigma = _GROWTH * beta.abs().amax(1, keepdim=True).clamp(min=1e-6 / scale)
    index = torch.arange(len(y), device=y.device)
    return _Problems(index, y, lower, upper, beta, error, bias, beta, sigma, _is_zero_sum(beta))


def _resolvent(K: Tensor, scale: float) -> tuple[Tensor, float]:
    """The inverse of K / rho + I on the plane sum(beta) = 0, and ADMM's penalty rho."""
    K = K - K.mean(0)
    K -= K.mean(1, keepdim=True)
    rho = max(_PENALTY * float(K.diagonal().mean()), 1e-9 * scale)
    K = K.div_(rho).float()
    K.diagonal().add_(1)
    return torch.cholesky_inverse(torch.linalg.cholesky(K.T)).sub_(1 / len(K)), rho


def _admm(inverse: Tensor, y: Tensor, lower: Tensor, upper: Tensor, tolerance: float) -> Tensor:
    """Approximate coefficients, by over-relaxed ADMM in its Douglas-Rachford form."""
    y, lower, upper = y.float(), lower.float(), upper.float()
    points, point = torch.zeros_like(y), torch.zeros_like(y)
    left = torch.arange(len(y), device=y.device)
    for _ in range(_ADMM_STEPS // _CYCLE):
        label, low, high, steps = y[left], lower[left], upper[left], []
        for _ in range(_CYCLE):
            beta = point.clamp(low, high)
            # Autocast leaves in-place products alone.
            steps.append(beta.addmm_((label - point).add_(beta, alpha=2), inverse, beta=-1))
            point.add_(steps[-1], alpha=_RELAXATION)
        points[left] = point
        moving = (steps[-1].abs().amax(1) > tolerance / 10).nonzero()[:, 0]
        if len(moving) == 0:
            break
        point.sub_(_excess(torch.stack(steps, 1)), alpha=_RELAXATION)
        left, point = left[moving], point[moving]
    return points.double()


def _excess(steps: Tensor) -> Tensor:
    """Anderson's extrapolation from steps (B, M, N), as the way (B, N) back from their end.

    It is the mean of the points that they led to, with the weights that make their mean shortest.
    """
    steps = steps.double()
    products = steps @ steps.mT
    products.diagonal(dim1=1, dim2=2).mul_(1 + 1e-6).add_(1e-100)
    weights = torch.linalg.solve_ex(products, torch.ones_like(products[:, 0])).result
    earlier = (weights.cumsum(1) - weights) / weights.sum(1, keepdim=True)
    return (earlier[:, None] @ steps)[:, 0].float()


def _balance(beta: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    """Spread what keeps sum(beta) from 0 over the coefficients, by their room to the bounds."""
    beta = beta.clamp(lower, upper)
    room = torch.minimum(beta - lower, upper - beta)
    share = (beta.sum(1, keepdim=True) / room.sum(1, keepdim=True)).nan_to_num().clamp(-1, 1)
    return (beta - share * room) * (lower.any(1) & upper.any(1))[:, None]


def _is_zero_sum(beta: Tensor) -> Tensor:
    return beta.sum(1, keepdim=True).abs() <= 1e-10 * beta.abs().sum(1, keepdim=True)


def demands(beta: Tensor, error: Tensor, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    """The least and the most bias with which each row's coefficient is optimal."""
    slack = 1e-9 * beta.abs().amax(1, keepdim=True)
    least = error.masked_fill(beta >= upper - slack, -torch.inf)
    return least, error.masked_fill(beta <= lower + slack, torch.inf)


def optimality(beta: Tensor, error: Tensor, lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    """How far apart the rows' demands on the bias are, and the bias midway between them."""
    least, most = demands(beta, error, lower, upper)
    least, most = least.amax(1, keepdim=True), most.amin(1, keepdim=True)
    # With one class there is one demand, and the machine is the constant +1 or -1.
    return least - most, ((least + most) / 2).nan_to_num(posinf=1, neginf=-1)


def _newton_step(K: Tensor, scale: float, p: _Problems) -> _Problems:
    """One step towards the fixed point beta = clamp(centre + sigma (y - beta K - bias))."""
    trial = p.centre + p.sigma * (p.error - p.bias)
    free = (p.lower < trial) & (trial < p.upper)
    beta = trial.clamp(p.lower, p.upper).masked_fill_(free, 0)
    excess = beta.sum(1, keepdim=True)
    # Without a free coefficient only the bias can restore the balance; the search finds how far.
    bias = p.bias + excess.sign() * ~_is_zero_sum(beta)
    sides = torch.stack([p.y + p.centre / p.sigma - beta @ K, torch.ones_like(beta)], 2)
    # The systems differ too much in size to be padded into one batch.
    for k, rows in enumerate(free.nonzero()[:, 1].split(free.sum(1).tolist())):
        if len(rows):
            system = K[rows[:, None], rows]
            system.diagonal().add_(1 / p.sigma[k])
            factor = torch.linalg.cholesky_ex(system.T).L
            fit, unit = torch.cholesky_solve(sides[k, rows], factor).T
            bias[k] = (fit.sum() + excess[k]) / unit.sum()
            beta[k, rows] = fit - bias[k] * unit

    change = (beta - p.beta) @ K
    shift = change + (bias - p.bias)
    reached = torch.where(free, beta, trial - p.sigma * shift).clamp(p.lower, p.upper)
    solved = (reached - beta).abs().amax(1, True) <= 1e-10 * beta.abs().amax(1, True)
    solved &= free.any(1, keepdim=True) | _is_zero_sum(beta)
    length = 1.0 if solved.all() else _search(p, trial, beta, change, shift).masked_fill(solved, 1)

    beta = p.beta.lerp(beta, length)
    return replace(
        p,
        beta=beta,
        error=p.error - length * change,
        bias=p.bias.lerp(bias, length),
        centre=torch.where(solved, beta, p.centre),
        sigma=torch.where(solved, _GROWTH * p.sigma, p.sigma).clamp(max=1e10 / scale),
        feasible=solved,
    )


def _search(p: _Problems, trial: Tensor, beta: Tensor, change: Tensor, shift: Tensor) -> Tensor:
    """The share of the step that minimises the primal objective, by bisection on its slope."""
    slope = (change * p.beta).sum(1, keepdim=True)
    curvature = (change * (beta - p.beta)).sum(1, keepdim=True)
    move = -p.sigma * shift
    # The bisection is on the logarithm, as the share can be tiny when sigma is large.
    exponent = torch.zeros_like(slope)
    for halving in range(4, -8, -1):
        length = (exponent - 2.0**halving).exp2()
        pull = torch.addcmul(trial, length, move).clamp_(p.lower, p.upper).mul_(shift).sum(1, True)
        exponent -= 2.0**halving * (torch.addcmul(slope, length, curvature) > pull)
    return exponent.exp2()
