"""Reading back a result's events, after a coder may have changed them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from aupt.errors import InputError, Problems
from aupt.facs import (
    EVERY_AU,
    Coding,
    Event,
    Level,
    Phase,
    Segment,
    Times,
    frame_edges,
    is_truncated,
    parse_target,
    split_target,
)
from aupt.formats.files import read_xml
from aupt.formats.labels.elan import read_elan
from aupt.formats.labels.elan_media import DIGEST_PROPERTY, read_property
from aupt.formats.labels.event_table import is_event_header, read_event_table
from aupt.formats.results.stored import (
    ELAN,
    EVENTS,
    FRAMES,
    StoredResult,
    read_frames,
    sibling_path,
)
from aupt.formats.tables.table import SPREADSHEET_SUFFIXES, Row, read_table

_MAX_PHASE_GAP_S = 0.2
"""Phases this close are one event: dragging a border in ELAN leaves a gap to its neighbour."""

Labels = Mapping[tuple[int, str], Sequence[Segment]]
"""Segments by face and AU."""


def read_corrected(stem: Path) -> StoredResult:
    """Read a video's result, with any corrections that a coder made to its events.

    The events come from ``NAME.events.csv`` or from ``NAME.eaf``, whichever was edited.

    Args:
        stem: The result's path without a suffix, such as ``results/p01``.

    Raises:
        InputError: If a file cannot be read, or both were edited and now disagree.
    """
    table, elan = sibling_path(stem, EVENTS), sibling_path(stem, ELAN)
    frames = read_frames(sibling_path(stem, FRAMES))
    from_table = apply_event_table(frames, table)
    # A spreadsheet program offers to save the table in its own format instead.
    for copy in filter(Path.exists, map(table.with_suffix, sorted(SPREADSHEET_SUFFIXES))):
        if apply_event_table(frames, copy).digest() != from_table.digest():
            raise InputError(
                f"{copy}: its events differ from those of {table.name}, and aupt reads only that"
                " file; save your changes as that CSV file, or move the spreadsheet away"
            )
    if not elan.exists():
        return from_table
    exported = read_property(read_xml(elan), DIGEST_PROPERTY)
    if not exported:
        note = f"{elan}: not written by aupt, so it is not taken as a correction"
        return replace(from_table, notes=(note,))
    from_elan = _with_labels(frames, _elan_labels(frames, elan), elan)
    if from_elan.digest() in (exported, from_table.digest()):
        return from_table
    if from_table.digest() == exported:
        return replace(from_elan, notes=(f"{elan}: took the corrections in this file",))
    raise InputError(
        f"{table} and {elan} have both been edited, and they disagree;"
        " make them agree, or delete the .eaf to keep the table's events"
    )


def apply_event_table(frames: StoredResult, path: Path) -> StoredResult:
    """Add the events of the ``events.csv`` at ``path`` to a result from ``read_frames``.

    Raises:
        InputError: If a row is invalid, or names a face or an AU that the result lacks.
    """
    table = read_table(path, is_event_header, "au and start_frame or start_s")
    problems, rows, labels = Problems(), defaultdict(list), {}
    for row in table.rows:
        with problems.at(row.place):
            for key in _targets(row, frames):
                rows[key].append(row)
    for (face, au), own in rows.items():
        with problems.at(path):
            # A row of AU1+2 reads as one of AU1 and one of AU2, which are alike.
            coding = read_event_table(replace(table, rows=own), frames.time_s)
            labels[face, au] = [
                s for s in coding.segments if s.au in (split_target(au)[0], EVERY_AU)
            ]
    Problems(dict.fromkeys(problems)).raise_any()
    return _with_labels(frames, labels, path)


def _targets(row: Row, frames: StoredResult) -> list[tuple[int, str]]:
    """The faces and AUs that a row applies to. A row without an AU applies to all AUs."""
    face = frames.number(row.integer("face"))
    aus = frames.faces[face].estimates
    if not row["au"]:
        return [(face, au) for au in aus]
    if (au := parse_target(row["au"])) not in aus:
        raise ValueError(f"{au} is not among this result's AUs, {', '.join(aus)}")
    return [(face, au)]


def _elan_labels(frames: StoredResult, path: Path) -> Labels:
    labels: dict[tuple[int, str], list[Segment]] = {}
    for number, face in frames.faces.items():
        coding = read_elan(path, frames.time_s, number)
        if extra_aus := {segment.au for segment in coding.segments} - set(face.estimates):
            raise InputError(
                f"{path}: {min(extra_aus)} is not among this result's AUs,"
                f" {', '.join(face.estimates)}"
            )
        labels |= {(number, au): list(_merged_segments(coding, au)) for au in face.estimates}
    return labels


def _merged_segments(coding: Coding, au: str) -> Iterator[Segment]:
    """One AU's segments, with adjacent ones of the same phase merged at their highest level."""
    if au not in coding.aus:
        yield Segment(au, Phase.UNKNOWN, 0, coding.length - 1)
    merged: list[Segment] = []
    for segment in (segment for segment in coding.segments if segment.au == au):
        if merged and (merged[-1].phase, merged[-1].end + 1) == (segment.phase, segment.start):
            merged[-1] = replace(
                merged[-1], end=segment.end, level=max(merged[-1].level, segment.level)
            )
        else:
            merged.append(segment)
    yield from merged


def _with_labels(frames: StoredResult, labels: Labels, path: Path) -> StoredResult:
    faces, edges = {}, frame_edges(frames.time_s)
    for number, face in frames.faces.items():
        estimates, unknown = {}, {}
        grades: dict[tuple[str, Event], Level] = {}
        for au, estimate in face.estimates.items():
            segments, known = labels.get((number, au), ()), np.ones(len(frames.time_s), bool)
            unknown[au] = [segment for segment in segments if segment.phase == Phase.UNKNOWN]
            for segment in unknown[au]:
                known[segment.start : segment.end + 1] = False
            score, events = np.where(known, estimate.score, np.nan), []
            for parts in _group_into_events(
                (s for s in segments if known[s.start : s.end + 1].any()), edges
            ):
                events.append(event := _event(parts))
                grades[au, event] = max(part.level for part in parts)
                lacks_apex = event.apex is None and parts[0].phase != Phase.ACTIVE
                if lacks_apex and not any(is_truncated(event, ~np.isnan(score))):
                    raise InputError(
                        f"{path}: the {parts[0].phase.name.lower()} of {au} at"
                        f" {edges[event.start]:.2f} s has no apex; add one, or delete it"
                    )
            estimates[au] = replace(estimate, score=score, events=tuple(events))
        faces[number] = replace(face, estimates=estimates, grades=grades, unknown=unknown)
    return StoredResult(frames.time_s, faces)


def _group_into_events(segments: Iterable[Segment], edges: Times) -> Iterator[list[Segment]]:
    """Group segments into events: phases that follow in order, with hardly a gap, are one."""
    parts: list[Segment] = []
    for segment in sorted(segments, key=lambda segment: segment.start):
        if parts and not (
            parts[-1].phase < segment.phase < Phase.ACTIVE
            and edges[segment.start] - edges[parts[-1].end + 1] <= _MAX_PHASE_GAP_S
        ):
            yield parts
            parts = []
        parts.append(segment)
    if parts:
        yield parts


def _event(parts: list[Segment]) -> Event:
    """The event that these segments make up. Without an apex, it peaks at the end of its onset."""
    apexes = [(part.start, part.end) for part in parts if part.phase == Phase.APEX]
    turn = (parts[0].end, parts[0].end) if len(parts) > 1 else None
    return Event(parts[0].start, parts[-1].end, apexes[0] if apexes else turn)
