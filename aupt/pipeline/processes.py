"""Working on many videos in a process per core. Python's lock lets threads fill only a few."""

import ctypes
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import partial
from threading import Thread
from typing import Any

import numpy as np
import torch

from aupt.pipeline.parallel import Done, Item, in_threads, join_work
from aupt.pipeline.progress import Advance

_FEW = 4
"""So many threads hardly wait for each other, and each can use several cores."""
_GPU_BYTES = 2 << 30
"""What a process is allowed of a GPU's free memory, with CUDA's own share."""
_POLL_S = 0.1

_work: Callable[[Any, Advance], Any]
_steps: Any


def on_all_cores(
    work: Callable[[Item, Advance], Done],
    items: Sequence[Item],
    task: AbstractContextManager[Advance],
    device: torch.device,
) -> Iterator[Done]:
    """``map``. Where processes are not forked, ``work`` is pickled once for each."""
    cores = torch.get_num_threads()
    workers = min(cores, len(items))
    if device.type == "cuda":
        workers = min(workers, torch.cuda.mem_get_info(device)[0] // _GPU_BYTES)
    if workers < max(min(cores, _FEW), 2):
        with task as advance:
            yield from in_threads(lambda item: work(item, advance), items)
        return

    context = multiprocessing.get_context("spawn" if device.type == "cuda" else None)
    # These need no lock, which a process that is killed would keep.
    steps, stop = context.RawArray(ctypes.c_double, len(items)), context.RawValue(ctypes.c_bool)
    pool = ProcessPoolExecutor(workers, context, _start, (work, steps, stop))
    try:
        # Before the task begins, so that the thread of its progress bar is not forked.
        futures, shown = [pool.submit(_run, *numbered) for numbered in enumerate(items)], 0.0
        with task as advance:
            for index, future in enumerate(futures):
                while not future.done():
                    # A full disk should not wait for a long video that was begun before.
                    for ended in wait(futures[index:], _POLL_S, FIRST_EXCEPTION).done:
                        ended.result()
                    advance((total := float(np.sum(steps))) - shown)
                    shown = total
                yield future.result()
    finally:
        stop.value = True
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any, Advance], Any], steps: Any, stop: ctypes.c_bool) -> None:
    global _work, _steps
    _work, _steps = work, steps
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and says stop.
    Thread(target=_end_with_parent, daemon=True).start()
    # One thread, also because OpenMP's would hang in a fork.
    join_work(1, lambda: stop.value)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _run(index: int, item: Any) -> Any:
    return _work(item, partial(_advance, index))


def _advance(index: int, steps: float) -> None:
    _steps[index] += steps
