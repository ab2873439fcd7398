"""The search for the best stump: sort each feature once, then score all its splits by sums.

`sort_features` and `split_gains` define the two costly steps in batched torch, which is what a GPU
runs. On the CPU, the fused kernels of `aupt.learn.splits_cpu` take their place.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from aupt.learn import splits_cpu
from aupt.learn.chunks import chunk_size, map_chunks

_SORT_CHUNK = 60_000
_SCORE_CHUNK = 100_000
# Below this share of the weight, a side of a split is float32 rounding.
_NO_WEIGHT = 1e-7


class SplitFinder:
    """Sorts each feature once, to score its splits under any weights of the rows.

    In its methods, `weight` (K, N) sums to 1 over the rows of each of K problems, and `residual`
    (K, N) is weight * (y - weighted mean of y).

    Args:
        X: Features (N, F), float32.
        max_bins: Split only at so many quantiles. None splits between all distinct values.

    Attributes:
        order: (F, N) the rows by falling value of each feature.
        cuts: (F, bins). The first `cuts[f, j]` rows of `order[f]` lie above the j-th threshold.
            They rise from 0 to the number of rows above the feature's minimum, with repeats.

    Example:
        >>> finder = SplitFinder(torch.tensor([[7.0, 1.0], [7.0, 3.0]]), max_bins=None)
        >>> weight, residual = torch.tensor([[0.5, 0.5]]), torch.tensor([[-0.5, 0.5]])
        >>> finder.gains(weight, residual)
        tensor([[0., 1.]])
        >>> finder.thresholds(torch.tensor([1]), weight, residual)
        tensor([2.])
    """

    def __init__(self, X: Tensor, max_bins: int | None) -> None:
        rows, features = X.shape
        bins = min(max_bins or rows, rows)
        compact = torch.int16 if rows < 1 << 15 else torch.int32
        self._X = X
        self.order = X.new_empty((features, rows), dtype=compact)
        self.cuts = X.new_empty((features, bins), dtype=compact)
        sort = splits_cpu.sort_features if X.is_cpu else sort_features
        step = max(chunk_size(X.device, _SORT_CHUNK) // rows, 1)
        chunks = zip(X.split(step, 1), self.order.split(step), self.cuts.split(step), strict=True)
        map_chunks(lambda chunk: sort(*chunk), chunks, X.device)

    def gains(self, weight: Tensor, residual: Tensor, features: Tensor | None = None) -> Tensor:
        """Score features by how much their best split lowers the weighted squared error.

        Args:
            weight: (K, N) of the rows.
            residual: (K, N) of the rows.
            features: (K, M) the columns to score for each problem. By default, all.

        Returns:
            The gains (K, M), float32.
        """
        table = torch.stack([weight.float(), residual.float()], 2)
        table.masked_fill_(table.abs() < 1e-15, 0)  # Subnormal numbers are very slow.
        score = splits_cpu.split_gains if table.is_cpu else split_gains
        return score(self.order, self.cuts, table, features, _NO_WEIGHT)

    def thresholds(self, feature: Tensor, weight: Tensor, residual: Tensor) -> Tensor:
        """Find each problem's best threshold on one feature, trying every split.

        Args:
            feature: (K,) the column that each problem has chosen.
            weight: (K, N) of the rows.
            residual: (K, N) of the rows.

        Returns:
            Thresholds (K,), each midway between two neighbouring values of rows that have weight.
            If all those values are equal, it is that value.
        """
        order = self.order.index_select(0, feature).flip(1).long()
        values, weight = self._X.T[feature].gather(1, order), weight.gather(1, order)
        gain = _gain(weight.cumsum(1), residual.gather(1, order).cumsum(1), 1e-15)
        gain.masked_fill_(values == values.roll(-1, 1), -1)
        best = values.gather(1, first_argmax(gain, tolerance=1e-10))

        present = values.masked_fill(weight == 0, torch.inf)
        is_below = present <= best.maximum(present.amin(1, keepdim=True))
        low = present.where(is_below, -torch.inf).amax(1)
        high = present.masked_fill(is_below, torch.inf).amin(1)
        middle = low / 2 + high / 2
        # Between adjacent floats the middle may round up, and a stump tests value > threshold.
        return torch.where(middle < high, middle, low)


def sort_features(X: Tensor, order: Tensor, cuts: Tensor) -> None:
    """Fill `SplitFinder`'s attributes for some features.

    With a bin for each row, there is a cut between every two distinct values. With fewer, the
    minimum has a bin of its own, and the other rows are divided evenly.

    Args:
        X: Features (N, M).
        order: (M, N) to be filled.
        cuts: (M, bins) to be filled.
    """
    rows, bins = len(X), cuts.shape[1]
    values, indices = X.T.neg().contiguous().sort(stable=True)
    order.copy_(indices)
    above = torch.searchsorted(values, values)
    places = torch.arange(bins, device=X.device)
    cuts.copy_(above if bins == rows else above.gather(1, above[:, -1:] * places // (bins - 1)))


def split_gains(
    order: Tensor, cuts: Tensor, table: Tensor, features: Tensor | None, floor: float
) -> Tensor:
    """Compute the gain of each feature's best cut, for K problems at once.

    Args:
        order: (F, N) as in `SplitFinder`.
        cuts: (F, bins) as in `SplitFinder`.
        table: (K, N, 2) each row's weight and residual.
        features: (K, M) each problem's own features, or None for all.
        floor: The least weight that a side of a split is taken to have.

    Returns:
        The gains (K, M), float32.
    """
    problems, rows, _ = table.shape
    if features is None:  # A row of the table holds all problems.
        table = table.transpose(0, 1).reshape(rows, -1)
    else:  # Each problem has its own rows of the table.
        shift = rows * torch.arange(problems, dtype=torch.int32, device=table.device)
        order = (order[features] + shift[:, None, None]).flatten(0, 1)
        cuts, table = cuts[features].flatten(0, 1), table.flatten(0, 1)

    gains, cost = [], max(rows, cuts.shape[1] * table.shape[1])
    step = max(chunk_size(table.device, _SCORE_CHUNK) // cost, 1)
    for own_order, own_cuts in zip(order.split(step), cuts.split(step), strict=True):
        first = rows * torch.arange(len(own_cuts), dtype=torch.int32, device=table.device)
        offsets = (own_cuts + first[:, None]).flatten()
        sums = embedding_bag(own_order.int().flatten(), table, offsets, mode="sum")
        above = sums.view(*own_cuts.shape, -1, 2).cumsum(1, dtype=torch.float64)
        # The last bin holds the feature's minimum, which lies above no threshold.
        useful = (own_cuts < own_cuts[:, -1:])[..., None]
        gains.append(_gain(above[..., 0], above[..., 1], floor).mul_(useful).amax(1).float())
    return torch.cat(gains).T if features is None else torch.cat(gains).view_as(features)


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
