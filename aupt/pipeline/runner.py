"""The runner: many videos in a worker process per core, dealt out over the GPUs.

``predict``, ``extract`` and the data modules all work through it. It uses processes because
Python's lock lets threads fill only a few cores.
"""

import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from threading import Thread
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import torch

from aupt.errors import UsageError
from aupt.pipeline.devices import choose_device
from aupt.pipeline.sharding import SlurmTask
from aupt.progress import Advance
from aupt.threads import cores as usable_cores
from aupt.threads import set_worker_cores

Item = TypeVar("Item")
Done = TypeVar("Done")

_GPU_BYTES = 2 << 30
"""What a worker needs of a GPU's free memory, with CUDA's own share."""
_WINDOWS_MAX_WORKERS = 61
_POLL_S = 0.1
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Runner:
    """Works through items on the CPU or on some GPUs.

    Args:
        devices: The CPU alone, or the GPUs to deal the workers over.
        cores: How many cores to fill. By default, torch's threads, within any CPU quota.
    """

    devices: Sequence[torch.device] = (_CPU,)
    cores: int | None = None

    @staticmethod
    def on(device: str | torch.device = "auto", count: int | None = None) -> "Runner":
        """Make a runner from a user's choice of device.

        Args:
            device: "auto", "cpu", "cuda" for all GPUs, or "cuda:N" for one.
            count: How many GPUs to use or, on the CPU, how many workers. By default, all.
        """
        chosen, task = choose_device(device), SlurmTask.current()
        cores = min(task.cores, usable_cores()) if task else None
        if chosen.type == "cpu":
            return Runner(cores=cores or count)
        if chosen.index is not None:
            return Runner([chosen], cores)
        gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
        if task:  # The tasks of a node share its GPUs, unless Slurm shows each only its own.
            return Runner(gpus[task.local_rank % len(gpus) :: task.local_count], cores)
        if count and count > len(gpus):
            raise UsageError(f"trainer.devices={count}, but this machine shows {len(gpus)} GPUs")
        return Runner(gpus[:count])

    def map(
        self,
        start: Callable[[torch.device], Callable[[Item, Advance], Done]],
        items: Sequence[Item],
        task: AbstractContextManager[Advance],
    ) -> Iterator[Done]:
        """Do every item, and yield the results in the items' order.

        The first exception stops all workers. A single item is done in this process.

        Args:
            start: Is called once in each worker with its device, and returns the function that
                does one item. That function must report its progress, as that is
                when it can be cancelled.
            items: They are begun in this order, so give the largest first.
            task: The progress bar. It is opened after the workers have started.
        """
        cores = self.cores or usable_cores()
        devices = self.worker_devices(min(cores, len(items)))
        if len(devices) > 1:
            yield from _map_in_processes(start, items, task, devices, cores // len(devices))
        elif items:
            with task as advance:
                work = start(devices[0])
                yield from (work(item, advance) for item in items)

    def worker_devices(self, wanted: int) -> list[torch.device]:
        """Return the device of each worker: as many as are wanted, or as this machine allows."""
        if sys.platform == "win32":
            wanted = min(wanted, _WINDOWS_MAX_WORKERS)
        # A daemon, such as a worker of multiprocessing.Pool, may have no children.
        if wanted < 2 or multiprocessing.current_process().daemon:
            return [self.devices[0]]
        if self.devices[0].type == "cpu":
            return [_CPU] * wanted
        places = ([gpu] * (torch.cuda.mem_get_info(gpu)[0] // _GPU_BYTES) for gpu in self.devices)
        in_turn = [gpu for turn in zip_longest(*places) for gpu in turn if gpu]
        return in_turn[:wanted] or [self.devices[0]]


def _map_in_processes(
    start: Callable[..., Any],
    items: Sequence[Any],
    task: AbstractContextManager[Advance],
    devices: Sequence[torch.device],
    cores_each: int,
) -> Iterator[Any]:
    method = _start_method(devices[0])
    context: Any = multiprocessing.get_context(method)
    # Shared without a lock, since a killed process would never release one.
    steps, stop = context.RawArray(ctypes.c_double, len(items)), context.RawValue(ctypes.c_bool)
    # As plain bytes, or torch would pass each of a model's tensors through a file of its own.
    sent = start if method == "fork" else pickle.dumps(start)
    arguments = (sent, devices, context.Value(ctypes.c_int), cores_each, steps, stop)
    pool = ProcessPoolExecutor(len(devices), context, _begin_worker, arguments)
    try:
        # This starts the workers. It comes first, so that the progress bar's thread is not forked.
        with _without_fork_warning() if method == "fork" else _without_main_module():
            futures, shown = [pool.submit(_run, *numbered) for numbered in enumerate(items)], 0.0
        with task as advance:
            for index, future in enumerate(futures):
                while not future.done():
                    # Raise a later item's error, such as a full disk, without waiting for this one.
                    for ended in wait(futures[index:], _POLL_S, FIRST_EXCEPTION).done:
                        ended.result()
                    advance((total := float(np.sum(steps))) - shown)
                    shown = total
                done, warned = future.result()
                for warning in warned:  # From here, each is shown once and not once per worker.
                    warnings.warn(warning, stacklevel=1)
                yield done
    finally:
        stop.value = True
        pool.shutdown(cancel_futures=True)


def _start_method(device: torch.device) -> str:
    """Fork where that is safe, as it spares each worker the seconds of its imports."""
    return "fork" if sys.platform == "linux" and device.type == "cpu" else "spawn"


@contextmanager
def _without_fork_warning() -> Iterator[None]:
    """Python 3.12 warns of a fork beside any thread, such as OpenMP's, which workers never use."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        yield


@contextmanager
def _without_main_module() -> Iterator[None]:
    """A spawned worker would run the user's script again, which few scripts guard against."""
    script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@dataclass
class _Worker:
    """The state of a worker process."""

    start: Any
    device: torch.device
    steps: Any
    stop: ctypes.c_bool

    @cached_property
    def work(self) -> Callable[[Any, Advance], Any]:
        """Made with the first item, so that an error in loading reaches the caller as itself."""
        start = pickle.loads(self.start) if isinstance(self.start, bytes) else self.start
        return start(self.device)

    def advance(self, index: int, steps: float) -> None:
        if self.stop.value:
            raise CancelledError
        self.steps[index] += steps


_worker: _Worker


def _begin_worker(
    start: Any,
    devices: Sequence[torch.device],
    started: Any,
    cores: int,
    steps: Any,
    stop: ctypes.c_bool,
) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent sets `stop`.
    Thread(target=_end_with_parent, daemon=True).start()
    with started.get_lock():
        device, started.value = devices[started.value], started.value + 1
    if device.type == "cuda":
        torch.cuda.set_device(device)
    set_worker_cores(cores)
    _worker = _Worker(start, device, steps, stop)


def _end_with_parent() -> None:
    """A command that is killed cannot stop its workers, so each watches for that."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _run(index: int, item: Any) -> tuple[Any, list[Any]]:
    with warnings.catch_warnings(record=True) as warned:
        done = _worker.work(item, partial(_worker.advance, index))
    return done, [warning.message for warning in warned]
