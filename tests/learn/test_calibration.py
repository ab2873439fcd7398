import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from aupt.learn.calibration import Logistic, fit_logistic, fit_residual


def scores(classes, rows=400):
    generator = torch.Generator().manual_seed(classes)
    y = torch.randint(classes, (rows,), generator=generator)
    X = torch.randn(classes, 5, generator=generator)[y] + torch.randn(rows, 5, generator=generator)
    return X.double() * torch.logspace(-3, 3, 5) + 7, y, torch.rand(rows, generator=generator)


@pytest.mark.parametrize(("classes", "rows"), [(2, 400), (4, 400), (3, 9000)])
def test_matches_scikit_learn(classes, rows):
    X, y, weights = scores(classes, rows)
    w = (weights / weights.mean()).numpy()
    standard = StandardScaler().fit_transform(X, sample_weight=w)
    # For two classes it penalises one vector, the difference of our two.
    peer = LogisticRegression(C=2 if classes == 2 else 1, tol=1e-10, max_iter=1000)
    expected = peer.fit(standard, y, sample_weight=w).predict_proba(standard)
    np.testing.assert_allclose(fit_logistic(X, y, classes, weights)(X).exp(), expected, atol=5e-4)


def test_separable_rows_a_constant_column_and_an_absent_class():
    x = torch.linspace(-50, 50, 1000)
    X, y = torch.stack([x, torch.full_like(x, 0.1)], 1), 2 * (x > 0)
    log_p = fit_logistic(X, y, classes=3)(X)
    assert log_p.dtype == torch.float32
    assert log_p.isfinite().all()
    assert torch.equal(log_p.argmax(1), y)
    assert log_p[:, 1].exp().max() < 1e-3


def test_a_single_class_is_all_but_certain():
    X = scores(2)[0]
    assert fit_logistic(X, torch.ones(len(X), dtype=torch.int64), 2)(X)[:, 1].exp().min() > 0.999


def test_rows_without_weight_are_ignored():
    X, y, weights = scores(3)
    X[:50], y[:50], weights[:50] = torch.nan, -1, 0
    expected = fit_logistic(X[50:], y[50:], 3, 1000 * weights[50:])
    torch.testing.assert_close(fit_logistic(X, y, 3, weights)(X[50:]), expected(X[50:]))


def test_bad_input_is_named():
    X, y, _ = scores(3)
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit_logistic(X, y, classes=2)
    with pytest.raises(ValueError, match="X holds NaN"):
        fit_logistic(X / 0, y, classes=3)
    with pytest.raises(ValueError, match=r"bias must have shape \(C=3\)"):
        Logistic(torch.zeros(3, 2), torch.zeros(2))


def test_a_residual_has_the_highest_posterior():
    X, y, weights = scores(2)
    X = (X - X.mean(0)) / X.std(0)
    log_odds, deviations = X[:, 0] ** 2 - 1, torch.linspace(0.1, 2, 6).double()

    def cost(theta):
        z = log_odds.numpy() + X.numpy() @ theta[:-1] + theta[-1]
        fit = weights.numpy() @ np.logaddexp(0, np.where(y, -z, z))
        return fit + ((theta / deviations.numpy()) ** 2).sum() / 2

    found = fit_residual(X, y > 0, log_odds, weights, deviations)
    np.testing.assert_allclose(found, minimize(cost, np.zeros(6)).x, atol=1e-4)
