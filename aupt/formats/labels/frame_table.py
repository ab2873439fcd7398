"""Label tables with a row per frame. A ``frames.csv`` is one."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from aupt.errors import InputError, Problems
from aupt.facs import Coding, Level, Phase, Segment, Times, frame_edges, parse_au, runs
from aupt.formats.labels.builder import CodingBuilder, parse_state
from aupt.formats.labels.event_table import frame_at
from aupt.formats.labels.facs_string import UNSCORABLE, parse_facs
from aupt.formats.tables.table import Table

_TIME_COLUMNS = ("frame", "frame_from_1", "time_s")
_AU_COLUMN = re.compile(r"((?:a[ud]_?)?\d+[lrtb]?)(?:_(phase|active|level|intensity))?")
_SYNONYMS = dict.fromkeys(("", "9", "9.0", "9,0", "?", "na", "n/a", "nan"), "unknown")
_SYNONYMS |= {"true": "active", "yes": "active", "x": "active", "false": "0", "no": "0"}


def is_frame_header(columns: set[str]) -> bool:
    """Whether a table with these column names has a row per frame."""
    return not columns.isdisjoint(_TIME_COLUMNS) and (
        "au" in columns or any(map(_parse_heading, columns))
    )


def read_frame_table(table: Table, time_s: Times) -> Coding:
    """Convert a table with a row per frame to a ``Coding``.

    Empty cells, frames without a row and AUs without a column are unknown.

    Args:
        table: The rows of one face in one video.
        time_s: (T,) the times of the video's frames.

    Raises:
        InputError: If a cell is invalid, or the rows do not fit the video's frames.
    """
    frames = _frames(table, time_s)
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for column, title in table.titles.items():
        if meaning := _parse_heading(column):
            au, kind = meaning
            if (other := columns[au].setdefault(kind, column)) != column:
                raise InputError(f"{table.path}: {table.titles[other]} and {title} are both {au}")
    if not columns:
        return _read_facs_column(table, frames, len(time_s))
    problems, builder = Problems(), CodingBuilder(len(time_s), columns, Phase.UNKNOWN)
    for au, kinds in columns.items():
        with problems.at(table.path):
            builder.paint(au, frames, *_read_au(table, kinds))
    problems.raise_any()
    if max(levels.max() for levels in builder.levels.values()) == Level.A:
        _ungrade_binary_columns(table, columns, builder)
    plain = [kinds[""] for kinds in columns.values() if "" in kinds]
    if any(not row[column] for row in table.rows for column in plain) and not any(
        (phases == Phase.NEUTRAL).any() for phases in builder.phases.values()
    ):
        raise InputError(
            f"{table.path}: there are empty cells and no 0. An empty cell means not coded;"
            " write 0 where an AU is absent"
        )
    return builder.coding()


def _parse_heading(column: str) -> tuple[str, str] | None:
    """The AU that a column is about, and what it says of it."""
    if match := _AU_COLUMN.fullmatch(column):
        with suppress(ValueError):
            return parse_au(match[1]), match[2] or ""
    return None


def _ungrade_binary_columns(
    table: Table, columns: dict[str, dict[str, str]], builder: CodingBuilder
) -> None:
    """In a table of only 0 and 1, a 1 says that the AU is there, not that it is weak."""
    for au, kinds in columns.items():
        if set(kinds) == {""} and not any("a" in row[kinds[""]].lower() for row in table.rows):
            builder.levels[au][:] = Level.UNGRADED


def _read_au(table: Table, kinds: dict[str, str]) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """Each row's phase and level, from the one or more columns of an AU."""
    # Beside a level, the intensity is a share from 0 to 1, as aupt writes it.
    grade = kinds.get("level") or kinds.get("intensity")
    states = [kinds[kind] for kind in ("phase", "", "active") if kind in kinds]
    main, *others = states or [str(grade)]
    phases, levels = _read_column(table, main)
    for other in others:
        for index in np.flatnonzero(np.sign(_read_column(table, other)[0]) != np.sign(phases))[:1]:
            raise InputError(
                f"{table.rows[index].place}: {table.titles[main]} and {table.titles[other]}"
                " disagree; correct one, or delete its column"
            )
    if grade:
        levels = _read_column(table, grade)[1]
    elif main == kinds.get("active"):
        levels[:] = Level.UNGRADED
    return phases, levels


