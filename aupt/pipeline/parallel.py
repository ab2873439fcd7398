"""Working on several videos at once."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Done = TypeVar("Done")

_worker = threading.local()


def in_threads(work: Callable[[Item], Done], items: Sequence[Item]) -> Iterator[Done]:
    """``map``, with torch's threads dealt out to the items instead of to each operation.

    The operations on one video are too small to gain much from a second core.
    """
    threads = torch.get_num_threads()
    workers = min(threads, len(items))
    if workers < 2:
        yield from map(work, items)
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers, "", join_work, (threads // workers, stop.is_set))
    try:
        yield from pool.map(work, items)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def join_work(threads: int, should_stop: Callable[[], bool]) -> None:
    """Makes this thread one of several workers, with so many of torch's threads."""
    _worker.should_stop = should_stop
    torch.set_num_threads(threads)


def interruptible(steps: Iterable[Item]) -> Iterator[Item]:
    """Lets Ctrl-C end a worker's long work between two steps, not only after the last."""
    for step in steps:
        if hasattr(_worker, "should_stop") and _worker.should_stop():
            raise CancelledError
        yield step
