import dataclasses

import numpy as np
import pytest
import torch

from aupt.learn.boosting import Stumps, boost
from aupt.learn.splits import SplitFinder

FAST = {"max_bins": 16, "shortlist": 20, "refresh": 5}


def histograms(seed, rows=80, features=12, problems=3):
    """Sparse counts beside a constant and two continuous columns, with noisy labels."""
    generator = torch.Generator().manual_seed(seed)
    rate = torch.logspace(-1, 1.5, features).expand(rows, -1)
    X = torch.poisson(rate, generator=generator) / 4400
    X[:, 0] = 0.25
    X[:, -2:] = torch.randn(rows, 2, generator=generator)
    signal = ((X - X.mean(0)) / X.std(0))[:, -6:] @ torch.randn(6, problems, generator=generator)
    y = signal + torch.randn(rows, problems, generator=generator) > 0
    weights = torch.rand(rows, problems, generator=generator)
    return X, y, weights * (weights > 0.2)


def brute_force(X, y, weight, rounds, shrinkage):
    """Algorithm 4 of the paper, trying every stump."""
    X, y, weight = (t[weight > 0].double().numpy() for t in (X, 2 * y - 1, weight))
    for _ in range(rounds):
        options = []
        for feature, column in enumerate(X.T):
            values = np.unique(column)
            for threshold in (values[1:] + values[:-1]) / 2:
                high = column > threshold
                below, above = (weight[s] @ y[s] / weight[s].sum() for s in (~high, high))
                error = weight @ (y - np.where(high, above, below)) ** 2
                options.append((error, feature, threshold, shrinkage * below, shrinkage * above))
        _, feature, threshold, below, above = min(options)
        weight = weight * np.exp(-y * np.where(X[:, feature] > threshold, above, below))
        yield feature, threshold, below, above


def table(stumps):
    return torch.stack(dataclasses.astuple(stumps), 1)


@pytest.mark.parametrize(("seed", "shrinkage"), [(0, 1.0), (1, 1.0), (2, 0.3)])
def test_picks_the_stumps_that_brute_force_picks(seed, shrinkage):
    X, y, weights = histograms(seed)
    for k, stumps in enumerate(boost(X, y, weights, 12, shrinkage=shrinkage)):
        expected = list(brute_force(X, y[:, k], weights[:, k], 12, shrinkage))
        np.testing.assert_allclose(table(stumps), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("settings", [{}, FAST])
def test_a_problem_is_blind_to_the_others_and_to_labels_without_weight(settings):
    X, y, weights = histograms(0, features=60, problems=5)
    together = boost(X, y, weights, 12, **settings)[2]
    flipped = y ^ (weights == 0)
    (alone,) = boost(X, flipped[:, 2:3], weights[:, 2:3], 12, **settings)
    assert torch.equal(table(alone), table(together))


def test_quantile_cuts_part_distinct_values_evenly():
    X = histograms(0, rows=1200, features=300)[0]
    splits = SplitFinder(X, max_bins=8)
    values = X.T.gather(1, splits.order.long())
    assert (values.diff() <= 0).all()
    assert torch.equal(splits.cuts[:, -1].long(), (X.amin(0) < X).sum(0))
    cuts = splits.cuts.long()
    assert (values.gather(1, (cuts - 1).clamp(0)) > values.gather(1, cuts))[cuts > 0].all()
    assert (cuts[-1].diff() - 1200 / 7).abs().max() < 2


def test_fast_settings_come_within_a_point_of_the_exact_search():
    X, y, weights = histograms(0, rows=2400, features=200, problems=32)

    def accuracy(**settings):
        models = boost(X[:400], y[:400], weights[:400], 40, **settings)
        return (torch.stack([m(X[400:]) > 0 for m in models], 1) == y[400:]).float().mean()

    assert accuracy(**FAST) > accuracy() - 0.01 > 0.75


def test_feature_fraction_is_seeded_and_spreads_the_choice():
    X = torch.arange(20.0)[:, None].expand(-1, 50)
    y, weights = X[:, :2] > 9, torch.ones(20, 2)
    first, second = boost(X, y, weights, 20, feature_fraction=0.1)
    assert len(first.feature.unique()) > 5
    assert not torch.equal(first.feature, second.feature)
    assert torch.equal(first.feature, boost(X, y, weights, 20, feature_fraction=0.1)[0].feature)


def test_separable_adjacent_floats_stay_stable():
    low = torch.tensor(1.0).nextafter(torch.tensor(2.0))
    X = torch.stack([low, low.nextafter(torch.tensor(2.0))])[:, None]
    (stumps,) = boost(X, low < X, torch.ones(2, 1), 800)
    assert stumps(X).tolist() == [-800, 800]


@pytest.mark.parametrize("settings", [{}, {"max_bins": 2, "shortlist": 1}])
def test_without_a_useful_split_the_margin_is_constant(settings):
    y = torch.tensor([[True, True], [True, True], [True, True], [False, True]])
    prior, one_class = boost(torch.zeros(4, 3), y, torch.ones(4, 2), 20, **settings)
    new = torch.tensor([[-1.0] * 3, [1.0] * 3])
    np.testing.assert_allclose(prior(new), np.log(3) / 2, rtol=1e-5)
    assert one_class(new).tolist() == [20, 20]


def test_more_rows_than_int16_counts():
    X = torch.arange(40_000.0)[:, None].expand(-1, 2)
    (stumps,) = boost(X, X[:, :1] > 99, torch.ones(40_000, 1), 1, max_bins=16)
    assert stumps.threshold.item() == 99.5


def test_bad_input_is_named():
    X, y, weights = histograms(0)
    for arguments, message in [
        ((X, y[1:], weights), r"y must have shape \(N=80, K\)"),
        ((X.log(), y, weights), "X holds NaN"),
        ((X, y, -weights), "negative"),
        ((X, y, weights * torch.arange(3)), "zero in every row"),
        ((X, y, weights, 0), "rounds"),
    ]:
        with pytest.raises(ValueError, match=message):
            boost(*arguments)
    with pytest.raises(ValueError, match="above must have shape"):
        Stumps(torch.arange(2), torch.ones(2), torch.ones(2), torch.ones(3))
