"""The conditions of a study: a table of ``video, start_s, end_s, condition``."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from aupt.errors import Problems
from aupt.formats.labels.selection import match_videos, video_key
from aupt.formats.tables.table import read_table

_COLUMNS = ("video", "start_s", "end_s", "condition")

Conditions = Mapping[str, Sequence[tuple[float, float]]]
"""The stretches of one video by condition, each from its start up to but without its end."""


def read_intervals(path: Path, videos: Mapping[str, str]) -> dict[str, Conditions]:
    """By the names of the videos that have any. ``videos`` has the paths of all, by name."""
    table = read_table(path, set(_COLUMNS).issubset, "the columns " + ", ".join(_COLUMNS))
    called = match_videos(path, {row["video"] for row in table.rows} - {""}, videos)
    problems, intervals = Problems(), defaultdict[str, dict](dict)
    known, spellings = set(called.values()), dict[str, str]()
    for row in table.rows:
        with problems.at(row.place):
            start, end = row.seconds("start_s"), row.seconds("end_s")
            if row["video"] and video_key(row["video"]) not in known:
                raise ValueError(f"no video here is named {row['video']!r}")
            if not any(row.value(column) for column in _COLUMNS[1:]):
                continue
            if start is None or end is None or not row["video"] or not row["condition"]:
                raise ValueError(f"{', '.join(_COLUMNS)} must all be given")
            if start >= end:
                raise ValueError("end_s must be after start_s")
            # Rest and rest would be two levels of a factor.
            condition = spellings.setdefault(row["condition"].casefold(), row["condition"])
            intervals[video_key(row["video"])].setdefault(condition, []).append((start, end))
    if not table.rows:
        problems.append(f"{path}: the table lists no interval")
    problems.raise_any()
    return {name: intervals[key] for name, key in called.items() if key in intervals}
