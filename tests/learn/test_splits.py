"""The fused kernels of the search for stumps, against their definitions in torch."""

import pytest
import torch

from aupt.learn import splits, splits_cpu


def awkward(rows, features=23):
    """Counts with ties, beside constant, negative, tiny and huge values and both zeros."""
    generator = torch.Generator().manual_seed(rows)
    X = torch.poisson(torch.logspace(-2, 2, features).expand(rows, -1), generator=generator)
    X[:, -4:] = torch.randn(rows, 4, generator=generator) * torch.tensor([1, 1e-40, 1e30, 0])
    X[:, 5], X[:, 15] = 7, -X[:, 15]
    return X, generator


def sort_with(module, X, bins, dtype):
    order, cuts = (torch.empty(X.shape[1], width, dtype=dtype) for width in (len(X), bins))
    module.sort_features(X, order, cuts)
    return order, cuts


@pytest.mark.parametrize(("rows", "bins"), [(1, 1), (2, 2), (3, 2), (101, 101), (101, 7)])
@pytest.mark.parametrize("dtype", [torch.int16, torch.int32])
def test_sorting(rows, bins, dtype):
    X, _ = awkward(rows)
    found, expected = (sort_with(module, X, bins, dtype) for module in (splits_cpu, splits))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("rows", "bins"), [(1, 1), (3, 2), (101, 101), (101, 7)])
@pytest.mark.parametrize("problems", [1, 3, 8, 19])
@pytest.mark.parametrize("shortlist", [False, True])
def test_gains(rows, bins, problems, shortlist, monkeypatch):
    monkeypatch.setattr(splits_cpu, "_ROWS_PER_JOB", 500)
    monkeypatch.setattr(splits, "_SCORE_CHUNK", 500)
    X, generator = awkward(rows)
    weight = torch.randn(problems, rows, generator=generator).softmax(1)
    sign = torch.randn(problems, rows, generator=generator).sign()
    table = torch.stack([weight, weight * (sign - (weight * sign).sum(1, keepdim=True))], 2)
    features = torch.randint(23, (problems, 5), generator=generator) if shortlist else None
    given = (*sort_with(splits, X, bins, torch.int16), table, features, 1e-7)
    found, expected = splits_cpu.split_gains(*given), splits.split_gains(*given)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-7)
