"""Importing the large libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Modules stay for good, so the collector need not search them, now or later or at exit.

    That is a third of the time that torch, pandas and Matplotlib take.
    """
    gc.unfreeze()  # What an earlier command in this process froze may be garbage by now.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
