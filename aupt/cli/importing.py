"""Importing the large libraries quickly."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Pause the garbage collector for a block of imports, and exempt the modules from it.

    Modules stay for good, so the collector need not search them now, later or at exit. That is a
    third of the time that torch, pandas and Matplotlib take.
    """
    gc.unfreeze()  # What an earlier command in this process froze may be garbage by now.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@atexit.register
def _let_triton_be_collected() -> None:
    """Triton 3.9 and later list every object of theirs that outlives Python as "leaked"."""
    if "triton" in sys.modules:
        gc.unfreeze()
