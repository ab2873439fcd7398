"""``aupt.summarize`` and ``aupt.compare``: tables from results and labels. They load no torch."""

import math
from pathlib import Path
from typing import Literal

import pandas as pd

from aupt.api.arguments import PathLike, checked
from aupt.errors import UsageError
from aupt.formats.atomic import atomic_write
from aupt.formats.results.tables import write_csv
from aupt.progress import Progress, as_progress
from aupt.study.agreement import CompareOptions, compare_labels
from aupt.study.tables import write_tables

_SHORTEST_BIN_S = 0.001


@checked
def summarize(
    folder: PathLike,
    intervals: PathLike | Literal[False] | None = None,
    *,
    bin: float | None = None,
    progress: bool | Progress = False,
) -> pd.DataFrame:
    """Rebuild a folder's ``events.csv`` and ``summary.csv`` from its results and their corrections.

    Args:
        folder: The results of ``aupt.predict_files`` or ``aupt.segment_files``.
        intervals: A table of ``video, start_s, end_s, condition``, for a row per condition. The
            folder keeps these conditions until it is given others, or False to drop them.
        bin: Also write ``summary.binned.csv``, with rows for each stretch of so many seconds. It
            is rebuilt with the other tables from then on, until you delete it.
        progress: Whether to show a progress bar and notes.

    Returns:
        The table of ``summary.csv``, with a row per video, face and AU. With ``bin``, that of
        ``summary.binned.csv`` instead.

    Raises:
        InputError: A result or the intervals cannot be read. Then nothing is written.
        UsageError: An argument is wrong.

    Example:
        >>> import tempfile, aupt
        >>> _ = aupt.predict_files(aupt.DEMO_CLIP, folder := tempfile.mkdtemp(), aus=[12])
        >>> aupt.summarize(folder)["events"].tolist()
        [2]
    """
    if bin is not None and not _SHORTEST_BIN_S <= bin < math.inf:
        raise UsageError(f"a bin must be {_SHORTEST_BIN_S} seconds or more, not {bin:g}")
    conditions: Path | Literal[False] | None = None
    if intervals or intervals is False:
        conditions = Path(intervals) if intervals else False
    tables = write_tables(Path(folder), as_progress(progress), conditions, bin)
    return tables.binned if bin and tables.binned is not None else tables.summary


@checked
def compare(
    a: PathLike,
    b: PathLike,
    output: PathLike | None = None,
    *,
    fps: float | None = None,
    duration: float | None = None,
    face: int | None = None,
    unreviewed: bool = False,
    progress: bool | Progress = False,
) -> pd.DataFrame:
    """Measure the agreement of two coders, or of a coder and a model.

    Args:
        a: A label file, or a folder of label files or of results.
        b: Another coding of the same videos. Files in folders are paired by name.
        output: A new CSV file to write the table to.
        fps: The frame rate, if no ``frames.csv`` gives it.
        duration: The video's length in seconds, if no ``frames.csv`` gives it.
        face: Which face, if the files have several.
        unreviewed: Results that have reviewed marks count only within them, unless this is True.
        progress: Whether to show notes, such as which files were left out.

    Returns:
        A row per AU, with kappa and F1 by frame, the F1 of events, and their errors in time.
        It also has kappa's 95% interval, and the share that each side has reviewed.

    Raises:
        InputError: The labels cannot be read, or have nothing in common.
        UsageError: An argument is wrong.

    Example:
        >>> import aupt
        >>> labels = aupt.DEMO_CLIP.with_suffix(".csv")
        >>> float(aupt.compare(labels, labels, fps=25, duration=8)["kappa"].min())
        1.0
    """
    if output and Path(output).exists():
        raise UsageError(f"{output} exists; delete it, or choose another name with -o")
    options = CompareOptions(fps, duration, face, unreviewed)
    table = compare_labels(Path(a), Path(b), options, as_progress(progress))
    if output:
        with atomic_write(Path(output)) as draft:
            write_csv(table.round(6), draft)
    return table
