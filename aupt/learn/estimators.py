"""scikit-learn estimators over `boost` and `fit_machines`.

They take arrays or tensors, compute on the device of the training X and return arrays. A tensor X
stays on its device: only the labels, the weights and the scores pass through the host.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from aupt.learn.boosting import Stumps, boost
from aupt.learn.checks import check_finite, check_shapes
from aupt.learn.svm import Kernel, fit_machines
from aupt.threads import one_thread

Data = ArrayLike | Tensor
ClassWeight = dict[Any, float] | str | None
Models = Sequence[Callable[[Tensor], Tensor]]


class _OneVsRestClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier made of binary problems: one, one per class, or one per column of y."""

    _dtypes: tuple[type, ...] = (np.float64, np.float32)

    @one_thread()
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit the classifier, on the device of X if that is a tensor.

        Args:
            X: Features (N, F), as an array or a tensor.
            y: Labels (N,), or (N, K) of 0 and 1 for K binary problems.
            sample_weight: (N,) or the shape of y. Zero leaves a row out.

        Returns:
            The classifier itself.
        """
        self.device_ = X.device if isinstance(X, Tensor) else torch.device("cpu")
        labels = validate_data(self, y=_to_numpy(y), multi_output=True)
        rows = self._rows(X, reset=True)
        check_consistent_length(rows, labels)
        check_classification_targets(labels)
        weights = np.ones(len(rows)) if sample_weight is None else _to_numpy(sample_weight)
        weights = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
        if weights.shape not in ((len(rows),), labels.shape):
            raise ValueError(f"sample_weight must have the shape (N,) or y's, not {weights.shape}")
        if not weights.any():
            raise ValueError("sample_weight must not be all zero")

        self.multilabel_ = is_multilabel(labels)
        if self.multilabel_:
            self.classes_, targets = np.arange(labels.shape[1]), labels == labels.max(initial=1)
        else:
            self.classes_, index = np.unique(column_or_1d(labels, warn=True), return_inverse=True)
            if len(self.classes_) < 2:
                raise ValueError("y must hold at least two classes, not one class")
            targets = np.eye(len(self.classes_), dtype=bool)[index]
            targets = targets[:, 1:] if len(self.classes_) == 2 else targets
        weights = np.broadcast_to(weights.reshape(len(rows), -1), targets.shape)
        self.models_ = self._fit(rows, self._tensor(targets), self._tensor(weights))
        return self

    @one_thread()
    def decision_function(self, X: Data) -> NDArray:
        """Scores of X (N, F): (N, K), or (N,) for two classes, positive for the second."""
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        scores = torch.stack([model(rows) for model in self.models_], 1)
        return scores.squeeze(1).double().numpy(force=True)

    def predict(self, X: Data) -> NDArray:
        """Labels of X (N, F), in the form of the training y: (N,), or (N, K) of 0 and 1."""
        scores = self.decision_function(X)
        if self.multilabel_:
            return (scores > 0).astype(int)
        return self.classes_[scores.argmax(1) if scores.ndim == 2 else (scores > 0).astype(int)]

    @abstractmethod
    def _fit(self, X: Tensor, y: Tensor, weights: Tensor) -> Models:
        """A model for each column of y and weights (N, K)."""

    def _rows(self, X: Data, reset: bool) -> Tensor:
        """X, checked and on the estimator's device. `reset` records its width for later calls."""
        if not isinstance(X, Tensor):
            return self._tensor(validate_data(self, X, dtype=self._dtypes, reset=reset))
        check_shapes(X=(X, "NF"))
        validate_data(self, X, skip_check_array=True, reset=reset)
        dtypes = [getattr(torch, dtype.__name__) for dtype in self._dtypes]
        rows = X.detach().to(self.device_, X.dtype if X.dtype in dtypes else dtypes[0])
        check_finite(X=rows)
        return rows

    def _tensor(self, array: NDArray) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class GentleBoost(_OneVsRestClassifier):
    """A classifier that sums decision stumps, fitted by GentleBoost.

    `fit` takes features (N, F) on any scale. More than two classes are fitted one against all.
    With the defaults, the search for each stump is exact.

    Args:
        n_estimators: The number of stumps for each binary problem.
        shrinkage: The learning rate, which scales each stump.
        max_bins: Compare features at only this many quantiles. The winner's threshold is still
            searched in full.
        shortlist: Between searches of all features, search only the best so many.
        refresh: Rounds from one search of all features to the next.
        feature_fraction: The share of the features, or of the shortlist, drawn in each round.
        random_state: The seed of those draws.

    Attributes:
        classes_: The labels, in the order of the columns of `decision_function`.
        models_: The `Stumps` of each binary problem.

    Example:
        >>> GentleBoost(n_estimators=5).fit([[0], [1], [2]], ["a", "b", "c"]).predict([[1.1]])
        array(['b'], dtype='<U1')
    """

    _dtypes = (np.float32,)

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        shrinkage: float = 1.0,
        max_bins: int | None = None,
        shortlist: int | None = None,
        refresh: int = 10,
        feature_fraction: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.shrinkage = shrinkage
        self.max_bins = max_bins
        self.shortlist = shortlist
        self.refresh = refresh
        self.feature_fraction = feature_fraction
        self.random_state = random_state

    @property
    def feature_importances_(self) -> NDArray:
        """The share of all stumps that use each feature, so that `SelectFromModel` works."""
        fitted = cast(Sequence[Stumps], self.models_)
        used = torch.cat([stumps.feature for stumps in fitted]).cpu().numpy()
        return np.bincount(used, minlength=self.n_features_in_) / len(used)

    @one_thread()
    def predict_proba(self, X: Data) -> NDArray:
        """Probabilities (N, K) of X (N, F), from margins as half the log-odds: overconfident."""
        odds = 2 * torch.from_numpy(self.decision_function(X))
        if self.multilabel_:
            return odds.clamp(-30, 30).sigmoid().numpy()
        odds = torch.stack([-odds, odds], 1) if odds.ndim == 1 else odds
        return torch.nn.functional.logsigmoid(odds).softmax(1).numpy()

    def _fit(self, X: Tensor, y: Tensor, weights: Tensor) -> Models:
        settings = self.get_params()
        seed = check_random_state(settings.pop("random_state")).randint(2**31 - 1)
        return boost(X, y, weights, settings.pop("n_estimators"), seed=seed, **settings)


