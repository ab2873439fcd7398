"""Running the stages of one video's tracking side by side."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made in another thread while the caller works on the one before."""
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(1) as thread:
        # The thread gets one of torch's. Asking comes first, as that sets up its count.
        thread.submit(lambda: (torch.get_num_threads(), torch.set_num_threads(1))).result()
        torch.set_num_threads(threads)  # For threads that start later.
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