def _read_column(table: Table, column: str) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    states = np.zeros((len(table.rows), 2), np.int8)
    for index, row in enumerate(table.rows):
        try:
            states[index] = _state(row[column])
        except ValueError:
            raise InputError(
                f"{row.place}: {table.titles[column]} is {row[column]!r};"
                " write 0, 1, a level (A-E, 1-5) or a phase, or leave it empty if not coded"
            ) from None
    return states[:, 0], states[:, 1]


@lru_cache(256)
def _state(cell: str) -> tuple[Phase, Level]:
    return parse_state(_SYNONYMS.get(cell.casefold(), cell))


def _read_facs_column(table: Table, frames: NDArray[np.int64], length: int) -> Coding:
    """Read a table in which one column holds each frame's FACS score. Other AUs are absent."""
    problems, scores = Problems(), np.full(length, "", object)
    for frame, row in zip(frames, table.rows, strict=True):
        with problems.at(row.place):
            parse_facs(row["au"] or "?")
            scores[frame] = row["au"]
    problems.raise_any()
    segments = [
        Segment(code.au, Phase.UNKNOWN if code.unknown else Phase.ACTIVE, first, last, code.level)
        for first, last in runs(scores)
        for code in (parse_facs(scores[first]) if scores[first] else [UNSCORABLE])
    ]
    return Coding(length, tuple(segments))


def _frames(table: Table, time_s: Times) -> NDArray[np.int64]:
    """Each row's frame, counted from 0."""
    problems, edges = Problems(), frame_edges(time_s)
    column = next(column for column in _TIME_COLUMNS if column in table.titles)
    numbers, timed = [], []
    for row in table.rows:
        with problems.at(row.place):
            if not row.value(column):
                raise ValueError(f"{table.titles[column]} must be given")
            seconds = row.seconds("time_s")
            timed.append(-1 if seconds is None else frame_at(edges, seconds, "time_s"))
            numbers.append(timed[-1] if column == "time_s" else row.integer(column))
    _raise_first(problems)
    frames, by_time = np.array(numbers, np.int64), np.array(timed, np.int64)
    if column == "frame_from_1" or (
        column == "frame" and _counts_from_1(table, frames, by_time, time_s)
    ):
        frames -= 1
    seen: dict[int, str] = {}
    for row, frame, frame_by_time in zip(table.rows, frames.tolist(), timed, strict=True):
        with problems.at(row.place):
            if not 0 <= frame < len(time_s):
                raise ValueError(f"frame {row[column]} is outside the video's {len(time_s)} frames")
            if frame_by_time not in (-1, frame):
                raise ValueError(
                    f"frame {row[column]} is at {time_s[frame]:.3f} s, but time_s is"
                    f" {row['time_s']}; clear one of the two"
                )
            if (other := seen.setdefault(frame, row.number)) != row.number:
                raise ValueError(f"this is the same frame as in {other}")
    _raise_first(problems)
    return frames


def _counts_from_1(
    table: Table, frames: NDArray[np.int64], timed: NDArray[np.int64], time_s: Times
) -> bool:
    """Whether the times or the video's length show that the first frame is called 1."""
    if (timed >= 0).any():
        return bool((frames - timed == 1)[timed >= 0].all())
    if not len(frames) or frames.min() != 1:
        return False
    if frames.max() < len(time_s):
        raise InputError(
            f"{table.path}: the first frame is 1, and aupt counts from 0. If the table counts from"
            " 1, head the column frame_from_1; if not, add a row for frame 0 with empty cells"
        )
    return True


def _raise_first(problems: Problems, shown: int = 3) -> None:
    """Raise only the first problems: another video's table can spoil thousands of rows."""
    if len(problems) > shown:
        problems[shown - 1 :] = [f"{problems[shown - 1]} (and {len(problems) - shown} more rows)"]
    problems.raise_any()
