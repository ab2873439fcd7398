"""Reading a label file of any supported kind as a ``Coding``."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from aupt.errors import InputError, Problems
from aupt.facs import Coding, Times
from aupt.formats.files import read_bytes
from aupt.formats.labels.elan import read_elan
from aupt.formats.labels.event_table import POINTS, is_event_header, read_event_table
from aupt.formats.labels.frame_table import is_frame_header, read_frame_table
from aupt.formats.labels.selection import Face, choose_face, video_key
from aupt.formats.tables.table import Row, Table, read_table

_EXPECTED = (
    "au, start_frame and end_frame (or start_s and end_s), or with frame and a column per AU"
)
_SYNONYMS = {
    **dict.fromkeys(("aus", "action_unit", "action_units", "facs"), "au"),
    **dict.fromkeys(("frame_number", "frame_no"), "frame"),
    **dict.fromkeys(("time", "timestamp", "seconds"), "time_s"),
    **{f"{point}_time": f"{point}_s" for point in (*POINTS, "apex")},
    **{f"onset_{unit}": f"start_{unit}" for unit in ("frame", "s")},
    **{f"offset_{unit}": f"end_{unit}" for unit in ("frame", "s")},
}


def read_labels(
    path: Path,
    time_s: Times,
    face: Face | None = None,
    video: str | None = None,
    video_path: Path | None = None,
) -> Coding:
    """Read one face's labels from an event table, a frame table or an ELAN file.

    Args:
        path: The label file.
        time_s: (T,) the times of the video's frames.
        face: Which face is meant, if the file has several.
        video: The video's name, if the file covers several. In a table with a ``video`` column,
            a video without a row has no events.
        video_path: The video itself. An ELAN file's times depend on which of its linked videos
            that is, and on when its picture starts.

    Raises:
        InputError: With a line for each problem, which names the file and the row or tier.

    Example:
        ``read_labels(Path("p1.csv"), np.arange(100) / 25).phases("AU12")`` gives AU12's phase in
        each of 100 frames.
    """
    if _is_elan(path):
        return read_elan(path, time_s, face, video_path or (Path(video) if video else None))
    table, by_video = _cached_table(path, read_bytes(path))
    if video is None and len(by_video) > 1:
        raise InputError(f"{path}: holds labels for {len(by_video)} videos; say which is meant")
    rows = by_video.get(video_key(video), []) if video and by_video else table.rows
    faces = choose_face(path, {row["face"] for row in rows}, face)
    table = replace(table, rows=[row for row in rows if row["face"] in faces])
    read = read_event_table if is_event_header(set(table.titles)) else read_frame_table
    return read(table, time_s)


def videos_in(path: Path) -> list[str]:
    """The ``video_key`` of each video in a label table's ``video`` column, if it has one."""
    return [] if _is_elan(path) else list(_cached_table(path, read_bytes(path))[1])


def label_table(path: Path) -> Table:
    """Read a label table's cells, with synonyms such as ``onset_frame`` renamed to aupt's names."""
    return _cached_table(path, read_bytes(path))[0]


def _is_elan(path: Path) -> bool:
    return path.suffix.lower() == ".eaf"


@lru_cache(2)
def _cached_table(path: Path, _content: bytes) -> tuple[Table, dict[str, list[Row]]]:
    """A table, and its rows by video. Cached by content: a study's sheet is read for each video."""
    table = read_table(
        path, lambda row: is_event_header(row) or is_frame_header(row), _EXPECTED, _SYNONYMS
    )
    by_video, problems = defaultdict(list), Problems()
    if any(row["video"] for row in table.rows):
        for row in table.rows:
            by_video[video_key(row["video"])].append(row)
            if not row["video"]:
                problems.append(f"{row.place}: video must be given, as it is in other rows")
    problems.raise_any()
    return table, dict(by_video)
