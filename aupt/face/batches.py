"""Making do with the memory that a GPU has left."""

from collections.abc import Callable
from typing import TypeVar

import torch

Done = TypeVar("Done")


def in_fitting_parts(work: Callable[[slice], Done], length: int) -> list[Done]:
    """``work`` on all of ``length`` rows at once or, if memory runs out, on ever smaller parts."""
    done: list[Done] = []
    start, size = 0, length
    while start < length:
        try:
            done.append(work(slice(start, min(start + size, length))))
            start += size
        except torch.OutOfMemoryError:
            if size == 1:
                raise
            size = (size + 1) // 2
    return done
