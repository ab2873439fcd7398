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
from aupt.formats.facs_string import Code, parse_facs
from aupt.formats.table import Row, Table

POINTS = ("start", "apex_start", "apex_end", "end")


@dataclass(frozen=True)
class _Entry:
    row: Row
    code: Code
    event: Event
    combined: bool
    """Whether its row has other AUs too. AU1+2 may overlap AU1: a model can have both."""

    @property
    def track(self) -> tuple[bool, bool, str]:
        return self.code.unknown, not self.combined, self.code.au


def event_segments(code: Code, event: Event) -> Iterator[Segment]:
    """The level is that of the apex."""
    if code.unknown:
        yield Segment(code.au, Phase.UNKNOWN, event.start, event.end)
        return
    for phase, first, last in event.spans():
        graded = phase in (Phase.APEX, Phase.ACTIVE)
        yield Segment(code.au, phase, first, last, code.level if graded else Level.UNGRADED)


def is_event_header(columns: set[str]) -> bool:
    return "au" in columns and bool(columns & {"start_frame", "start_s"})


def read_event_table(table: Table, time_s: Times) -> Coding:
    problems, edges = Problems(), frame_edges(time_s)
    if vague := [table.titles[c] for c in ("apex", "apex_start", "apex_end") if c in table.titles]:
        problems.append(f"{table.path}: end the heading {vague[0]} with its unit, _frame or _s")
    entries: list[_Entry] = []
    for row in table.rows:
        with problems.at(row.place):
            entries += _entries(row, edges)
    entries.sort(key=lambda entry: (entry.track, entry.event.start))
    latest = 0  # The entry of this track that reaches furthest.
    for index, entry in enumerate(entries[1:], 1):
        before = entries[latest]
        same = entry.track == before.track and not entry.code.unknown
        if same and _abut(before, entry):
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
    if seconds > 2 * edges[-1] - edges[-2]:
        raise ValueError(f"{name} {seconds:g} is past the video's end ({edges[-1]:.3f} s)")
    return nearest(edges[:-1], seconds)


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


def _entries(row: Row, edges: Times) -> list[_Entry]:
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
    if (status := row["status"].casefold()) not in ("", "unknown"):
        raise ValueError(f"status is {row['status']!r}; write unknown or leave it empty")
    apex = None if apex_start is None or apex_end is None else (apex_start, apex_end)
    level = parse_level(row["level"] or row["peak_level"] or row["intensity"])
    codes = [Code(EVERY_AU)] if status and not row["au"] else parse_facs(row["au"])
    if any(level and code.level not in (level, Level.UNGRADED) for code in codes):
        raise ValueError(f"{row['au']} and the level {level.name} disagree; clear one of the two")
    codes = [Code(code.au, code.level or level, code.unknown or bool(status)) for code in codes]
    return [_Entry(row, code, Event(start, end, apex), len(codes) > 1) for code in codes]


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
