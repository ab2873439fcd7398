"""Multinomial logistic regression, which turns a few scores into probabilities."""

from dataclasses import dataclass
from itertools import combinations, product

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes, check_weights
from aupt.learn.chunks import chunk_size
from aupt.threads import one_thread

# Just enough to keep the intercept of an absent class finite.
_INTERCEPT_PENALTY = 1e-3
_CHUNK = 1 << 13


@dataclass(frozen=True)
class Logistic:
    """A trained multinomial logistic regression.

    Calling it on rows X (N, D) gives log-probabilities (N, classes), in the dtype of X.

    Args:
        weight: The coefficients (classes, D).
        bias: The intercepts (classes,).

    Example:
        >>> Logistic(torch.tensor([[0.0], [1.0]]), torch.zeros(2))(torch.zeros(1, 1)).exp()
        tensor([[0.5000, 0.5000]])
    """

    weight: Tensor
    bias: Tensor

    def __post_init__(self) -> None:
        check_shapes(weight=(self.weight, "CD"), bias=(self.bias, "C"))

    @one_thread()
    def __call__(self, X: Tensor) -> Tensor:
        """Log-probabilities (N, classes) of the rows X (N, D), in the dtype of X."""
        return (X.double() @ self.weight.double().T + self.bias).log_softmax(-1).to(X.dtype)


@torch.no_grad()
@one_thread()
def fit_logistic(
    X: Tensor, y: Tensor, classes: int, weights: Tensor | None = None, *, penalty: float = 1.0
) -> Logistic:
    """Fit a multinomial logistic regression by Newton's method.

    The loss is the sum of the rows' cross-entropies plus `penalty` / 2 times the squared
    coefficients of the standardised columns. So the columns' units do not matter, and the fit is
    finite on separable data.

    Args:
        X: Features (N, D).
        y: Labels (N,) from 0 to classes - 1.
        classes: The number of classes. One without rows gets a tiny probability.
        weights: (N,) of the rows, on any scale: those above zero are scaled to a mean of 1, and
            the other rows are left out.
        penalty: The strength of the L2 penalty, above 0.

    Returns:
        The model. Called on rows (M, D), it gives log-probabilities (M, classes).

    Example:
        >>> X = torch.tensor([[-2.0], [-1.0], [1.0], [2.0]])
        >>> fit_logistic(X, torch.tensor([0, 0, 1, 1]), classes=2)(X).argmax(1)
        tensor([0, 0, 1, 1])
    """
    weights = torch.ones_like(y) if weights is None else weights
    check_shapes(X=(X, "ND"), y=(y, "N"), weights=(weights, "N"))
    check_weights(weights=weights)
    used = weights > 0
    X, y, weights = X[used].double(), y[used].long(), weights[used].double()
    check_finite(X=X)
    if y.min() < 0 or y.max() >= classes:
        raise ValueError(f"y must lie between 0 and {classes - 1}")
    if not penalty > 0:
        raise ValueError("penalty must be above 0")

    weights = weights / weights.mean()
    mean = weights @ X / len(X)
    spread = (weights @ (X - mean).square() / len(X)).sqrt()
    scale = torch.where(spread > 1e-10 * mean.abs(), 1 / spread, 0)
    # Rows run along the last dimension, where operations on so few classes vectorise.
    design = torch.cat([((X - mean) * scale).T, X.new_ones(1, len(X))])
    target = y == torch.arange(classes, device=y.device)[:, None]
    ridge = X.new_full((classes, len(design)), penalty)
    ridge[:, -1] = _INTERCEPT_PENALTY

    theta = _minimise(design, target, weights, ridge, offset=X.new_zeros(1, len(X)))
    weight = theta[:, :-1] * scale
    return Logistic(weight, theta[:, -1] - weight @ mean)


@torch.no_grad()
@one_thread()
def fit_residual(
    X: Tensor, y: Tensor, log_odds: Tensor, weights: Tensor, deviations: Tensor
) -> Tensor:
    """Fit a linear term to add to another model's log-odds: a logistic regression with an offset.

    The coefficients have Gaussian priors around 0, so little evidence changes the model little.

    Args:
        X: Features (N, D).
        y: (N,) whether each row is positive.
        log_odds: (N,) what the other model says.
        weights: (N,) how many independent observations each row is worth.
        deviations: (D + 1,) the standard deviations of the priors. The last is the intercept's.

    Returns:
        (D + 1,) the most probable coefficients, and then the intercept.

    Example:
        >>> X, y = torch.tensor([[-1.0], [1.0]]), torch.tensor([False, True])
        >>> round(float(fit_residual(X, y, torch.zeros(2), torch.ones(2), torch.ones(2))[0]), 2)
        0.67
    """
    check_shapes(X=(X, "ND"), y=(y, "N"), log_odds=(log_odds, "N"), weights=(weights, "N"))
    check_finite(X=X, log_odds=log_odds)
    design = torch.cat([X.double().T, X.new_ones(1, len(X))])
    offset = torch.stack([torch.zeros_like(log_odds), log_odds]).double()
    # Each of the two classes takes half of a coefficient.
    ridge = (2 / deviations.double().square()).expand(2, -1)
    return _minimise(design, torch.stack([~y, y]), weights.double(), ridge, offset).diff(dim=0)[0]


def _minimise(
    design: Tensor, target: Tensor, weights: Tensor, ridge: Tensor, offset: Tensor
) -> Tensor:
    """Damped Newton steps from the class priors to the coefficients (classes, D + 1)."""
    parts = (t.split(chunk_size(t.device, _CHUNK), -1) for t in (design, target, weights, offset))
    chunks = list(zip(*parts, strict=True))

    def loss(theta: Tensor) -> Tensor:
        fit = sum(((theta @ x + o).log_softmax(0) * t).sum(0) @ w for x, t, w, o in chunks)
        return (ridge * theta.square()).sum() / 2 - fit

    theta = torch.zeros_like(ridge)
    prior = ((target * weights).sum(1) + _INTERCEPT_PENALTY).log()
    theta[:, -1] = prior - prior.mean()
    current = loss(theta)
    for _ in range(100):
        gradient, hessian = ridge * theta, ridge.flatten().diag()
        for x, t, w, o in chunks:
            p = (theta @ x + o).softmax(0)
            gradient += (w * (p - t.double())) @ x.T
            # As the probabilities add up to 1, each pair of classes needs one product.
            blocks = hessian.view(*theta.shape, *theta.shape)
            for i, j in combinations(range(len(p)), 2):
                block = (x * (w * p[i] * p[j])) @ x.T
                for row, column in product((i, j), repeat=2):
                    blocks[row, :, column].add_(block, alpha=1 if row == column else -1)
        step = torch.linalg.solve(hessian, gradient.flatten()).view_as(theta)
        decrement = (gradient * step).sum()
        if decrement < 1e-9 * (1 + current):
            return theta - step
        length = 1.0
        while (trial := loss(theta - length * step)) > current - 1e-4 * length * decrement:
            length /= 2
        theta, current = theta - length * step, trial
    return theta
