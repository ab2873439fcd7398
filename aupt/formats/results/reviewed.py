"""``NAME.reviewed.csv``: the stretches of a video in which a person has checked an AU's events.

A row is ``face, au, start_s, end_s``, and may overlap others. An empty ``start_s`` is the video's
start and an empty ``end_s`` its end. An ``au`` that is empty or ``all`` stands for all of the
model's AUs. ``face`` may be empty if there is only one.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from aupt.errors import Problems
from aupt.facs import Times, frame_edges, nearest, true_runs
from aupt.formats.atomic import atomic_write
from aupt.formats.results.stored import Mask, StoredFace, StoredResult
from aupt.formats.results.tables import write_csv
from aupt.formats.tables.table import Row, read_table

_COLUMNS = ("face", "au", "start_s", "end_s")
_SLACK_S = 1.0
"""People round a video's length up to the next second."""

Marks = Mapping[tuple[int, str], Mask]
"""Whether each frame was reviewed, by face and AU."""


def read_reviewed(path: Path, result: StoredResult) -> Marks:
    """Read the marks of one video. ``read_corrected`` does this for its callers.

    Args:
        path: The file. If it does not exist, nothing was reviewed.
        result: The video's result, for its frames, faces and AUs.

    Returns:
        The reviewed frames of each face and AU that has a row. The model may lack such an AU.

    Raises:
        InputError: With a line for each row that is invalid.
    """
    if not path.exists():
        return {}
    problems, edges, marks = Problems(), frame_edges(result.time_s), dict[tuple[int, str], Mask]()
    # Under other headings the times would read as empty, and so mark the whole video.
    table = read_table(path, set(_COLUMNS[1:]).issubset, "the columns " + ", ".join(_COLUMNS))
    for row in table.rows:
        with problems.at(row.place):
            face, frames = result.number(row.integer("face")), _frames(row, edges)
            for au in _aus(row, result.faces[face]):
                marks.setdefault((face, au), np.zeros(len(result.time_s), bool))[frames] = True
    problems.raise_any()
    return marks


def write_reviewed(path: Path, time_s: Times, marks: Marks) -> None:
    """Replace the marks of one video, whole or not at all. Without any, the file is removed.

    Args:
        path: The file, ``sibling_path(stem, REVIEWED)``.
        time_s: (T,) the times of the video's frames.
        marks: All of the video's marks. A combination that follows its parts has none of its own.
    """
    edges = frame_edges(time_s).round(4)
    rows = [
        (face, au, edges[first], edges[last + 1])
        for (face, au), mask in marks.items()
        for first, last in true_runs(mask)
    ]
    if rows:
        with atomic_write(path) as draft:
            write_csv(pd.DataFrame(rows, columns=list(_COLUMNS)), draft)
    else:
        path.unlink(missing_ok=True)


def _aus(row: Row, face: StoredFace) -> list[str]:
    if not any(map(row.value, _COLUMNS[1:])):
        raise ValueError("au is empty; write an AU, or all")
    if row.value("au").casefold() in ("", "all"):
        return [au for au in face.editable if au not in face.added]
    if (au := face.checked_au(row["au"])) in face.combined:
        raise ValueError(f"{au} counts as reviewed where all of its parts are; mark those")
    return [au]


def _frames(row: Row, edges: Times) -> slice:
    """The frames between the frame boundaries that are nearest to the row's times."""
    start, end = row.seconds("start_s") or 0.0, row.seconds("end_s")
    if start >= edges[-1]:
        raise ValueError(f"start_s {start:g} is past the video's end ({edges[-1]:.3f} s)")
    if end is None:
        end = edges[-1]
    if end > edges[-1] + _SLACK_S:
        raise ValueError(
            f"end_s {end:g} is past the video's end ({edges[-1]:.3f} s); to mark all the rest,"
            " leave it empty"
        )
    if end <= start:
        raise ValueError("end_s must be after start_s")
    return slice(nearest(edges, start), nearest(edges, end))
