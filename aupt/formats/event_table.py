"""Label tables with a row per event, in frames or in seconds. An ``events.csv`` is one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from aupt.errors import Problems
from aupt.facs import (
    Coding,
    Event,
    Level,
    Phase,
    Segment,
    Times,
    frame_edges,
    nearest,
    parse_au,
    parse_level,
)
from aupt.formats.table import Row, Table

POINTS = ("start", "apex_start", "apex_end", "end")


@dataclass(frozen=True)
class _Entry:
    row: Row
    au: str
    event: Event
    level: Level
    unknown: bool

    def segments(self) -> Iterator[Segment]:
        if self.unknown:
            yield Segment(self.au, Phase.UNKNOWN, self.event.start, self.event.end)
            return
        for phase, first, last in self.event.spans():
            graded = phase in (Phase.APEX, Phase.ACTIVE)
            yield Segment(self.au, phase, first, last, self.level if graded else Level.UNGRADED)


def is_event_header(columns: set[str]) -> bool:
    return "au" in columns and bool(columns & {"start_frame", "start_s"})


def read_event_table(table: Table, time_s: Times) -> Coding:
    problems, edges, entries = Problems(), frame_edges(time_s), []
    for row in table.rows:
        with problems.at(row.place):
            entries.append(_entry(row, edges))
    entries.sort(key=lambda entry: (entry.unknown, entry.au, entry.event.start))
    for index in range(1, len(entries)):
        before, entry = entries[index - 1], entries[index]
        if entry.unknown or entry.au != before.au or entry.event.start > before.event.end:
            continue
        if _abut(before, entry):
            entries[index - 1] = replace(before, event=_shortened(before.event))
        else:
            other = before.row.place.rpartition(", ")[2]
            problems.append(f"{entry.row.place}: this {entry.au} event overlaps that of {other}")
    problems.raise_any()
    return Coding(len(time_s), tuple(segment for entry in entries for segment in entry.segments()))


def _abut(before: _Entry, entry: _Entry) -> bool:
    """Coders who work in seconds end one event at the moment at which the next begins."""
    return (
        not entry.row["start_frame"] and before.event.start < before.event.end == entry.event.start
    )


def _shortened(event: Event) -> Event:
    end = event.end - 1
    return Event(
        event.start, end, event.apex and (min(event.apex[0], end), min(event.apex[1], end))
    )


def _entry(row: Row, edges: Times) -> _Entry:
    au = parse_au(row["au"])
    start, apex_start, apex_end, end = points = [_frame(row, point, edges) for point in POINTS]
    if start is None or end is None:
        raise ValueError("an event needs its start and its end")
    if (apex_start is None) != (apex_end is None):
        raise ValueError("give both the apex's start and its end, or neither")
    if (given := [point for point in points if point is not None]) != sorted(given):
        raise ValueError("the phases are out of order: start, apex start, apex end, end must rise")
    if (status := row["status"].casefold()) not in ("", "unknown"):
        raise ValueError(f"status is {row['status']!r}; write unknown or leave it empty")
    apex = None if apex_start is None or apex_end is None else (apex_start, apex_end)
    level = parse_level(row["level"] or row["peak_level"])
    return _Entry(row, au, Event(start, end, apex), level, status == "unknown")


def _frame(row: Row, point: str, edges: Times) -> int | None:
    """The frame that a row gives for one of its four points, by number, by time or by both."""
    frame, seconds, last = row.integer(f"{point}_frame"), row.seconds(f"{point}_s"), len(edges) - 2
    if frame is not None and frame > last:
        raise ValueError(f"{point}_frame {frame} is past the video's end (frames 0 to {last})")
    if seconds is None:
        return frame
    if seconds > 2 * edges[-1] - edges[-2]:
        raise ValueError(f"{point}_s {seconds:g} is past the video's end ({edges[-1]:.3f} s)")
    timed = nearest(edges[:-1], seconds)
    if frame is not None and frame != timed:
        raise ValueError(
            f"{point}_frame {frame} is at {edges[frame]:.3f} s, but {point}_s is {seconds:g};"
            " clear one of the two"
        )
    return timed
