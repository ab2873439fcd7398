"""The learners and training never run on torch's own threads, and leave its setting as it was."""

import threading

import pytest
import torch
from joblib import Parallel, delayed
from torch.overrides import TorchFunctionMode

import aupt
from aupt.data import ManifestModule
from aupt.learn import GentleBoost, IntersectionSVC, KernelSVC, Viterbi
from aupt.learn.boosting import boost
from aupt.learn.calibration import fit_logistic
from aupt.learn.intensity import fit_intensity
from aupt.learn.interval import fit_interval_regression
from aupt.learn.svm import Kernel, fit_machines
from aupt.threads import _allowed_cores, cores, map_in_threads, one_thread
from tests.corpus import MANIFEST, QUICK

X = torch.rand(300, 500, generator=torch.Generator().manual_seed(0))
Y, ONES, FEW = X[:, :2] > 0.5, torch.ones(300, 2), X[:, :8].clone()
FIRST, ROWS, LEVELS = Y[:, 0], Y.T, (3 * X[:, 0]).long()
LEARNERS = {
    "GentleBoost": lambda: GentleBoost(3).fit(X, Y).predict_proba(X),
    "IntersectionSVC": lambda: IntersectionSVC().fit(X, FIRST).decision_function(X),
    "KernelSVC": lambda: KernelSVC().fit(X, FIRST).decision_function(X),
    "boost": lambda: boost(X, Y, ONES, 3)[0](X),
    "fit_machines": lambda: fit_machines([X, FEW], ROWS, ROWS + 1.0, Kernel())[0](X),
    "logistic": lambda: fit_logistic(FEW, LEVELS, 3)(FEW),
    "interval": lambda: fit_interval_regression(X, -ONES, X[:, :2], ONES, penalty=1.0)[0],
    "intensity": lambda: fit_intensity(FEW, LEVELS, 3)(FEW)[0],
    "Viterbi": lambda: Viterbi(FEW[0], FEW[:8])(X.view(-1, 8)),
}


@pytest.fixture
def three_cores(threads, monkeypatch):
    monkeypatch.setattr("aupt.threads._allowed_cores", lambda: 8)
    threads(3)


class Threaded(TorchFunctionMode):
    """Notes the functions that are called while torch may use several threads."""

    def __init__(self):
        super().__init__()
        self.names = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if torch.get_num_threads() > 1:
            self.names.append(function.__name__)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_holds_torch_to_one_thread_and_ignores_the_cores(name, three_cores, monkeypatch):
    monkeypatch.setattr("aupt.learn.interval._CHUNK", 20_000)
    monkeypatch.setattr("aupt.learn.splits_cpu._ROWS_PER_JOB", 20_000)
    with Threaded() as threaded:
        found = LEARNERS[name]()
    assert len([name for name in threaded.names if name != "_set_grad_enabled"]) < 10
    assert torch.get_num_threads() == 3
    torch.set_num_threads(1)
    torch.testing.assert_close(found, LEARNERS[name](), rtol=0, atol=0)


def test_evaluating_holds_torch_to_one_thread(three_cores):
    overrides = [*QUICK, "folds=2", "aus=[12]", "trainer.accelerator=cpu", "trainer.devices=1"]
    ManifestModule(MANIFEST).prepare_data()
    with Threaded() as threaded:
        aupt.evaluate(MANIFEST, overrides=overrides)
    assert not {"matmul", "addmm", "cat", "sort", "softmax", "where"} & set(threaded.names)
    assert torch.get_num_threads() == 3


def test_the_setting_survives_an_error_and_joblibs_threads(three_cores):
    with pytest.raises(ValueError, match="rounds"):
        boost(X, Y, ONES, rounds=0)
    Parallel(2, prefer="threads")(delayed(LEARNERS["boost"])() for _ in range(4))
    assert torch.get_num_threads() == cores() == 3


def test_work_gets_all_cores_once_and_the_callers_mode(three_cores):
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return item, cores(), torch.get_num_threads(), torch.is_inference_mode_enabled()

    with one_thread(), one_thread(), torch.inference_mode():
        assert map_in_threads(work, range(6)) == [(item, 1, 1, True) for item in range(6)]


def test_a_containers_quota_limits_the_cores(threads, monkeypatch, request):
    quota = "joblib.externals.loky.backend.context._cpu_count_cgroup"
    monkeypatch.setattr(quota, lambda *_: 1)
    request.addfinalizer(_allowed_cores.cache_clear)
    _allowed_cores.cache_clear()
    threads(3)
    assert cores() == 1
