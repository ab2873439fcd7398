import dataclasses

import numpy as np
import pytest
import torch
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC

from aupt.learn import kernel_matrix, solver
from aupt.learn.svm import IntersectionMachine, Kernel, fit_machines

pytestmark = pytest.mark.filterwarnings("error")
KERNELS = [Kernel(), Kernel("linear"), Kernel("poly", 0.3, 3, 1.0), Kernel("rbf", 0.7)]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)


def problem(seed, rows=150, features=8):
    """Overlapping classes, with ties, a constant column and repeated rows; and rows to test on."""
    generator = torch.Generator().manual_seed(seed)
    X = torch.rand(rows, features, generator=generator)
    X[:, 1], X[:, 2], X[:10] = (4 * X[:, 1]).floor() / 4, 0.5, X[10:20]
    y = X[:, 0] + X[:, 1] ** 2 + 0.15 * torch.randn(rows, generator=generator) > 0.9
    return X, y, torch.cat([X, 1.4 * torch.rand(60, features, generator=generator) - 0.2])


def intersection(A, B):
    return np.minimum(A[:, None], B).sum(2)


def solve(X, y, cost, kernel, tolerance):
    return solver.solve_dual([kernel_matrix.KernelMatrix(X, kernel, len(y))], y, cost, tolerance)


def libsvm(X, y, cost, kernel, new):
    name = intersection if kernel.name == "intersection" else kernel.name
    peer = SVC(kernel=name, gamma=kernel.gamma, degree=kernel.degree, coef0=kernel.coef0, tol=1e-7)
    X, y, cost = (t[cost > 0].double().numpy() for t in (X, y, cost))
    return peer.fit(X, y, sample_weight=cost).decision_function(new.double().numpy())


def assert_like_libsvm(X, y, cost, kernel, new):
    machines = fit_machines(X, y, cost, kernel)
    for machine, *own in zip(machines, X.expand(len(y), -1, -1), y, cost, strict=True):
        np.testing.assert_allclose(machine(new), libsvm(*own, kernel, new), atol=1e-3, rtol=0)


@every_kernel
def test_a_grid_of_folds_and_costs_matches_scikit_learn(kernel):
    X, y, new = problem(0)
    folds = torch.arange(len(X)) % 3 != torch.arange(3)[:, None]
    cost = (torch.logspace(-3, 1, 5)[:, None, None] * folds * (1 + 0.7 * y)).flatten(0, 1)
    assert_like_libsvm(X, y.expand(15, -1), cost, kernel, new)


@every_kernel
def test_problems_with_features_of_their_own(kernel):
    (X, y, new), (other, other_y, _) = problem(1), problem(2)
    X, y = torch.stack([X, other - 0.5, X]), torch.stack([y, other_y, ~y])
    assert_like_libsvm(X, y, torch.ones(y.shape), kernel, new)


@pytest.mark.parametrize("most_rows", [0, 150])
def test_problems_of_any_width_and_kernel_are_solved_as_one_stack(most_rows, monkeypatch):
    monkeypatch.setattr(kernel_matrix, "MAX_ROWS", most_rows)
    stacks = []
    monkeypatch.setattr(
        "aupt.learn.svm.solve_dual",
        lambda *given: stacks.append(len(given[0])) or solver.solve_dual(*given),
    )
    X, y, new = zip(*(problem(seed, features=4 + seed) for seed in range(5)), strict=True)
    kernels, cost = [*KERNELS, Kernel()], torch.tensor([0.01, 30, 1, 3, 1])[:, None].repeat(1, 150)
    cost[4, :50] = 0
    machines = fit_machines(X, torch.stack(y), cost, kernels)
    assert sorted(stacks) == [1, 4]
    for machine, *own, rows in zip(machines, X, y, cost, kernels, new, strict=True):
        np.testing.assert_allclose(machine(rows), libsvm(*own, rows), atol=1e-3, rtol=0)


@every_kernel
def test_working_sets_reach_the_same_machine(kernel, monkeypatch):
    monkeypatch.setattr(kernel_matrix, "MAX_ROWS", 0)
    monkeypatch.setattr(solver, "_VIOLATORS", 15)
    X, y, new = problem(3, rows=300)
    rare = torch.arange(300) == 25
    cost = 3.0 * (torch.arange(300) % 7 != torch.arange(2)[:, None])
    assert_like_libsvm(X - 0.2, torch.stack([y, rare]), cost, kernel, new)


def test_a_large_problem_never_holds_its_kernel_matrix(monkeypatch):
    sizes, gram = [], Kernel.gram
    monkeypatch.setattr(Kernel, "gram", lambda self, X: sizes.append(len(X)) or gram(self, X))
    X, y, new = problem(8, rows=3000, features=4)
    assert_like_libsvm(X, y[None], torch.full((1, 3000), 0.1), Kernel(), new[-60:])
    assert max(sizes) < 500


@every_kernel
def test_a_nearly_hard_margin_closes_the_duality_gap(kernel):
    """LIBSVM is no reference here: its kernel values are float32, which C = 1000 magnifies."""
    X, y, _ = problem(9)
    K, sign = kernel(X, X), 2.0 * y[None].double() - 1
    lower, upper = (1000 * sign).clamp(max=0), (1000 * sign).clamp(min=0)
    beta, bias = solve(X, y[None], torch.full((1, 150), 1000.0), kernel, 1e-8)
    assert torch.allclose(beta, beta.clamp(lower, upper))
    assert abs(beta.sum()) < 1e-6
    norm, hinge = beta @ K @ beta.T, (1 - sign * (beta @ K + bias)).relu().sum()
    assert (norm / 2 + 1000 * hinge).item() == pytest.approx((beta.abs().sum() - norm / 2).item())


