"""Running the stages of one video's work side by side, each on one of torch's threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")


@contextmanager
def one_thread() -> Iterator[None]:
    """For small operations: torch's idle threads would spin on the cores of the other stages.

    Setting the number empties oneDNN's cache, so it is left alone where it is right.
    """
    with ExitStack() as restore:
        if (threads := torch.get_num_threads()) > 1:
            restore.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made in another thread while the caller works on the one before."""
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(1) as thread:
        # The thread gets one of torch's. Asking comes first, as that sets up its count.
        thread.submit(torch.get_num_threads)
        thread.submit(torch.set_num_threads, 1).result()
        torch.set_num_threads(threads)  # For threads that start later.
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
