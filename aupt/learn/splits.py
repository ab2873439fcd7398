"""The search for the best stump: sort each feature once, then score all its splits by sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

# Elements handled at a time, so that temporaries stay in the processor's cache.
_SORT_CHUNK = 100_000
_SCORE_CHUNK = 1_000_000
# Below this share of the weight, a side of a split is float32 rounding.
_NO_WEIGHT = 1e-7


@dataclass(frozen=True)
class BinnedFeatures:
    """Which rows fall in each histogram bin of M features, laid out for `embedding_bag`.

    Args:
        positions: (M,) of these features among those that were asked for.
        rows: The row numbers, feature after feature and bin after bin.
        offsets: (M, bins) where each bin begins in `rows`.
    """

    positions: Tensor
    rows: Tensor
    offsets: Tensor


class SplitFinder:
    """Sorts each feature once, to score its splits under any weights of the rows.

    Args:
        X: Features (N, F), float32.
        max_bins: Split only at so many quantiles. None splits between all distinct values.

    Attributes:
        order: (F, N) the rows by falling value of each feature.
        cuts: (F, bins). The first `cuts[f, j]` rows of `order[f]` lie above the j-th threshold.
            The first cut is 0, and the last is repeated to fill the row.
        n_bins: (F,) the number of distinct cuts.
        n_above_min: (F,) the number of rows above the feature's minimum.

    Example:
        >>> finder = SplitFinder(torch.tensor([[7.0, 0.0], [7.0, 1.0]]), max_bins=None)
        >>> weight, residual = torch.tensor([[0.5, 0.5]]), torch.tensor([[-0.5, 0.5]])
        >>> finder.gains(torch.arange(2), weight, residual)
        tensor([[0., 1.]])
    """

    def __init__(self, X: Tensor, max_bins: int | None) -> None:
        rows, features = X.shape
        bins = min(max_bins or rows, rows)
        compact = torch.int16 if rows < 1 << 15 else torch.int32
        self.order = X.new_empty((features, rows), dtype=compact)
        self.cuts = X.new_empty((features, bins), dtype=compact)
        n_bins = X.new_empty(features, dtype=torch.int64)
        step = min(max(_SORT_CHUNK // rows, 1), 128)
        for start in range(0, features, step):
            chunk = slice(start, start + step)
            order, cuts = (
                _exact_cuts(X[:, chunk]) if bins == rows else _quantile_cuts(X[:, chunk], bins)
            )
            self.order[chunk], self.cuts[chunk] = order, cuts
            n_bins[chunk] = (cuts < cuts[:, -1:]).sum(1) + 1
        # On the host, as they set the sizes of slices.
        self.n_bins, self.n_above_min = n_bins.cpu(), self.cuts[:, -1].cpu()

    def bin_features(self, features: Tensor, problems: int) -> Iterator[BinnedFeatures]:
        """The bins of the columns `features` (M,), in chunks sized for so many `problems`."""
        # Rows at a feature's minimum lie above no threshold and are never read, so features with
        # equally many of those go together. Constant features are left out.
        lengths, by_length = self.n_above_min[features].sort(stable=True)
        by_length = by_length[lengths > 0]
        cost = max(self.order.shape[1], 4 * problems * self.cuts.shape[1])
        for chunk in by_length.split(max(_SCORE_CHUNK // cost, 1)) if len(by_length) else ():
            own = features[chunk]
            length, width = int(self.n_above_min[own].max()), int(self.n_bins[own].max())
            own = own.to(self.order.device)
            rows = self.order[:, :length].index_select(0, own).int().flatten()
            first = torch.arange(0, len(rows), length, dtype=torch.int32, device=rows.device)
            offsets = self.cuts[:, :width].index_select(0, own) + first[:, None]
            yield BinnedFeatures(chunk.to(rows.device), rows, offsets)

    def gains(
        self,
        features: Tensor,
        weight: Tensor,
        residual: Tensor,
        binned: Sequence[BinnedFeatures] = (),
    ) -> Tensor:
        """Score features by how much their best split lowers the weighted squared error.

        Args:
            features: (M,) the columns to score.
            weight: (K, N) of the rows. It sums to 1 in each of the K problems.
            residual: (K, N) weight * (y - weighted mean of y).
            binned: The result of `bin_features`, if it was kept. It takes as long as the rest.

        Returns:
            The gains (K, M).
        """
        problems = len(weight)
        table = torch.stack([weight, residual]).permute(2, 0, 1).float()
        table = table.masked_fill(table.abs() < 1e-15, 0)  # Subnormal squares are very slow.
        if problems > 1:
            table = pad(table, (0, -problems % 4))  # Whole SIMD registers are summed faster.
        table = table.flatten(1).contiguous()

        gains = table.new_zeros(len(features), problems)
        for chunk in binned or self.bin_features(features, problems):
            bins = embedding_bag(chunk.rows, table, chunk.offsets.flatten(), mode="sum")
            above = bins.view(*chunk.offsets.shape, -1)[:, :-1].cumsum(1).chunk(2, dim=2)
            gains[chunk.positions] = _gain(above[0], above[1], _NO_WEIGHT).amax(1)[:, :problems]
        return gains.T


def best_thresholds(values: Tensor, weight: Tensor, residual: Tensor) -> Tensor:
    """Find each problem's best threshold on one feature, trying every split.

    Args:
        values: (K, N) the feature that each of the K problems has chosen.
        weight: (K, N) of the rows. It sums to 1 in each problem.
        residual: (K, N) weight * (y - weighted mean of y).

    Returns:
        Thresholds (K,), each midway between two neighbouring values of rows that have weight.
        If all those values are equal, it is that value.

    Example:
        >>> weight, residual = torch.tensor([[0.5, 0.5]]), torch.tensor([[-0.5, 0.5]])
        >>> best_thresholds(torch.tensor([[1.0, 3.0]]), weight, residual)
        tensor([2.])
    """
    absent = weight == 0
    highest = values.masked_fill(absent, -torch.inf).amax(1, keepdim=True)
    values, order = torch.where(absent, highest, values).sort(stable=True)
    gain = _gain(weight.gather(1, order).cumsum(1), residual.gather(1, order).cumsum(1), 1e-15)
    following = torch.cat([values[:, 1:], highest], 1)
    best = first_argmax(gain.masked_fill(values == following, -1), tolerance=1e-10)
    low, high = values.gather(1, best), following.gather(1, best)
    middle = low / 2 + high / 2
    # Between adjacent floats the middle may round up, and a stump tests value > threshold.
    return torch.where(middle < high, middle, low)[:, 0]


def first_argmax(gains: Tensor, tolerance: float) -> Tensor:
    """An argmax that rounding does not sway, so that ties fall alike on every device.

    Args:
        gains: (K, M).
        tolerance: Gains within this share of the highest tie with it.

    Returns:
        (K, 1) the first column of each row that ties with the highest.

    Example:
        >>> first_argmax(torch.tensor([[0.5, 1.0, 1.000001]]), tolerance=1e-5)
        tensor([[1]])
    """
    best = gains.amax(1, keepdim=True)
    return (gains >= best - tolerance * best.abs()).byte().argmax(1, keepdim=True)


def _gain(weight: Tensor, residual: Tensor, floor: float) -> Tensor:
    """The between-sides sum of squares, from the sums over either side of a split."""
    return residual.square().div_(torch.addcmul(weight, weight, weight, value=-1).clamp_(floor))


def _exact_cuts(X: Tensor) -> tuple[Tensor, Tensor]:
    """The order, and a cut between every two distinct values."""
    values, order = X.T.contiguous().sort(descending=True, stable=True)
    steps = values.diff(prepend=values[:, :1]) != 0
    position = torch.arange(len(X), device=X.device) * steps
    cuts = torch.zeros_like(order).scatter_add_(1, steps.cumsum(1), position)
    return order, cuts.cummax(1).values


def _quantile_cuts(X: Tensor, bins: int) -> tuple[Tensor, Tensor]:
    """The order, and cuts that leave the minimum a bin of its own and divide the rest evenly."""
    rows, features = X.shape
    # The bits of a non-negative float sort as it does. Its top 24 under a 7-bit feature number
    # turn the whole chunk into one radix sort of integers, which is several times faster.
    bottom = torch.arange(features, dtype=torch.int32, device=X.device) << 24
    X = X.contiguous()
    keys = bottom - ((X - X.amin(0)).abs_().view(torch.int32) >> 7)
    keys, order = keys.flatten().sort(stable=True)
    keys, order = keys.view(features, rows), order.view(features, rows)
    length = torch.searchsorted(keys, bottom[:, None])
    targets = length * torch.arange(bins, device=X.device) // (bins - 1)
    row = order.double().div_(features)  # Truncated when stored; integer division is slower.
    return row, torch.searchsorted(keys, keys.gather(1, targets))
