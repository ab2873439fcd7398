import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from sklearn.linear_model import Ridge

from aupt.learn.interval import fit_interval_regression


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(3, 1, (80, 6)) * rng.uniform(0.01, 100, 6)
    y = (X / X.std(0)) @ rng.normal(size=(6, 2)) + rng.normal(size=(80, 2))
    return X, y, rng.random((80, 2)) * (rng.random((80, 2)) < 0.8)


def predicted(X, low, high, weights, penalty):
    tensors = map(torch.from_numpy, (X, low, high, weights))
    coefficients, intercepts = fit_interval_regression(*tensors, penalty=penalty)
    return X @ coefficients.numpy() + intercepts.numpy()


def test_exact_targets_give_ridge_regression(problem):
    X, y, weights = problem
    standard = X / X.std(0)
    for got, own, w in zip(predicted(X, y, y, weights, 0.3).T, y.T, weights.T, strict=True):
        expected = Ridge(0.3).fit(standard, own, w / w.sum()).predict(standard)
        assert got == pytest.approx(expected, abs=1e-2)


def test_it_finds_the_minimum_with_open_intervals_and_a_penalty_for_each_column(problem):
    X, y, weights = problem
    y, w, penalty = y[:, :1], weights[:, :1], np.geomspace(0.02, 1, 6)
    low, high = np.where(y > np.median(y), y - 0.5, -np.inf), y + 0.5
    design = np.c_[(X - X.mean(0)) / X.std(0), np.ones(80)]

    def loss(theta):
        values = design @ theta[:, None]
        return np.average((values - values.clip(low, high)) ** 2, weights=w) + penalty @ (
            theta[:-1] ** 2
        )

    expected = design @ minimize(loss, np.zeros(7), tol=1e-10).x
    got = predicted(X, low, high, w, torch.from_numpy(penalty))
    assert got[:, 0] == pytest.approx(expected, abs=1e-2)


def test_a_constant_column_changes_nothing(problem):
    X, y, weights = problem
    padded = np.c_[X, np.zeros(80), np.full(80, 0.1)]
    assert predicted(padded, y, y, weights, 1) == pytest.approx(predicted(X, y, y, weights, 1))
