"""Using several cores, and staying quick when other jobs use them too.

torch's own threads meet at the end of every operation, and spin while they wait. If another job
has the core of one of them, each operation lasts a time slice of the scheduler, and thousands of
small ones take many times as long as on one thread. So torch is held to one thread, and large
pieces of work go to Python's threads, which sleep when they wait.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Done = TypeVar("Done")


class _Share(threading.local):
    cores = 0
    """The cores that this thread may fill, while torch's own count is held at one."""


_share = _Share()


def cores() -> int:
    """Return how many cores the caller may fill.

    That is torch's number of threads, unless the process's affinity or a container's CPU quota
    allows fewer.
    """
    threads = _share.cores or torch.get_num_threads()
    return min(threads, _allowed_cores()) if threads > 1 else 1


@cache
def _allowed_cores() -> int:
    from joblib import cpu_count  # It is slow to import.

    return cpu_count()


def set_worker_cores(count: int) -> None:
    """Give this worker its share of the cores. In a fork, OpenMP's threads would hang."""
    _share.cores = count
    torch.get_num_threads()  # Asking comes first, as that sets up a new thread's count.
    torch.set_num_threads(1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold torch to one thread, in a block or a function. ``map_in_threads`` still has them all."""
    if (threads := torch.get_num_threads()) == 1:
        yield  # Setting the number would empty oneDNN's cache.
        return
    _share.cores = threads
    torch.set_num_threads(1)
    try:
        yield
    finally:
        _share.cores = 0
        torch.set_num_threads(threads)


def map_in_threads(work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
    """Do some work on each item, in a thread per core, and return the results in order.

    The work runs in the caller's autograd mode, and starts no threads of its own. The threads end
    with the call, so the process can safely fork afterwards.
    """
    inference, gradients = torch.is_inference_mode_enabled(), torch.is_grad_enabled()

    def do(item: Item) -> Done:
        with torch.inference_mode(inference), torch.set_grad_enabled(gradients), one_thread():
            _share.cores = 1
            return work(item)

    if len(items) < 2 or (threads := cores()) < 2:
        return list(map(work, items))
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(do, items))


def prefetch(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the same items. With a core to spare, each is made while the last is being used.

    The stages of one video's work (decoding, tracking, describing, compressing) so get a thread
    each. Their operations are too small to gain from torch's threads.
    """
    if (count := cores()) < 2:
        yield from items
        return
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(set_worker_cores, count).result()
        torch.set_num_threads(threads)  # For threads that start later.
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
