"""The learners beside their peers, on seeded synthetic data, on the CPU and with the same threads.

`python -m benchmarks.learning` shows what each of GentleBoost's settings does to its accuracy.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.svm import SVC
from torch import Tensor

from aupt.learn import GentleBoost
from aupt.learn.boosting import boost
from aupt.learn.svm import Kernel, fit_machines
from aupt.learn.viterbi import Viterbi
from benchmarks.table import Row, check_agreement
from benchmarks.timing import race

ROWS, TEST_ROWS, FEATURES, ROUNDS = 1150, 2000, 76_800, 100
BINS, SHRINKAGE = 16, 0.3
FAST: dict[str, Any] = {"max_bins": BINS, "shortlist": 128, "refresh": 20}
SCORE_GAP = 5e-3  # `SVC` stops at its default tolerance, 1e-3.


def histograms(rows: int, features: int, problems: int, telling: float) -> tuple[Tensor, Tensor]:
    """Sparse counts driven by hidden causes, and noisy labels of the first `problems` causes.

    Each of those shows in the share `telling` of the features; 24 others show in a fifth each.
    """
    generator = torch.Generator().manual_seed(0)
    causes = torch.randn(rows, problems + 24, generator=generator)
    shares = torch.tensor([telling] * problems + [0.2] * 24)[:, None]
    effects = 0.35 * torch.randn(len(shares), features, generator=generator)
    effects *= torch.rand(effects.shape, generator=generator) < shares
    base = 1 + 1.8 * torch.randn(features, generator=generator)
    X = torch.addmm(base, causes, effects).exp_()
    for part in X.split(100):
        part.copy_(torch.poisson(part, generator=generator) / 4400)
    return X, causes[:, :problems] + 0.3 * torch.randn(rows, problems, generator=generator) > 0.5


def timed(
    runners: Mapping[str, Callable[[], Any]], repeats: int
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each runner's best time, and what it returned."""
    results = {}

    def run(name: str) -> None:
        results[name] = runners[name]()

    return race({name: partial(run, name) for name in runners}, repeats), results


def fit_aupt(X: Tensor, y: Tensor, **settings: Any) -> list[Callable[[Tensor], Any]]:
    return list(boost(X, y, torch.ones(y.shape), ROUNDS, **settings))


def fit_lightgbm(X: Tensor, y: Tensor, eta: float = SHRINKAGE) -> list[Callable[[Tensor], Any]]:
    import lightgbm

    settings = {"objective": "binary", "num_leaves": 2, "max_bin": BINS, "eta": eta}
    settings |= {"force_col_wise": True, "num_threads": torch.get_num_threads(), "verbose": -1}
    data = lightgbm.Dataset(X.numpy(), params=settings).construct()
    models = [lightgbm.train(settings, data.set_label(label.numpy()), ROUNDS) for label in y.T]
    return [partial(lambda m, rows: m.predict(rows.numpy(), raw_score=True), m) for m in models]


def fit_xgboost(X: Tensor, y: Tensor) -> list[Callable[[Tensor], Any]]:
    import xgboost

    threads = torch.get_num_threads()
    settings = {"objective": "binary:logitraw", "max_depth": 1, "max_bin": BINS, "eta": SHRINKAGE}
    data, models = xgboost.QuantileDMatrix(X.numpy(), max_bin=BINS, nthread=threads), []
    for label in y.T:
        data.set_label(label.numpy())
        models.append(xgboost.train(settings | {"nthread": threads}, data, ROUNDS))
    return [partial(lambda m, rows: m.inplace_predict(rows.numpy()), m) for m in models]


def compare_fits(
    X: Tensor, y: Tensor, fits: Mapping[str, Callable[..., Any]]
) -> tuple[dict[str, float], dict[str, float]]:
    """The times of whole fits on the first rows, and their accuracies on the last."""
    training = X[:-TEST_ROWS], y[:-TEST_ROWS]
    seconds, models = timed({name: partial(fit, *training) for name, fit in fits.items()}, 1)
    accuracy = {}
    for name in fits:
        margins = np.stack([model(X[-TEST_ROWS:]) for model in models[name]], 1)
        accuracy[name] = ((margins > 0) == y[-TEST_ROWS:].numpy()).mean()
    return seconds, accuracy


