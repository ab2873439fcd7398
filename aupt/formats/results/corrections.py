"""Reading back a result's events, after a coder may have changed them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from aupt.errors import InputError, Problems
from aupt.facs import (
    EVERY_AU,
    Coding,
    Phase,
    Segment,
    find_events,
    split_target,
)
from aupt.formats.files import read_xml
from aupt.formats.labels.elan import read_elan
from aupt.formats.labels.elan_media import DIGEST_PROPERTY, read_property
from aupt.formats.labels.event_table import is_event_header, read_event_table
from aupt.formats.results.labelled import Labels, editable_aus, with_labels
from aupt.formats.results.moments import without_stale_cells
from aupt.formats.results.reviewed import read_reviewed
from aupt.formats.results.stored import (
    ELAN,
    EVENTS,
    FRAMES,
    REVIEWED,
    StoredResult,
    read_frames,
    sibling_path,
)
from aupt.formats.tables.table import SPREADSHEET_SUFFIXES, Row, Table, read_table


def read_corrected(stem: Path) -> StoredResult:
    """Read a video's result, with any corrections that a coder made to its events.

    The events come from ``NAME.events.csv`` or from ``NAME.eaf``, whichever was edited, and what
    was reviewed from ``NAME.reviewed.csv``.

    Args:
        stem: The result's path without a suffix, such as ``results/p01``.

    Returns:
        The result, with the AUs that a coder added, and with combinations that follow their parts.

    Raises:
        InputError: If a file cannot be read, or both were edited and now disagree.
    """
    table, elan = sibling_path(stem, EVENTS), sibling_path(stem, ELAN)
    frames = read_marked_frames(stem)
    from_table = with_labels(frames, labels := _table_labels(frames, table), table)
    from_table = replace(
        from_table,
        notes=(*_ignored_edits(from_table, labels, table), *_unseen_events(from_table, table)),
    )
    _check_spreadsheets(
        table,
        "events",
        lambda copy: apply_event_table(frames, copy).digest() == from_table.digest(),
    )
    if not elan.exists():
        return from_table
    exported = read_property(read_xml(elan), DIGEST_PROPERTY)
    if not exported:
        note = f"{elan}: not written by aupt, so it is not taken as a correction"
        return replace(from_table, notes=(*from_table.notes, note))
    from_elan = with_labels(frames, _elan_labels(frames, elan), elan)
    if from_elan.digest() in (exported, from_table.digest()):
        return from_table
    if from_table.digest() == exported:
        return replace(from_elan, notes=(f"{elan}: took the corrections in this file",))
    raise InputError(
        f"{table} and {elan} have both been edited, and they disagree;"
        " make them agree, or delete the .eaf to keep the table's events"
    )


def read_marked_frames(stem: Path) -> StoredResult:
    """Read a video's scores and what was reviewed. The result has no events yet.

    Raises:
        InputError: If a file cannot be read.
    """
    frames, path = read_frames(sibling_path(stem, FRAMES)), sibling_path(stem, REVIEWED)
    marks = read_reviewed(path, frames)

    def has_same_marks(copy: Path) -> bool:
        other = read_reviewed(copy, frames)
        return other.keys() == marks.keys() and all((other[k] == marks[k]).all() for k in marks)

    _check_spreadsheets(path, "marks", has_same_marks)
    faces = {
        number: replace(face, reviewed={au: m for (n, au), m in marks.items() if n == number})
        for number, face in frames.faces.items()
    }
    return replace(frames, faces=faces)


def _check_spreadsheets(path: Path, content: str, is_same: Callable[[Path], bool]) -> None:
    """A spreadsheet program offers to save a CSV file in its own format instead."""
    for copy in filter(Path.exists, map(path.with_suffix, sorted(SPREADSHEET_SUFFIXES))):
        if not is_same(copy):
            raise InputError(
                f"{copy}: its {content} differ from those of {path.name}, and aupt reads only that"
                " file; save your changes as that CSV file, or move the spreadsheet away"
            )


def apply_event_table(frames: StoredResult, path: Path) -> StoredResult:
    """Add the events of the ``events.csv`` at ``path`` to a result that has none yet.

    Raises:
        InputError: If a row is invalid, or names a face or a combination that the result lacks.
    """
    return with_labels(frames, _table_labels(frames, path), path)


def _table_labels(frames: StoredResult, path: Path) -> Labels:
    table = read_table(path, is_event_header, "au and start_frame or start_s")
    problems, rows, labels = Problems(), defaultdict[tuple[int, str], list[Row]](list), {}
    # A row without an AU applies to all, also to those that later rows add.
    for row in sorted(table.rows, key=lambda row: not row["au"]):
        with problems.at(row.place):
            face = frames.faces[number := frames.number(row.integer("face"))]
            aus = [face.checked_au(row["au"])] if row["au"] else editable_aus(face, number, rows)
            for au in aus:
                rows[number, au].append(row)
    for (number, au), own in rows.items():
        with problems.at(path):
            labels[number, au] = _table_segments(replace(table, rows=own), frames, number, au)
    Problems(dict.fromkeys(problems)).raise_any()
    return labels


def _table_segments(table: Table, frames: StoredResult, face: int, au: str) -> list[Segment]:
    """The segments in the rows of one face and AU."""
    try:
        coding = read_event_table(table, frames.time_s)
    except InputError:
        # Only now, as this reads all the frames again.
        found = find_events(frames.model_phases(face, au))
        rows = without_stale_cells(table.rows, found, frames.time_s)
        coding = read_event_table(replace(table, rows=rows), frames.time_s)
    # A row of AU1+2 reads as one of AU1 and one of AU2, which are alike.
    return [s for s in coding.segments if s.au in (split_target(au)[0], EVERY_AU)]


def _ignored_edits(result: StoredResult, labels: Labels, path: Path) -> Iterator[str]:
    """Notes on a combination's rows that neither its parts give now, nor the model gave."""
    for number, face in result.faces.items():
        for au in face.combined:
            parts, now = split_target(au), face.estimates[au]
            rows = Coding(len(result.time_s), tuple(labels.get((number, au), ())))
            listed = rows.phases(parts[0])[now.observed]
            if (listed != now.phases[now.observed]).any() and (
                listed != result.model_phases(number, au)[now.observed]
            ).any():
                yield (
                    f"{path}: its rows of {au} are not used, as that follows"
                    f" {' and '.join(parts)}; to change it, correct those"
                )


def _unseen_events(result: StoredResult, path: Path) -> Iterator[str]:
    """Notes on events that a coder put where the AU was not observed."""
    for face in result.faces.values():
        for au, estimate in face.estimates.items():
            observed = estimate.observed
            for event in (e for e in estimate.events if not observed[e.frames].any()):
                yield (
                    f"{path}: {au} was not observed around {result.time_s[event.start]:.1f} s, so"
                    " the summary does not count its event there"
                )


def _elan_labels(frames: StoredResult, path: Path) -> Labels:
    labels, problems = dict[tuple[int, str], list[Segment]](), Problems()
    for number, face in frames.faces.items():
        coding = read_elan(path, frames.time_s, number)
        with problems.at(path):
            for au in {*face.editable, *(face.checked_au(s.au) for s in coding.segments)}:
                labels[number, au] = list(_merged_segments(coding, au))
    problems.raise_any()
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
