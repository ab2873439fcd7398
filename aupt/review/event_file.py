"""``NAME.events.csv`` as lanes of annotations, with the user's own columns kept on their rows."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pandas as pd

from aupt.facs import Times, nearest, parse_target, split_target
from aupt.formats.atomic import atomic_write
from aupt.formats.labels.event_table import POINTS, is_event_header
from aupt.formats.results.corrections import apply_event_table
from aupt.formats.results.stored import StoredResult
from aupt.formats.results.tables import EVENT_COLUMNS, level_name, write_csv
from aupt.formats.tables.table import Row, Table, read_table
from aupt.review.backups import holds_more_than
from aupt.review.changes import Annotation, ConflictError, Kind, Lane, in_order

_FRAMES = [f"{point}_frame" for point in POINTS]
_READ_BY_AUPT = {*EVENT_COLUMNS, "status", "level", "intensity", "apex_frame", "apex_s"}

Lanes = Mapping[Lane, Sequence[Annotation]]


@dataclass(frozen=True)
class EventFile:
    """The contents of one video's table of events."""

    lanes: Lanes
    headings: Sequence[str]
    """Those of the user's own columns."""
    # These two are functions, so that opening a video need not wait for them.
    rows: Callable[[], pd.DataFrame]
    """Gives a row for each annotation."""
    is_whole: Callable[[], bool]
    """Says whether writing the file again would keep all of its text."""

    @staticmethod
    def read(path: Path, result: StoredResult) -> "EventFile":
        """Give the events of a corrected result the cells that the user added to them."""
        table = read_table(path, is_event_header, "au and start_frame or start_s")
        own = {name: title for name, title in table.titles.items() if name not in _READ_BY_AUPT}
        lanes = _annotations(result)
        for row, lane, index in _matches(table, result, lanes) if own else ():
            # A combination's rows are made anew whenever a part changes.
            if lane[1] not in result.faces[lane[0]].combined:
                notes = tuple((title, row[name]) for name, title in own.items() if row[name])
                lanes[lane][index] = lanes[lane][index].model_copy(update={"notes": notes})

        def is_whole() -> bool:
            annotations = [a for lane in lanes.values() for a in lane]
            rows = [row for row in table.rows if row["au"]]
            if any(a.kind == "unknown" for a in annotations):  # It can hide an event's row.
                rows = [row for row, _, _ in _matches(table, result, lanes)]
            kept = [*table.titles.values(), *(text for a in annotations for _, text in a.notes)]
            kept += (row[name] for row in rows for name in (*EVENT_COLUMNS, "status"))
            return not holds_more_than(path, kept)

        return EventFile(lanes, [*own.values()], cache(partial(_rows, result, lanes)), is_whole)

    def with_lane(
        self, lane: Lane, annotations: Sequence[Annotation], frames: StoredResult
    ) -> "EventFile":
        """Return the table with one lane replaced, and with the combinations that follow from it.

        Args:
            lane: The face and the AU.
            annotations: All of the lane's, in order.
            frames: The result without events, for the measures.

        Raises:
            ConflictError: If ``aupt summarize`` would read other events than these.
        """
        face, au = lane
        combined = [c for c in frames.faces[face].combined if au in split_target(c)]
        parts = {(face, part): self.lanes[face, part] for c in combined for part in split_target(c)}
        result = _as_read({**parts, lane: annotations}, frames)
        found = _annotations(result)
        if found.get(lane, []) != [a.model_copy(update={"notes": ()}) for a in annotations]:
            raise ConflictError("an event's apex, onset or offset would lie in an unknown stretch")
        changed = {lane: annotations} | {(face, c): found[face, c] for c in combined}
        old = self.rows()
        stale = (old["face"] == face) & old["au"].isin([au, *combined])
        rows = pd.concat([old[~stale], _rows(result, changed)], ignore_index=True)
        return EventFile({**self.lanes, **changed}, self.headings, lambda: rows, lambda: True)

    def write(self, path: Path) -> None:
        """Replace the file, whole or not at all. Events that are the model's give its bytes."""
        rows, rank = self.rows(), {lane: place for place, lane in enumerate(self.lanes)}
        rows = rows.assign(lane=[rank[lane] for lane in zip(rows["face"], rows["au"], strict=True)])
        rows = rows.sort_values(["face", "start_frame", "lane"])
        status = ["status"] if rows["status"].notna().any() else []
        table = rows[[*EVENT_COLUMNS, *status]].copy()
        for heading in self.headings:
            table[heading] = rows["notes"].map(partial(_note, heading)).astype(object)
        with atomic_write(path) as draft:
            write_csv(table, draft)


