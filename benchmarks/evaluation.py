"""`aupt evaluate` with its defaults on a corpus whose faces are cached. Start-up counts."""

import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from benchmarks.table import Row

WORK, TARGET = "`aupt evaluate` on the posed corpus, faces cached", "38 s"


def rows(args: Namespace) -> Iterator[Row]:
    """The measures go to standard error."""
    if args.corpus is None:
        yield Row(WORK, peer="needs --corpus", target=TARGET)
        return
    command = [sys.executable, "-m", "aupt", "evaluate", args.corpus, "-o"]
    with TemporaryDirectory() as folder:
        # A small run tracks the faces and compiles the kernels.
        small = ["folds=2", "aus=[12]", "boost.rounds=2", "selection.max_frames=50"]
        subprocess.run([*command, folder, *small], stdout=subprocess.DEVNULL, check=True)
        start = time.perf_counter()
        subprocess.run([*command, folder], stdout=sys.stderr, check=True)
        yield Row(WORK, time.perf_counter() - start, target=TARGET)
