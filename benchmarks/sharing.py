"""Two jobs at once against one alone. Each is a process that is told to use all cores."""

import multiprocessing
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Barrier

import torch

from aupt.learn import GentleBoost, IntersectionSVC, KernelSVC, Viterbi
from aupt.learn.intensity import fit_intensity
from benchmarks.learning import ROWS, histograms
from benchmarks.overhead import Overhead

_REPEATS = 3


def jobs() -> dict[str, Callable[[], object]]:
    X, y = histograms(ROWS, 8000, 1, telling=0.05)
    unit = X[:, :200] / X[:, :200].amax(0).clamp(min=1e-9)
    levels = (3 * unit.mean(1).argsort().argsort()) // ROWS
    viterbi = Viterbi(torch.zeros(4), torch.eye(4))
    return {
        "`GentleBoost` fits": partial(GentleBoost().fit, X, y[:, 0]),
        "`IntersectionSVC` fits": partial(IntersectionSVC().fit, unit, y[:, 0]),
        "`KernelSVC` fits": partial(KernelSVC().fit, unit, y[:, 0]),
        "intensity fits": partial(fit_intensity, unit[:, :40], levels, 3, classifier="svm"),
        "Viterbi decodings": lambda: [viterbi(chain.view(-1, 4)) for chain in X.split(100)],
    }


def time_jobs(together: Barrier) -> dict[str, float]:
    """Each job's median time. The processes start every run at the same moment."""
    torch.set_num_threads(1)
    prepared, seconds = jobs(), {}
    torch.set_num_threads(multiprocessing.cpu_count())
    for name, job in prepared.items():
        times = []
        for _ in range(_REPEATS):
            together.wait()
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
        seconds[name] = sorted(times)[_REPEATS // 2]
    return seconds


def slowest(processes: int) -> dict[str, float]:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        found = list(pool.map(time_jobs, [manager.Barrier(processes)] * processes))
    return {name: max(own[name] for own in found) for name in found[0]}


def rows(_: Namespace) -> Iterator[Overhead]:
    alone, both = slowest(1), slowest(2)
    for name in alone:
        yield Overhead(f"Two {name} at once", both[name], "s", "2.5", "one alone", alone[name])