@pytest.mark.parametrize("C", [1.0, 1000.0])
def test_unscaled_features_close_the_duality_gap(C):
    """The columns' spreads differ by five orders of magnitude, so one penalty cannot suit all."""
    X, y = map(torch.tensor, load_breast_cancer(return_X_y=True))
    cost = torch.full((1, len(X)), C)
    beta, bias = solve(X, y[None] == 1, cost, Kernel("linear"), 1e-4)
    w = (beta @ X)[0]
    primal = w @ w / 2 + C * (1 - (2 * y - 1) * (X @ w + bias)).relu().sum()
    assert primal.item() == pytest.approx((beta.abs().sum() - w @ w / 2).item(), rel=1e-3)


@pytest.mark.parametrize("C", [1e-6, 1e-3])
def test_a_tiny_cost_with_unequal_classes(C):
    X, y, new = problem(10)
    assert_like_libsvm(X[:, :1], y[None], torch.full((1, 150), C), Kernel("linear"), new[:, :1])


def test_a_tiny_cost_with_labels_that_the_kernel_cannot_see():
    """Most rows lie within the tolerance of the margin, so small errors in them add up."""
    X = torch.rand(400, 2, generator=torch.Generator().manual_seed(12)).double()
    y, X = X[:, 0] > 0.5, X * torch.tensor([0.01, 1000])
    kernel = Kernel("rbf", 1 / float(2 * X.var()))
    assert_like_libsvm(X, y[None], torch.full((1, 400), 1e-3), kernel, X)


def test_giving_up_is_announced(monkeypatch):
    monkeypatch.setattr(solver, "_DOUBLINGS", -1)
    X, y, _ = problem(0)
    with pytest.warns(UserWarning, match="did not converge"):
        fit_machines(X, y[None], torch.ones(1, 150), Kernel())


@pytest.mark.parametrize("features", [1, 70, 5000])
def test_the_intersection_kernel_in_pieces(features):
    X = torch.rand(70, features, generator=torch.Generator().manual_seed(0)).double()
    X[0] = 0
    expected = (X.sum(1, keepdim=True) + X.sum(1) - torch.cdist(X, X, p=1)) / 2
    torch.testing.assert_close(Kernel().gram(X), expected)
    torch.testing.assert_close(Kernel()(X[:9], X), expected[:9])


def test_the_bias_without_a_free_support_vector():
    X, _, new = problem(4)
    y = X[:, 0].argsort().argsort() < 75
    assert_like_libsvm(X, y[None], torch.full((1, 150), 1e-3), Kernel(), new)


def test_the_piecewise_linear_form_is_exact():
    X, y, new = problem(5)
    X, new = X.double(), new.double()
    cost = torch.ones(1, 150).double()
    beta, bias = solve(X, y[None], cost, Kernel(), 1e-4)
    (machine,) = fit_machines(X, y[None], cost, Kernel())
    expected = intersection(new.numpy(), X.numpy()) @ beta[0].numpy() + bias.item()
    np.testing.assert_allclose(machine(new), expected, atol=1e-9)
    assert machine.sizes[1:3].tolist() == [4, 1]


def test_a_thinned_machine_is_smaller_and_nearly_the_same():
    X, y, new = problem(5)
    (machine,) = fit_machines(X, y[None], torch.ones(1, 150), Kernel())
    thinned = machine.thinned(32)
    assert thinned.sizes.tolist() == machine.sizes.clamp(max=32).tolist() != machine.sizes.tolist()
    assert (thinned(new) - machine(new)).abs().mean() < 0.1 * machine(new).std()
    assert torch.equal(machine.thinned(1000)(new), machine(new))


@every_kernel
@pytest.mark.parametrize("most_rows", [0, 150])
def test_one_class_gives_a_constant(kernel, most_rows, monkeypatch):
    monkeypatch.setattr(kernel_matrix, "MAX_ROWS", most_rows)
    X, y, new = problem(6)
    positive, negative = fit_machines(X, y.expand(2, -1), torch.stack([y, ~y]), kernel)
    assert positive(new).unique().tolist() == [1]
    assert negative(new).unique().tolist() == [-1]
    assert positive(new[:0]).shape == (0,)


@every_kernel
def test_autocast_changes_nothing(kernel):
    X, y, new = problem(7)
    expected = fit_machines(X, y[None], torch.ones(1, 150), kernel)[0](new)
    with torch.autocast("cpu"):
        assert torch.equal(fit_machines(X, y[None], torch.ones(1, 150), kernel)[0](new), expected)


def test_bad_input_is_named():
    X, y, _ = problem(0)
    with pytest.raises(ValueError, match="one of intersection, linear"):
        Kernel("sigmoid")
    with pytest.raises(ValueError, match="cost must not be zero"):
        fit_machines(X, y[None], torch.zeros(1, 150), Kernel())
    (machine,) = fit_machines(X, y[None], torch.ones(1, 150), Kernel())
    assert isinstance(machine, IntersectionMachine)
    with pytest.raises(ValueError, match=r"X must have shape \(N, F=8\)"):
        machine(X[:, :1])
    with pytest.raises(ValueError, match="add up"):
        dataclasses.replace(machine, sizes=machine.sizes + 1)
