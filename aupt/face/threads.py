"""Running the stages of one video's work side by side, when it has several cores to itself.

The operations on one video are too small to gain from torch's own threads. So each stage
(decoding, tracking, describing, compressing) gets one thread.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")

_cores = 0
"""The cores for the stages, while torch's own count of threads is held at one."""


def set_worker_cores(cores: int) -> None:
    """Give a worker process its share of the cores. In a fork, OpenMP's threads would hang."""
    global _cores
    _cores = cores
    torch.set_num_threads(1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold torch to one thread, as its idle ones would spin on the cores of the other stages.

    Setting the number empties oneDNN's cache, so it is left alone where it is right.
    """
    with ExitStack() as restore:
        if (threads := torch.get_num_threads()) > 1:
            restore.callback(torch.set_num_threads, threads)
            restore.callback(set_worker_cores, 0)
            set_worker_cores(threads)
        yield


def prefetch(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the same items. With a core to spare, each is made while the last is being used."""
    threads = torch.get_num_threads()
    if max(threads, _cores) < 2:
        yield from items
        return
    with ThreadPoolExecutor(1) as thread:
        # The thread gets one of torch's. Asking comes first, as that sets up its count.
        thread.submit(torch.get_num_threads)
        thread.submit(torch.set_num_threads, 1).result()
        torch.set_num_threads(threads)  # For threads that start later.
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
