"""Ridge regression on targets that are known only to lie in an interval."""

from functools import reduce

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes
from aupt.learn.chunks import chunk_size, map_chunks
from aupt.threads import one_thread

_ITERATIONS = 60
_HISTORY = 10
_CHUNK = 2_000_000


@torch.no_grad()
@one_thread()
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
    # A row for each regression, as the products take a third longer the other way round.
    theta = X.new_zeros(weights.shape[1], X.shape[1] + 1)
    coefficients, intercepts = theta[:, :-1], theta[:, -1:]
    step = max(chunk_size(X.device, _CHUNK) // X.shape[1], 1)
    columns = (tensor.T.contiguous().split(step, 1) for tensor in (low, high, weights))
    chunks = list(zip(X.split(step), *columns, strict=True))

    def terms(chunk: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        rows, low, high, weights = chunk
        predicted = torch.addmm(intercepts, coefficients, rows.T)
        excess = predicted - predicted.clamp(low, high)
        pull = weights * excess
        return (pull * excess).sum(), torch.cat([pull @ rows, pull.sum(1, keepdim=True)], 1)

    def loss() -> Tensor:
        errors, gradients = zip(*map_chunks(terms, chunks, X.device), strict=True)
        theta.grad = reduce(Tensor.add_, gradients)
        theta.grad[:, :-1].addcmul_(coefficients, penalty)
        return (sum(errors) + penalty * coefficients.square().sum()) / 2

    torch.optim.LBFGS(
        [theta], max_iter=_ITERATIONS, history_size=_HISTORY, line_search_fn="strong_wolfe"
    ).step(loss)
    coefficients = coefficients * scale
    return coefficients.T.contiguous(), intercepts[:, 0] - coefficients @ mean