def against_boosters(problems: int, target: str, **peers: Callable[..., Any]) -> Iterator[Row]:
    """All with the same bins and learning rate. The peers bin once for all problems."""
    X, y = histograms(ROWS + TEST_ROWS, FEATURES, 32, telling=0.01)
    work = f"GentleBoost, {problems} x {ROWS:,} x {FEATURES:,}, {ROUNDS} rounds, {BINS} bins"
    ours: dict[str, Callable[..., Any]] = {
        work: partial(fit_aupt, max_bins=BINS, shrinkage=SHRINKAGE),
        "The same with a shortlist": partial(fit_aupt, **FAST, shrinkage=SHRINKAGE),
    }
    seconds, accuracy = compare_fits(X, y[:, :problems], ours | peers)
    peer = min(peers, key=seconds.__getitem__)
    for name in ours:
        what = f"{name}, test accuracy {accuracy[name]:.3f}, below {peer}'s by"
        check_agreement(what, accuracy[peer] - accuracy[name], 0.02)
    for name in sorted(peers, key=seconds.__getitem__):
        yield Row(work, seconds[work], f"{name}, depth 1", seconds[name], target * (name == peer))
    for name in list(ours)[1:]:
        yield Row(name, seconds[name], f"{peer}, depth 1", seconds[peer])


def boosting_rows(_: Namespace) -> Iterator[Row]:
    return against_boosters(1, "2x", XGBoost=fit_xgboost, LightGBM=fit_lightgbm)


def exact_boosting_rows(_: Namespace) -> Iterator[Row]:
    """Both without shrinkage. LightGBM keeps its 16 bins, while aupt tries every threshold."""
    X, y = histograms(ROWS + TEST_ROWS, FEATURES, 32, telling=0.01)
    fits: dict[str, Callable[..., Any]] = {
        "aupt": lambda X, y: GentleBoost().fit(X.numpy(), y[:, 0].numpy()).models_,
        "LightGBM": partial(fit_lightgbm, eta=1.0),
    }
    fits["aupt"](X[:100, :10], y[:100])  # Compiles the kernels.
    seconds, accuracy = compare_fits(X, y[:, :1], fits)
    work = f"`GentleBoost()` with its defaults, {ROWS:,} x {FEATURES:,}"
    what = f"{work}, test accuracy {accuracy['aupt']:.3f}, below LightGBM's by"
    check_agreement(what, accuracy["LightGBM"] - accuracy["aupt"], 0.02)
    yield Row(work, seconds["aupt"], "LightGBM, depth 1", seconds["LightGBM"], "2x")


def batched_boosting_rows(_: Namespace) -> Iterator[Row]:
    """Without LightGBM, the slower peer on one problem. XGBoost takes up to half an hour."""
    return against_boosters(32, "10x", XGBoost=fit_xgboost)


def intersection(A: NDArray, B: NDArray) -> NDArray:
    return (A.sum(1)[:, None] + B.sum(1) - manhattan_distances(A, B)) / 2


