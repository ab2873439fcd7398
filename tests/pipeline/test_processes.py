"""A process per core gives what one gives, and none outlives the command."""

import multiprocessing
import os
import shutil
import signal
import sys
import time
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from itertools import count

import pytest
import torch
from filelock import FileLock

from aupt.pipeline.parallel import interruptible
from aupt.pipeline.processes import on_all_cores
from tests.corpus import CORPUS

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
forks = pytest.mark.skipif(sys.platform != "linux", reason="the work here is not picklable")


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)


def run(work, items, advance=lambda steps: None):
    return list(on_all_cores(work, items, nullcontext(advance), torch.device("cpu")))


def endless(*_):
    for _ in interruptible(count()):
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def _forked(monkeypatch):
    if sys.platform == "linux":
        context = multiprocessing.get_context("fork")
        monkeypatch.setattr(multiprocessing, "get_context", lambda _: context)


@forks
def test_results_keep_their_order_and_steps_add_up(two_cores):
    def work(item, advance):
        advance(item)
        time.sleep(0.15)
        return item, os.getpid()

    steps = []
    items, processes = zip(*run(work, [3, 1, 2], steps.append), strict=True)
    assert items == (3, 1, 2)
    assert os.getpid() not in processes
    assert sum(steps) == 6


@forks
def test_a_fault_stops_the_work_before_and_after_it(two_cores):
    def work(item, _):
        return endless() if item else 1 / item

    with pytest.raises(ZeroDivisionError):
        run(work, [1, 0, 1])
    assert not multiprocessing.active_children()


@forks
def test_a_worker_that_is_killed_ends_the_job(two_cores):
    with pytest.raises(BrokenProcessPool):
        run(lambda item, _: endless() if item else os.kill(os.getpid(), signal.SIGKILL), [1, 0])


@forks
def test_workers_end_with_a_command_that_is_killed(two_cores, tmp_path):
    def work(path, _):
        with FileLock(path):
            path.with_suffix(".busy").touch()
            endless()

    locks = [tmp_path / "a.lock", tmp_path / "b.lock"]
    command = multiprocessing.get_context("fork").Process(target=run, args=(work, locks))
    command.start()
    while len(list(tmp_path.glob("*.busy"))) < 2 and command.is_alive():
        time.sleep(0.01)
    command.kill()
    for path in locks:
        with FileLock(path, timeout=20) as lock:
            assert lock.is_locked


@pytest.mark.parametrize("method", [None, "spawn"])
def test_predict_writes_the_same_files(aupt_cli, tmp_path, monkeypatch, method):
    (videos := tmp_path / "videos").mkdir()
    for source in sorted((CORPUS / "videos").iterdir())[:2]:
        shutil.copy(source, videos)
    (videos / "empty.mp4").touch()
    alone = aupt_cli("predict", videos, "-o", tmp_path / "alone")
    monkeypatch.setattr(
        torch, "get_num_threads", lambda: 1 if multiprocessing.parent_process() else 2
    )
    context = multiprocessing.context._default_context.get_context(method)
    monkeypatch.setattr(multiprocessing, "get_context", lambda _: context)
    monkeypatch.setattr("aupt.pipeline.processes.in_threads", None)
    shared = aupt_cli("predict", videos, "-o", tmp_path / "shared")
    assert (shared.status, shared.err) == (1, alone.err)
    for path in (tmp_path / "alone").glob("[!.]*"):
        assert (tmp_path / "shared" / path.name).read_bytes() == path.read_bytes()
