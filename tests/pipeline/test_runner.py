"""A process per core gives what one gives, and none outlives the command."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext

import pytest
import torch
from filelock import FileLock

from aupt.errors import UsageError
from aupt.pipeline import runner
from aupt.pipeline.runner import Runner
from tests.corpus import CORPUS

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
forks = pytest.mark.skipif(sys.platform != "linux", reason="the work here is not picklable")


def run(work, items, advance=lambda steps: None):
    return list(Runner(cores=2).map(lambda device: work, items, nullcontext(advance)))


def endless(advance):
    while True:
        advance(0)
        time.sleep(0.01)


@forks
def test_results_keep_their_order_and_steps_add_up():
    def work(item, advance):
        advance(item)
        time.sleep(0.15)
        warnings.warn("from a worker", stacklevel=1)
        return item, os.getpid()

    steps = []
    with pytest.warns(UserWarning, match="from a worker"):
        items, processes = zip(*run(work, [3, 1, 2], steps.append), strict=True)
    assert items == (3, 1, 2)
    assert len(set(processes) - {os.getpid()}) == 2
    assert sum(steps) == 6


@forks
def test_a_fault_stops_the_work_before_and_after_it():
    with pytest.raises(ZeroDivisionError):
        run(lambda item, advance: endless(advance) if item else 1 / item, [1, 0, 1])
    assert not multiprocessing.active_children()


@forks
def test_a_worker_that_is_killed_ends_the_job():
    def work(item, advance):
        endless(advance) if item else os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(BrokenProcessPool):
        run(work, [1, 0])


@forks
def test_workers_end_with_a_command_that_is_killed(tmp_path):
    def work(path, advance):
        with FileLock(path):
            path.with_suffix(".busy").touch()
            endless(advance)

    locks = [tmp_path / "a.lock", tmp_path / "b.lock"]
    command = multiprocessing.get_context("fork").Process(target=run, args=(work, locks))
    command.start()
    while len(list(tmp_path.glob("*.busy"))) < 2 and command.is_alive():
        time.sleep(0.01)
    command.kill()
    for path in locks:
        with FileLock(path, timeout=20) as lock:
            assert lock.is_locked


@pytest.fixture
def gpus(monkeypatch):
    """Three pretended GPUs, with room for 40, 1 and 40 workers."""
    monkeypatch.setattr(runner, "choose_device", torch.device)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    free = [80 << 30, 3 << 30, 80 << 30]
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free[gpu.index], 80 << 30))


@pytest.mark.parametrize(
    ("device", "count", "dealt"),
    [("cuda", None, [0, 1, 2, 0, 2, 0]), ("cuda", 2, [0, 1, 0, 0, 0, 0]), ("cuda:1", None, [1])],
)
def test_a_worker_per_core_is_dealt_out_over_the_gpus_that_have_room(gpus, device, count, dealt):
    assert [gpu.index for gpu in Runner.on(device, count).worker_devices(6)] == dealt


def test_the_tasks_of_srun_take_a_gpu_each(gpus, monkeypatch):
    with pytest.raises(UsageError, match="shows 3 GPUs"):
        Runner.on("cuda", 4)
    for name, value in {"STEP_NUM_TASKS": 6, "NNODES": 2, "PROCID": 5, "LOCALID": 2}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert Runner.on("cuda", 3).devices == [torch.device("cuda:2")]


def test_windows_gets_at_most_61_workers(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert len(Runner().worker_devices(128)) == 61


@pytest.fixture
def videos(tmp_path):
    (folder := tmp_path / "videos").mkdir()
    for source in sorted((CORPUS / "videos").iterdir())[:2]:
        shutil.copy(source, folder)
    (folder / "empty.mp4").touch()
    return folder


def assert_same_files(one, other):
    assert (paths := list(one.glob("[!.]*")))
    assert all((other / path.name).read_bytes() == path.read_bytes() for path in paths)


@pytest.mark.parametrize("cores", [2, 6])
@pytest.mark.parametrize("command", ["predict", "extract"])
def test_any_number_of_cores_writes_the_same_files(
    aupt_cli, videos, tmp_path, threads, command, cores
):
    threads(1)
    alone = aupt_cli(command, videos, "-o", tmp_path / "alone")
    threads(cores)
    shared = aupt_cli(command, videos, "-o", tmp_path / "shared")
    assert (shared.status, shared.err.splitlines()[-1]) == (1, alone.err.splitlines()[-1])
    assert_same_files(tmp_path / "alone", tmp_path / "shared")


def test_without_fork_a_script_needs_no_main_guard(aupt_cli, videos, tmp_path):
    """As on macOS and Windows, and with GPUs."""
    (videos / "empty.mp4").unlink()
    (script := tmp_path / "script.py").write_text(
        "import sys, torch, aupt\n"
        "from aupt.pipeline import runner\n"
        "print('begun')\n"
        "torch.set_num_threads(2)\n"
        "runner._start_method = lambda device: 'spawn'\n"
        "aupt.predict_files(*sys.argv[1:])\n"
    )
    command = [sys.executable, script, videos, tmp_path / "shared"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "begun\n", "")
    aupt_cli("predict", videos, "-o", tmp_path / "alone")
    assert_same_files(tmp_path / "alone", tmp_path / "shared")
