"""Ridge regression on targets that are known only to lie in an interval."""

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes

_ITERATIONS = 60
_HISTORY = 10


@torch.no_grad()
def fit_interval_regression(
    X: Tensor, low: Tensor, high: Tensor, weights: Tensor, *, penalty: float | Tensor
) -> tuple[Tensor, Tensor]:
    """Fit K linear regressions on the same rows at once, by L-BFGS.

    A row costs the squared distance from its prediction to its interval. Each regression minimises
    the weighted mean of that, plus `penalty` times the squared coefficients of the standardised
    columns. With ``low == high`` this is ridge regression.

    Args:
        X: Features (N, D).
        low: (N, K) the least that each target can be, or -inf.
        high: (N, K) the most that it can be, or inf.
        weights: (N, K) of the rows, on any scale. A row with weight 0 is left out.
        penalty: The strength of the L2 penalty, above 0: one for all columns, or (D,).

    Returns:
        Coefficients (D, K) and intercepts (K,), which predict ``X @ coefficients + intercepts``.

    Example:
        >>> X = torch.tensor([[0.0], [1.0], [2.0], [3.0]])
        >>> high = torch.tensor([[0.0], [0.0], [1.0], [2.0]])
        >>> low = high.where(high > 0, -torch.inf)  # The first two are only known not to pass 0.
        >>> slope, intercept = fit_interval_regression(X, low, high, X * 0 + 1, penalty=1e-6)
        >>> (X @ slope + intercept).flatten().round().int()
        tensor([-1,  0,  1,  2], dtype=torch.int32)
    """
    check_shapes(X=(X, "ND"), low=(low, "NK"), high=(high, "NK"), weights=(weights, "NK"))
    check_finite(X=X)
    spread, mean = torch.std_mean(X, 0, correction=0)
    scale = torch.where(spread > 1e-6 * mean.abs(), 1 / spread, 0)
    # Scaling the columns to an equal penalty also makes L-BFGS converge sooner.
    penalty = torch.as_tensor(penalty, device=X.device)
    scale, penalty = scale * (penalty.max() / penalty).sqrt(), penalty.max()
    X, weights = (X - mean).mul_(scale), weights / weights.sum(0).clamp_min(1e-30)
    theta = X.new_zeros(X.shape[1] + 1, weights.shape[1])
    coefficients, intercepts = theta[:-1], theta[-1]

    def loss() -> Tensor:
        predicted = torch.addmm(intercepts, X, coefficients)
        excess = predicted - predicted.clamp(low, high)
        pull = weights * excess
        theta.grad = torch.cat([X.T @ pull + penalty * coefficients, pull.sum(0, keepdim=True)])
        return ((pull * excess).sum() + penalty * coefficients.square().sum()) / 2

    torch.optim.LBFGS(
        [theta], max_iter=_ITERATIONS, history_size=_HISTORY, line_search_fn="strong_wolfe"
    ).step(loss)
    coefficients = coefficients * scale[:, None]
    return coefficients, intercepts - mean @ coefficients
