import multiprocessing
import subprocess
import sys
import threading

import pytest
import torch

from aupt.features import LBP, LPQTOP
from aupt.features.kernels import cpu, loops
from tests.features.reference import noise

VIDEO = noise(11, 200, 200)


@pytest.fixture
def set_threads(monkeypatch):
    monkeypatch.setattr("aupt.threads._allowed_cores", lambda: 8)
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_results_do_not_depend_on_the_threads(set_threads):
    set_threads(1)
    lpq = LPQTOP()
    codes, features = lpq.codes(VIDEO), lpq(VIDEO.repeat(4, 1, 1))
    set_threads(3)
    assert torch.equal(lpq.codes(VIDEO), codes)
    assert torch.equal(lpq(VIDEO.repeat(4, 1, 1)), features)
    assert torch.get_num_threads() == 3


@pytest.mark.parametrize("n_threads", [1, 3])
def test_as_many_threads_work_at_once_as_torch_may_use(n_threads, set_threads):
    set_threads(n_threads)
    together, parts = threading.Barrier(n_threads, timeout=10), []
    cpu._run_in_threads(lambda part: (together.wait(), parts.append(part)), 100, 10**9)
    assert len(parts) == n_threads
    assert sorted(t for part in parts for t in range(100)[part]) == list(range(100))


def test_kernels_release_the_gil():
    for kernel in loops.local_phase, loops.local_binary, loops.slide:
        assert kernel.targetoptions["nogil"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_use_threads_after_its_parent(set_threads):
    set_threads(2)
    lpq = LPQTOP()
    expected = lpq.counts(VIDEO).numpy()
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int((lpq.counts(VIDEO).numpy() != expected).any())), daemon=True
    )
    worker.start()
    worker.join(30)
    assert worker.exitcode == 0


def test_a_second_process_compiles_nothing_and_loads_no_torch_compiler():
    LPQTOP()(VIDEO), LBP()(VIDEO)
    script = """
import sys, torch
from numba.core.event import install_recorder
from aupt.features import LBP, LPQTOP
with install_recorder("numba:compile") as compiled:
    for module in LPQTOP(), LBP():
        module(torch.zeros(2, 30, 30, dtype=torch.uint8))
assert not compiled.buffer
assert "torch._dynamo" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
