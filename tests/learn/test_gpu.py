"""Every learner gives on a GPU what it gives on the CPU, and leaves its result there."""

import numpy as np
import pytest
import torch

from aupt.learn import GentleBoost, IntersectionSVC, KernelSVC, Viterbi, kernel_matrix
from aupt.learn.boosting import boost
from aupt.learn.calibration import fit_logistic, fit_residual
from aupt.learn.embedding import fit_embedding
from aupt.learn.intensity import fit_intensity
from aupt.learn.interval import fit_interval_regression
from aupt.learn.svm import Kernel, fit_machines
from tests.gpus import every_gpu, using

pytestmark = every_gpu
generator = torch.Generator().manual_seed(0)
X = torch.rand(90, 20, generator=generator)
X[:, 10:] = (4 * X[:, 10:]).floor() / 4
Y = X[:, :3] + X[:, 10:13] + 0.2 * torch.randn(90, 3, generator=generator) > 0.9
WEIGHTS = torch.rand(90, 3, generator=generator).sub(0.2).relu()


def assert_like_the_cpu(gpu, compute, tolerance=1e-4):
    expected = compute(X, Y, WEIGHTS)
    with using(gpu) as device:
        found = compute(X.to(device), Y.to(device), WEIGHTS.to(device))
        assert found.device == device
        found = found.cpu()
    torch.testing.assert_close(found, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "settings", [{}, {"max_bins": 8, "shortlist": 10, "refresh": 3, "feature_fraction": 0.5}]
)
def test_boosting(gpu, settings):
    def compute(X, y, weights):
        return torch.stack([stumps(X) for stumps in boost(X, y, weights, 8, **settings)])

    assert_like_the_cpu(gpu, compute)


@pytest.mark.parametrize("most_rows", [0, 90])
def test_svms_that_share_a_matrix_or_are_stacked(gpu, most_rows, monkeypatch):
    monkeypatch.setattr(kernel_matrix, "MAX_ROWS", most_rows)

    def compute(X, y, weights):
        inputs = [X, X, X[:, :12], X[:, :13], X[:, :14]]
        kernels = [Kernel(), Kernel(), Kernel("rbf"), Kernel("poly", 0.3), Kernel("linear")]
        cost = torch.cat([weights.T[:2], weights.new_ones(3, 90)])
        machines = fit_machines(inputs, torch.cat([y.T[:2], y.T]), cost, kernels)
        machines[0] = machines[0].thinned(1000)
        return torch.stack([machine(own) for machine, own in zip(machines, inputs, strict=True)])

    assert_like_the_cpu(gpu, compute, 1e-3)


def test_logistic_regression(gpu):
    assert_like_the_cpu(gpu, lambda X, y, w: fit_logistic(X, y.sum(1), 4, w[:, 0])(X))
    assert_like_the_cpu(
        gpu, lambda X, y, w: fit_residual(X, y[:, 0], X[:, 0], w[:, 0], w[:21, 1] + 1)
    )


def test_interval_regression(gpu):
    def compute(X, y, weights):
        slopes, intercepts = fit_interval_regression(
            X, y.float() - 0.1 * X[:, :3], 1.0 * y, weights, penalty=1
        )
        return X @ slopes + intercepts

    assert_like_the_cpu(gpu, compute, 1e-3)


def test_embedding(gpu):
    assert_like_the_cpu(gpu, lambda X, *_: fit_embedding(X[:, :2] * X[:, :1])(X[:, :2]).abs(), 1e-3)


@pytest.mark.parametrize("classifier", ["svm", "gaussian"])
def test_intensity(gpu, classifier):
    def compute(X, *_):
        shapes = X[:, :1] + 0.05 * X[:, 1:10]
        model = fit_intensity(shapes, (3 * X[:, 0]).long(), 3, classifier=classifier)
        value, scores = model(shapes)
        return torch.cat([value, model.movement(shapes), scores.softmax(1).flatten()])

    assert_like_the_cpu(gpu, compute, 1e-2)


def test_viterbi(gpu):
    assert_like_the_cpu(gpu, lambda X, *_: Viterbi(X[0, :4], X[:4, :4])(X[:, :4]))


@pytest.mark.parametrize(
    "estimator", [GentleBoost(5), IntersectionSVC(class_weight="balanced"), KernelSVC()], ids=repr
)
def test_an_estimator_keeps_its_features_on_the_device(gpu, estimator, monkeypatch):
    expected = estimator.fit(X.numpy(), Y.numpy(), WEIGHTS.numpy()).decision_function(X.numpy())
    with using(gpu) as device:
        rows, fetched = X.to(device), []
        fetch = type(rows).numpy
        monkeypatch.setattr(
            type(rows), "numpy", lambda own, **how: fetched.append(own.numel()) or fetch(own, **how)
        )
        found = estimator.fit(rows, Y.to(device), WEIGHTS.to(device)).decision_function(rows)
        assert estimator.models_[0](rows).device == device
    assert max(fetched) == Y.numel()
    np.testing.assert_allclose(found, expected, atol=1e-3)