def svm_rows(_: Namespace) -> Iterator[Row]:
    """The kernel matrix counts on both sides, and the peer's jobs share the threads."""
    X, y = histograms(100_000, 200, 1, telling=0.5)
    X, y = (X / X[:ROWS].amax(0).clamp(min=1e-9)).clamp(max=1), y[:ROWS, 0]
    rows, labels = X.double().numpy(), y.numpy()
    folds = torch.arange(ROWS) % 10 != torch.arange(10)[:, None]
    costs = torch.logspace(-3, 3, 7)
    grid = (folds[:, None] * costs[:, None]).flatten(0, 1)

    def fit_fold(gram: NDArray, fold: NDArray) -> list[SVC]:
        own = gram[np.ix_(fold, fold)]
        return [SVC(C=C, kernel="precomputed").fit(own, labels[fold]) for C in costs.tolist()]

    def fit_peer() -> list[SVC]:
        gram = intersection(rows[:ROWS], rows[:ROWS])
        return [m for fold in pool.map(partial(fit_fold, gram), folds.numpy()) for m in fold]

    def predict_peer(model: SVC, training: NDArray, new: NDArray) -> NDArray:
        parts = np.array_split(new, max(len(new) // 1000, 1))
        scores = pool.map(lambda part: model.decision_function(intersection(part, training)), parts)
        return np.concatenate(list(scores))

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        fit = partial(fit_machines, X[:ROWS], y.expand(len(grid), -1), grid, Kernel())
        seconds, models = timed({"aupt": fit, "SVC": fit_peer}, 3)
        gram = intersection(rows[:ROWS], rows[:ROWS])
        gap = max(
            np.abs(ours(X[:ROWS]).numpy() - theirs.decision_function(gram[:, used])).max()
            for ours, theirs, used in zip(*models.values(), (grid > 0).numpy(), strict=True)
        )
        work = f"SVM grid of 10 folds x 7 values of C, {ROWS:,} x 200"
        check_agreement(f"{work}, largest gap in scores", gap, SCORE_GAP)
        yield Row(work, seconds["aupt"], "`SVC`, precomputed kernel", seconds["SVC"], "2x")

        ours, theirs, training = models["aupt"][3], models["SVC"][3], rows[:ROWS][folds[0]]
        runners = {"aupt": partial(ours, X), "SVC": partial(predict_peer, theirs, training, rows)}
        seconds, scores = timed(runners, 1)
        gap = np.abs(scores["aupt"].numpy() - scores["SVC"]).max()
        work = f"Intersection SVM on {len(X):,} rows"
        check_agreement(f"{work}, largest gap in scores", gap, SCORE_GAP)
        yield Row(work, seconds["aupt"], "kernel matrix and `SVC`", seconds["SVC"], "20x")


def viterbi_rows(_: Namespace) -> Iterator[Row]:
    """hmmlearn decodes the chains one after another, as it cannot use threads."""
    from hmmlearn.base import BaseHMM

    class Given(BaseHMM):
        def _compute_log_likelihood(self, X: NDArray) -> NDArray:
            return X

    def decode_peer(transitions: Tensor, emissions: Tensor) -> list[NDArray]:
        paths = []
        for transition, emission in zip(transitions, emissions, strict=True):
            model = Given(n_components=4)
            model.startprob_, model.transmat_ = start.exp().numpy(), transition.exp().numpy()
            paths.append(model.predict(emission.numpy()))
        return paths

    generator = torch.Generator().manual_seed(0)
    start = torch.zeros(4).double().log_softmax(0)
    for chains, target in (1, "0.2x"), (16, "1x"):
        noise = torch.rand(chains, 4, 4, generator=generator).double()
        transitions = (noise + 5 * torch.eye(4)).log_softmax(2)
        emissions = torch.randn(chains, 1_000_000, 4, generator=generator).double()
        ours = partial(Viterbi(start, transitions), emissions)
        theirs = partial(decode_peer, transitions, emissions)
        seconds, paths = timed({"aupt": ours, "hmmlearn": theirs}, 3)
        differ = (paths["aupt"].numpy() != np.stack(paths["hmmlearn"])).sum()
        work = f"Viterbi, {chains} x 1,000,000 frames, four states"
        check_agreement(f"{work}, states that differ", differ, 0)
        yield Row(work, seconds["aupt"], "hmmlearn", seconds["hmmlearn"], target)


def main() -> None:
    """On data small enough for the exact search."""
    choices: list[dict[str, Any]] = [
        {},
        {"max_bins": BINS},
        FAST,
        {"shrinkage": SHRINKAGE},
        FAST | {"shrinkage": SHRINKAGE},
        FAST | {"shrinkage": SHRINKAGE, "feature_fraction": 0.25},
    ]
    fits = {str(choice or "exact"): partial(fit_aupt, **choice) for choice in choices}
    seconds, accuracy = compare_fits(*histograms(ROWS + TEST_ROWS, 8000, 16, telling=0.025), fits)
    for name in fits:
        print(f"{seconds[name]:8.1f} s   test accuracy {accuracy[name]:.3f}   {name}")


if __name__ == "__main__":
    main()