class _SVC(_OneVsRestClassifier):
    C: float
    class_weight: ClassWeight
    tol: float

    @abstractmethod
    def _kernel(self, X: Tensor, weights: Tensor) -> Kernel:
        """The kernel for these training rows."""

    def _fit(self, X: Tensor, y: Tensor, weights: Tensor) -> Models:
        if not self.C > 0:
            raise ValueError(f"C must be above 0, not {self.C}")
        kernel = self._kernel(X, weights.sum(1))
        cost = self.C * weights * self._tensor(self._class_weights(y.numpy(force=True)))
        return fit_machines(X, y.T, cost.T, kernel, tolerance=self.tol)

    def _class_weights(self, y: NDArray) -> NDArray:
        """The weight of each row's class: (N, 1) or, if y (N, K) is multilabel, (N, K)."""
        weight = self.class_weight
        if self.multilabel_:
            # A column may lack a class, which a dict that names only the other would not allow.
            weight = {0: 1.0, 1: 1.0} | weight if isinstance(weight, dict) else weight
            return np.stack([compute_sample_weight(weight, column) for column in 1 * y.T], 1)
        labels = self.classes_[y.argmax(1) if y.shape[1] > 1 else 1 * y[:, 0]]
        return compute_sample_weight(weight, labels)[:, None]


class IntersectionSVC(_SVC):
    """A support vector classifier with the histogram intersection kernel, sum(min(a, b)).

    It predicts without support vectors, by one binary search per feature. `fit` takes features
    (N, F), best scaled to about 0..1. More than two classes are fitted one against all.

    Args:
        C: The cost of a row on the wrong side of the margin. Lower values regularise more.
        class_weight: Multiplies C for the rows of each class: a dict by label, or "balanced" for
            weights inversely proportional to the classes' sizes. If y has K columns, it applies
            to the 0 and 1 of each.
        tol: The largest violation of the optimality conditions.

    Attributes:
        classes_: The labels, in the order of the columns of `decision_function`.
        models_: The trained SVM of each binary problem.

    Example:
        >>> IntersectionSVC(C=10).fit([[0], [1], [2]], [0, 1, 0]).predict([[0.9], [1.8]])
        array([1, 0])
    """

    def __init__(
        self, C: float = 1.0, *, class_weight: ClassWeight = None, tol: float = 1e-4
    ) -> None:
        self.C = C
        self.class_weight = class_weight
        self.tol = tol

    def _kernel(self, X: Tensor, weights: Tensor) -> Kernel:
        return Kernel("intersection")


class KernelSVC(_SVC):
    """A support vector classifier with a choice of kernels, like scikit-learn's ``SVC``.

    `fit` takes features (N, F), best scaled to about 0..1. More than two classes are fitted one
    against all, where ``SVC`` fits them in pairs.

    Args:
        C: The cost of a row on the wrong side of the margin. Lower values regularise more.
        kernel: "rbf", "linear", "poly" or "intersection".
        gamma: The scale of "rbf" and "poly". "scale" is 1 / (F times the variance of X).
        degree: The power of "poly".
        coef0: The constant of "poly".
        class_weight: Multiplies C for the rows of each class: a dict by label, or "balanced" for
            weights inversely proportional to the classes' sizes. If y has K columns, it applies
            to the 0 and 1 of each.
        tol: The largest violation of the optimality conditions.

    Attributes:
        classes_: The labels, in the order of the columns of `decision_function`.
        models_: The trained SVM of each binary problem.

    Example:
        >>> KernelSVC(kernel="linear").fit([[0], [2]], ["no", "yes"]).predict([[1.5]]).tolist()
        ['yes']
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: ClassWeight = None,
        tol: float = 1e-4,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.tol = tol

    def _kernel(self, X: Tensor, weights: Tensor) -> Kernel:
        gamma = self.gamma
        if gamma == "scale":
            share, X = weights / weights.sum(), X.double()
            variance = float(share @ (X - share @ X.mean(1)).square().sum(1))
            gamma = 1 / variance if variance > 0 else 1.0
        if isinstance(gamma, str):
            raise ValueError(f"gamma must be a number or 'scale', not {gamma!r}")
        return Kernel(self.kernel, float(gamma), int(self.degree), float(self.coef0))


def _to_numpy(data: Data) -> Any:
    return data.numpy(force=True) if isinstance(data, Tensor) else data
