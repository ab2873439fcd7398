"""Label tables with a row per event, in frames or in seconds. An ``events.csv`` is one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from aupt.errors import Problems
from aupt.facs import (
    EVERY_AU,
    Coding,
    Event,
    Level,
    Phase,
    Segment,
    Times,
    frame_edges,
    nearest,
    parse_level,
)
from aupt.formats.labels.facs_string import FacsCode, parse_facs
from aupt.formats.tables.table import Row, Table

POINTS = ("start", "apex_start", "apex_end", "end")


@dataclass(frozen=True)
class _RowEvent:
    """One AU's event, with the table row that it came from."""

    row: Row
    code: FacsCode
    event: Event
    combined: bool
    """Whether its row has other AUs too. AU1+2 may overlap AU1: a model can have both."""

    @property
    def overlap_key(self) -> tuple[bool, bool, str]:
        """Events with the same key must not overlap."""
        return self.code.unknown, not self.combined, self.code.au


def event_segments(code: FacsCode, event: Event) -> Iterator[Segment]:
    """Split an event into a segment per phase.

    The code's level goes to the apex, or to the whole event if it has no phases. An unknown code
    gives one unknown segment.
    """
    if code.unknown:
        yield Segment(code.au, Phase.UNKNOWN, event.start, event.end)
        return
    for phase, first, last in event.spans():
        graded = phase in (Phase.APEX, Phase.ACTIVE)
        yield Segment(code.au, phase, first, last, code.level if graded else Level.UNGRADED)


def is_event_header(columns: set[str]) -> bool:
    """Whether a table with these column names has a row per event."""
    return "au" in columns and bool(columns & {"start_frame", "start_s"})


def read_event_table(table: Table, time_s: Times) -> Coding:
    """Convert a table with a row per event to a ``Coding``, in which other frames are neutral.

    Args:
        table: The rows of one face in one video.
        time_s: (T,) the times of the video's frames.

    Raises:
        InputError: With a line for each row that is invalid or overlaps another of its AU.
    """
    problems, edges = Problems(), frame_edges(time_s)
    if unitless := [
        table.titles[c] for c in ("apex", "apex_start", "apex_end") if c in table.titles
    ]:
        problems.append(f"{table.path}: the heading {unitless[0]} has no unit; add _frame or _s")
    entries: list[_RowEvent] = []
    for row in table.rows:
        with problems.at(row.place):
            entries += _parse_row(row, edges)
    entries.sort(key=lambda entry: (entry.overlap_key, entry.event.start))
    latest = 0  # Of the entries with the current key, the one that ends last.
    for index, entry in enumerate(entries[1:], 1):
        before = entries[latest]
        same = entry.overlap_key == before.overlap_key and not entry.code.unknown
        if same and _touch(before, entry):
            entries[latest] = replace(before, event=_shortened(before.event))
        elif same and entry.event.start <= before.event.end:
            au, other = entry.code.au, before.row.number
            problems.append(f"{entry.row.place}: this {au} event overlaps that of {other}")
        if not same or entry.event.end >= before.event.end:
            latest = index
    problems.raise_any()
    segments = (segment for e in entries for segment in event_segments(e.code, e.event))
    return Coding(len(time_s), tuple(segments))


def frame_at(edges: Times, seconds: float, name: str) -> int:
    """Find the frame that begins nearest to a time.

    Args:
        edges: (T + 1,) from ``frame_edges``.
        seconds: The time.
        name: The time's column, for the error message.

    Raises:
        ValueError: If the time is more than a frame past the video's end.
    """
    if seconds > 2 * edges[-1] - edges[-2]:
        raise ValueError(f"{name} {seconds:g} is past the video's end ({edges[-1]:.3f} s)")
    return nearest(edges[:-1], seconds)


def _touch(before: _RowEvent, entry: _RowEvent) -> bool:
    """Whether an event in seconds starts just as the one before ends, which is no overlap."""
    return (
        not entry.row["start_frame"] and before.event.start < before.event.end == entry.event.start
    )


def _shortened(event: Event) -> Event:
    end = event.end - 1
    return Event(
        event.start, end, event.apex and (min(event.apex[0], end), min(event.apex[1], end))
    )


def _parse_row(row: Row, edges: Times) -> list[_RowEvent]:
    points = [_frame(row, point, edges) for point in POINTS]
    if points[1:3] == [None, None]:
        points[1:3] = [_frame(row, "apex", edges)] * 2
    start, apex_start, apex_end, end = points
    if not row["au"] and set(points) == {None}:
        return []
    if start is None or end is None:
        raise ValueError("an event needs its start and its end")
    if (apex_start is None) != (apex_end is None):
        raise ValueError("give both the apex's start and its end, or neither")
    if (given := [point for point in points if point is not None]) != sorted(given):
        raise ValueError("the phases are out of order: start, apex start, apex end, end must rise")
    if (status := row.value("status").casefold()) not in ("", "unknown"):
        raise ValueError(f"status is {row['status']!r}; write unknown or leave it empty")
    apex = None if apex_start is None or apex_end is None else (apex_start, apex_end)
    level = parse_level(row.value("level") or row.value("peak_level") or row.value("intensity"))
    codes = [FacsCode(EVERY_AU)] if status and not row["au"] else parse_facs(row["au"])
    if any(level and code.level not in (level, Level.UNGRADED) for code in codes):
        raise ValueError(f"{row['au']} and the level {level.name} disagree; clear one of the two")
    codes = [FacsCode(code.au, code.level or level, code.unknown or bool(status)) for code in codes]
    return [_RowEvent(row, code, Event(start, end, apex), len(codes) > 1) for code in codes]


def _frame(row: Row, point: str, edges: Times) -> int | None:
    """The frame that a row gives for one of its four points, by number, by time or by both."""
    frame, seconds, last = row.integer(f"{point}_frame"), row.seconds(f"{point}_s"), len(edges) - 2
    if frame is not None and frame > last:
        raise ValueError(f"{point}_frame {frame} is past the video's end (frames 0 to {last})")
    if seconds is None:
        return frame
    timed = frame_at(edges, seconds, f"{point}_s")
    if frame is not None and frame != timed:
        raise ValueError(
            f"{point}_frame {frame} is at {edges[frame]:.3f} s, but {point}_s is {seconds:g};"
            " clear one of the two"
        )
    return timed
