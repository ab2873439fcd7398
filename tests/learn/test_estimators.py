import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from aupt.learn import GentleBoost, IntersectionSVC, KernelSVC

X, y = load_iris(return_X_y=True)


# The checks compare weighted with repeated rows to 1e-7, which takes a tight tolerance.
@pytest.mark.parametrize(
    "estimator", [GentleBoost(10), IntersectionSVC(tol=1e-10), KernelSVC(tol=1e-10)], ids=repr
)
def test_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 55


@pytest.mark.parametrize(
    ("estimator", "name", "values"),
    [(GentleBoost(), "n_estimators", [1, 10]), (IntersectionSVC(), "C", [0.01, 1])],
)
def test_works_in_a_pipeline_and_a_grid_search(estimator, name, values):
    pipeline = make_pipeline(MinMaxScaler(), estimator)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__{name}": values}, cv=3)
    assert search.fit(X, y).best_score_ > 0.9


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_many_classes_are_one_against_all(kernel):
    unit = MinMaxScaler().fit_transform(X)
    expected = OneVsRestClassifier(SVC(kernel=kernel, tol=1e-7)).fit(unit, y)
    scores = KernelSVC(kernel=kernel).fit(unit, y).decision_function(unit)
    np.testing.assert_allclose(scores, expected.decision_function(unit), atol=1e-3)


def intersection(A, B):
    return np.minimum(A[:, None], B).sum(2)


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 5, "usual": 0.5}, {"rare": 3}])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("ours", "kernel"), [(IntersectionSVC, intersection), (KernelSVC, "rbf")])
def test_class_weight_is_scikit_learns(ours, kernel, weighted, class_weight):
    unit, labels = MinMaxScaler().fit_transform(X), np.where(y == 1, "rare", "usual")
    weights = np.linspace(0.5, 2, len(X)) if weighted else None
    model = ours(C=0.3, class_weight=class_weight)
    peer = SVC(C=0.3, kernel=kernel, class_weight=class_weight, tol=1e-7)
    if weighted and ours is KernelSVC:  # Unlike ours, SVC's gamma="scale" ignores the weights.
        model.gamma = peer.gamma = 2.0
    scores, expected = (m.fit(unit, labels, weights).decision_function(unit) for m in (model, peer))
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_class_weight_with_many_classes_and_with_many_labels():
    unit, peer = MinMaxScaler().fit_transform(X), SVC(kernel=intersection, tol=1e-7)
    scores = IntersectionSVC(class_weight={2: 0.1}).fit(unit, y).decision_function(unit)
    expected = peer.fit(unit, y == 1, np.where(y == 2, 0.1, 1)).decision_function(unit)
    np.testing.assert_allclose(scores[:, 1], expected, atol=1e-3)

    labels = y[:, None] == [1, 2, 3]  # The last never occurs.
    for class_weight in "balanced", {1: 4}:
        model = IntersectionSVC(class_weight=class_weight).fit(unit, labels)
        peer.set_params(class_weight=class_weight).fit(unit, 1 * labels[:, 1])
        scores = model.decision_function(unit)
        np.testing.assert_allclose(scores[:, 1], peer.decision_function(unit), atol=1e-3)
        assert (scores[:, 2] == -1).all()


def test_tensors_and_several_problems_with_their_own_weights():
    rows, labels = torch.tensor(X, requires_grad=True), torch.tensor(y[:, None] == [1, 2])
    weights = torch.rand(labels.shape, generator=torch.Generator().manual_seed(0))
    together = GentleBoost(5).fit(rows, labels, weights).decision_function(rows)
    alone = GentleBoost(5).fit(X, y == 2, weights[:, 1].numpy()).decision_function(X)
    np.testing.assert_array_equal(together[:, 1], alone)


def test_prediction_does_not_import_scikit_learn():
    modules = "aupt.learn.boosting, aupt.learn.calibration, aupt.learn.intensity, aupt.learn.svm"
    code = f"import sys, {modules}; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_gentleboost_selects_the_feature_that_decides():
    X = np.random.default_rng(0).random((60, 8))
    selector = SelectFromModel(GentleBoost(n_estimators=5), threshold=1e-9).fit(X, X[:, 3] > 0.5)
    assert selector.get_support(indices=True).tolist() == [3]
