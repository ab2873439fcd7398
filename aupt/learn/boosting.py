"""GentleBoost with regression stumps (Friedman, Hastie and Tibshirani 2000)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes, check_weights
from aupt.learn.splits import SplitFinder, first_argmax
from aupt.threads import one_thread


@dataclass(frozen=True)
class Stumps:
    """A trained GentleBoost classifier: the sum of R decision stumps.

    Calling it on rows X (N, F) gives their margins (N,), which estimate half the log-odds.

    Args:
        feature: (R,) the column that each stump reads, int64.
        threshold: (R,) what it compares the column with.
        below: (R,) what it adds to the margin where the column is at most the threshold.
        above: (R,) what it adds elsewhere.

    Example:
        >>> one = torch.ones(1)
        >>> stump = Stumps(torch.tensor([0]), threshold=2 * one, below=-one, above=one)
        >>> stump(torch.tensor([[2.0], [3.0]]))
        tensor([-1.,  1.])
    """

    feature: Tensor
    threshold: Tensor
    below: Tensor
    above: Tensor

    def __post_init__(self) -> None:
        check_shapes(**{name: (tensor, "R") for name, tensor in vars(self).items()})
        if self.feature.dtype != torch.int64:
            raise ValueError(f"feature must be int64, not {self.feature.dtype}")

    @one_thread()
    def __call__(self, X: Tensor) -> Tensor:
        """Margins (N,) of the rows X (N, F): half the log-odds, as boosting estimates them."""
        return torch.where(X[..., self.feature] > self.threshold, self.above, self.below).sum(-1)


@torch.no_grad()
@one_thread()
def boost(
    X: Tensor,
    y: Tensor,
    weights: Tensor,
    rounds: int = 100,
    *,
    shrinkage: float = 1.0,
    max_bins: int | None = None,
    shortlist: int | None = None,
    refresh: int = 10,
    feature_fraction: float = 1.0,
    seed: int = 0,
) -> list[Stumps]:
    """Fit GentleBoost to K binary problems on the same rows, sorting the features only once.

    With the defaults, each round picks the stump that a brute-force search picks, with its
    threshold midway between two values. Features whose gains differ by less than 1 part in
    100,000 tie, and the first wins. No problem is affected by another's labels.

    Args:
        X: Features (N, F).
        y: Labels (N, K), bool.
        weights: Starting weights (N, K), on any scale. Zero leaves a row out of that problem.
        rounds: Stumps per problem.
        shrinkage: The learning rate, which scales each stump.
        max_bins: Compare features at only this many quantiles, taken over all rows of X. The
            winner's threshold is still searched in full.
        shortlist: Between sweeps over all features, search only each problem's best so many.
        refresh: Rounds from one such sweep to the next.
        feature_fraction: The share of the features, or of the shortlist, that a problem draws
            at random in each round.
        seed: For those draws, which are the same on every device.

    Returns:
        The stumps of each problem. Called on rows (M, F), they give margins (M,).

    Example:
        >>> X = torch.tensor([[5.0, 0.0], [5.0, 1.0], [5.0, 3.0]])
        >>> (stumps,) = boost(X, X[:, 1:] > 2, torch.ones(3, 1), rounds=1)
        >>> stumps.feature, stumps.threshold, stumps(X)
        (tensor([1]), tensor([2.]), tensor([-1., -1.,  1.]))
    """
    check_shapes(X=(X, "NF"), y=(y, "NK"), weights=(weights, "NK"))
    if min(rounds, refresh) < 1 or (shortlist is not None and shortlist < 1):
        raise ValueError("rounds, shortlist and refresh must be at least 1")
    if max_bins is not None and max_bins < 2:
        raise ValueError("max_bins must be at least 2")
    if not (0 < shrinkage <= 1 and 0 < feature_fraction <= 1):
        raise ValueError("shrinkage and feature_fraction must be above 0 and at most 1")
    X = X.float()
    check_finite(X=X)
    check_weights(weights=weights.T)

    splits = SplitFinder(X, max_bins)
    sign = torch.where(y.T.contiguous(), 1.0, -1.0).double()
    # As logarithms, the weights survive any number of rounds on separable data.
    log_weight = weights.T.contiguous().double().log()
    generator = torch.Generator().manual_seed(seed)
    pool = torch.arange(X.shape[1], device=X.device).expand(len(sign), -1)
    shortlist = shortlist if shortlist and shortlist < X.shape[1] else None

    stumps = []
    for index in range(rounds):
        weight = log_weight.softmax(1)
        residual = weight * (sign - (weight * sign).sum(1, keepdim=True))
        if shortlist is None or index % refresh == 0:
            gains = splits.gains(weight, residual)
            pool = _best(gains, shortlist) if shortlist else pool
            candidates = _subsample(pool, feature_fraction, generator)
            gains = gains.gather(1, candidates)
        else:
            candidates = _subsample(pool, feature_fraction, generator)
            gains = splits.gains(weight, residual, candidates)
        feature = candidates.gather(1, first_argmax(gains, tolerance=1e-5))[:, 0]

        threshold = splits.thresholds(feature, weight, residual)
        is_above = X.T[feature] > threshold[:, None]
        below, above = (shrinkage * _mean(sign, weight, side) for side in (~is_above, is_above))
        log_weight -= sign * torch.where(is_above, above[:, None], below[:, None])
        stumps.append((feature, threshold, below.float(), above.float()))

    fields = [torch.stack(field, 1) for field in zip(*stumps, strict=True)]
    return [Stumps(*(field[k].clone() for field in fields)) for k in range(len(sign))]


def _best(gains: Tensor, count: int) -> Tensor:
    """The columns (K, count) of the highest gains, in rising order. The first of equals wins."""
    # `topk` may break ties in any way, so the column joins the gain, whose bits sort as it does.
    keys = (gains.view(torch.int32).long() << 32) - torch.arange(
        gains.shape[1], device=gains.device
    )
    return keys.topk(count).indices.sort().values


def _subsample(pool: Tensor, fraction: float, generator: torch.Generator) -> Tensor:
    """A random share of each row of `pool`, in its order."""
    if fraction == 1:
        return pool
    keys = torch.rand(pool.shape, generator=generator, device="cpu")
    places = keys.topk(math.ceil(fraction * pool.shape[1])).indices.sort().values
    return pool.gather(1, places.to(pool.device, non_blocking=True))


def _mean(sign: Tensor, weight: Tensor, side: Tensor) -> Tensor:
    """The weighted mean label on one side of each split, or of all rows if that side is empty."""
    own = weight * side
    weight = torch.where(own.sum(1, keepdim=True) > 0, own, weight)
    return (weight * sign).sum(1) / weight.sum(1)