def _annotations(result: StoredResult) -> dict[Lane, list[Annotation]]:
    lanes = {}
    for number, face in result.faces.items():
        for au, estimate in face.estimates.items():
            events = [
                Annotation(
                    kind="event", start=e.start, end=e.end, apex=e.apex, level=face.grades[au, e]
                )
                for e in estimate.events
            ]
            unknown = {
                Annotation(kind="unknown", start=s.start, end=s.end) for s in face.unknown[au]
            }
            lanes[number, au] = in_order([*events, *unknown])
    return lanes


def _matches(table: Table, result: StoredResult, lanes: Lanes) -> Iterator[tuple[Row, Lane, int]]:
    """Each row with the annotation that it became: one that starts at its frame, or at its time."""
    places = {
        (lane, a.kind, a.start): index
        for lane, annotations in lanes.items()
        for index, a in enumerate(annotations)
    }
    for row in (row for row in table.rows if row["au"]):
        lane = result.number(row.integer("face")), parse_target(row["au"])
        kind: Kind = "unknown" if row.value("status") else "event"
        seconds = row.seconds("start_s")
        starts = (
            row.integer("start_frame"),
            None if seconds is None else nearest(result.time_s, seconds),
        )
        keys = [(lane, kind, start) for start in starts if start is not None]
        if key := next(filter(places.__contains__, keys), None):
            yield row, lane, places.pop(key)


def _as_read(lanes: Lanes, frames: StoredResult) -> StoredResult:
    """Pass some lanes through the reader of corrections, which alone says what a table means."""
    rows = [
        (*lane, a.start, *(a.apex or (None, None)), a.end, level_name(a.level), _status(a))
        for lane, annotations in lanes.items()
        for a in annotations
    ]
    table = pd.DataFrame(rows, columns=["face", "au", *_FRAMES, "level", "status"], dtype=object)
    with tempfile.TemporaryDirectory() as folder:
        write_csv(table, path := Path(folder, "events.csv"))
        return apply_event_table(frames, path)


def _rows(result: StoredResult, lanes: Lanes) -> pd.DataFrame:
    """The rows of some of a result's lanes: the events with their measures, then the unknown."""
    events = {
        (*lane, a.start): a.notes
        for lane, annotations in lanes.items()
        for a in annotations
        if a.kind == "event"
    }
    rows = result.events()
    notes = [
        events.get(key) for key in zip(rows["face"], rows["au"], rows["start_frame"], strict=True)
    ]
    rows = rows.assign(notes=pd.Series(notes, dtype=object), status=None).dropna(subset="notes")
    if unknown := list(_unknown_rows(lanes, result.time_s)):
        rows = pd.concat([rows, pd.DataFrame(unknown)], ignore_index=True)
    return rows.astype(dict.fromkeys([*_FRAMES, "truncated"], "Int64"))


def _unknown_rows(lanes: Lanes, time_s: Times) -> Iterator[dict[str, object]]:
    for (face, au), annotations in lanes.items():
        for a in (a for a in annotations if a.kind == "unknown"):
            yield {
                "face": face,
                "au": au,
                "start_frame": a.start,
                "end_frame": a.end,
                "start_s": time_s[a.start],
                "end_s": time_s[a.end],
                "status": _status(a),
                "notes": a.notes,
            }


def _status(annotation: Annotation) -> str | None:
    return "unknown" if annotation.kind == "unknown" else None


def _note(heading: str, notes: Sequence[tuple[str, str]]) -> str | None:
    return dict(notes).get(heading)
