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
class Bags:
    """The bins of some features, laid out for `embedding_bag`."""

    places: Tensor  # Of these features, among those that were asked for.
    rows: Tensor
    offsets: Tensor  # (features, bins): where each bin begins in `rows`.


class Splits:
    """The ways to split the rows of X (N, F) in two by a threshold on one feature.

    `order[f]` lists the rows by falling value of feature f, and its first `cuts[f, j]` rows lie
    above the j-th threshold. The first cut is 0 and the last is repeated to fill the row.
    """

    def __init__(self, X: Tensor, max_bins: int | None) -> None:
        rows, features = X.shape
        bins = min(max_bins or rows, rows)
        compact = torch.int16 if rows < 1 << 15 else torch.int32
        self.order = X.new_empty((features, rows), dtype=compact)
        self.cuts = X.new_empty((features, bins), dtype=compact)
        widths = X.new_empty(features, dtype=torch.int64)
        step = min(max(_SORT_CHUNK // rows, 1), 128)
        for start in range(0, features, step):
            chunk = slice(start, start + step)
            order, cuts = _every_cut(X[:, chunk]) if bins == rows else _quantiles(X[:, chunk], bins)
            self.order[chunk], self.cuts[chunk] = order, cuts
            widths[chunk] = (cuts < cuts[:, -1:]).sum(1) + 1
        # On the host, as they set the sizes of slices.
        self.widths, self.depths = widths.cpu(), self.cuts[:, -1].cpu()

    def bags(self, features: Tensor, problems: int) -> Iterator[Bags]:
        """The bins of `features` (M,), in chunks of a size that suits so many problems."""
        # Rows at a feature's minimum lie above no threshold and are never read, so features with
        # equally many of those go together. Constant features are left out.
        depths, by_depth = self.depths[features].sort(stable=True)
        by_depth = by_depth[depths > 0]
        cost = max(self.order.shape[1], 4 * problems * self.cuts.shape[1])
        for chunk in by_depth.split(max(_SCORE_CHUNK // cost, 1)) if len(by_depth) else ():
            own = features[chunk]
            depth, width = int(self.depths[own].max()), int(self.widths[own].max())
            own = own.to(self.order.device)
            rows = self.order[:, :depth].index_select(0, own).int().flatten()
            first = torch.arange(0, len(rows), depth, dtype=torch.int32, device=rows.device)
            offsets = self.cuts[:, :width].index_select(0, own) + first[:, None]
            yield Bags(chunk.to(rows.device), rows, offsets)

    def gains(
        self, features: Tensor, weight: Tensor, residual: Tensor, kept: Sequence[Bags] = ()
    ) -> Tensor:
        """The fall in squared error (K, M) at the best split of each of `features` (M,).

        `weight` (K, N) sums to 1 in each problem, and `residual` is weight * (y - mean of y).
        `kept` may hold the features' bags, which take as long to lay out as to sum.
        """
        problems = len(weight)
        table = torch.stack([weight, residual]).permute(2, 0, 1).float()
        table = table.masked_fill(table.abs() < 1e-15, 0)  # Subnormal squares are very slow.
        if problems > 1:
            table = pad(table, (0, -problems % 4))  # Whole SIMD registers are summed faster.
        table = table.flatten(1).contiguous()

        gains = table.new_zeros(len(features), problems)
        for bags in kept or self.bags(features, problems):
            bins = embedding_bag(bags.rows, table, bags.offsets.flatten(), mode="sum")
            above = bins.view(*bags.offsets.shape, -1)[:, :-1].cumsum(1).chunk(2, dim=2)
            gains[bags.places] = _gain(above[0], above[1], _NO_WEIGHT).amax(1)[:, :problems]
        return gains.T


def best_thresholds(values: Tensor, weight: Tensor, residual: Tensor) -> Tensor:
    """Each problem's best threshold (K,) on its own `values` (K, N), searched in full.

    It lies midway between two neighbouring values of rows that have weight. If all those values
    are equal, it is that value.
    """
    absent = weight == 0
    highest = values.masked_fill(absent, -torch.inf).amax(1, keepdim=True)
    values, order = torch.where(absent, highest, values).sort(stable=True)
    gain = _gain(weight.gather(1, order).cumsum(1), residual.gather(1, order).cumsum(1), 1e-15)
    following = torch.cat([values[:, 1:], highest], 1)
    best = first_best(gain.masked_fill(values == following, -1), tolerance=1e-10)
    low, high = values.gather(1, best), following.gather(1, best)
    middle = low / 2 + high / 2
    # Between adjacent floats the middle may round up, and a stump tests value > threshold.
    return torch.where(middle < high, middle, low)[:, 0]


def first_best(gains: Tensor, tolerance: float) -> Tensor:
    """The first column (K, 1) within rounding of the best, so that ties fall alike everywhere."""
    best = gains.amax(1, keepdim=True)
    return (gains >= best - tolerance * best.abs()).byte().argmax(1, keepdim=True)


def _gain(weight: Tensor, residual: Tensor, floor: float) -> Tensor:
    """The between-sides sum of squares, from the sums over either side of a split."""
    return residual.square().div_(torch.addcmul(weight, weight, weight, value=-1).clamp_(floor))


def _every_cut(X: Tensor) -> tuple[Tensor, Tensor]:
    """The order, and a cut between every two distinct values."""
    values, order = X.T.contiguous().sort(descending=True, stable=True)
    steps = values.diff(prepend=values[:, :1]) != 0
    position = torch.arange(len(X), device=X.device) * steps
    cuts = torch.zeros_like(order).scatter_add_(1, steps.cumsum(1), position)
    return order, cuts.cummax(1).values


def _quantiles(X: Tensor, bins: int) -> tuple[Tensor, Tensor]:
    """The order, and cuts that leave the minimum a bin of its own and divide the rest evenly."""
    rows, features = X.shape
    # The bits of a non-negative float sort as it does. Its top 24 under a 7-bit feature number
    # turn the whole chunk into one radix sort of integers, which is several times faster.
    bottom = torch.arange(features, dtype=torch.int32, device=X.device) << 24
    X = X.contiguous()
    keys = bottom - ((X - X.amin(0)).abs_().view(torch.int32) >> 7)
    keys, order = keys.flatten().sort(stable=True)
    keys, order = keys.view(features, rows), order.view(features, rows)
    depth = torch.searchsorted(keys, bottom[:, None])
    targets = depth * torch.arange(bins, device=X.device) // (bins - 1)
    row = order.double().div_(features)  # Truncated when stored; integer division is slower.
    return row, torch.searchsorted(keys, keys.gather(1, targets))
