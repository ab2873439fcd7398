"""The two tables of a whole study: ``events.csv``, and ``summary.csv`` for statistics."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from aupt.errors import InputError, Problems
from aupt.facs import sort_aus
from aupt.formats.intervals import Conditions
from aupt.formats.results.corrections import read_corrected
from aupt.formats.results.photos import PHOTOS
from aupt.formats.results.stored import EVENTS, StoredResult
from aupt.formats.results.tables import EVENT_COLUMNS, write_csv
from aupt.formats.tables.table import column_name
from aupt.progress import Progress
from aupt.study.conditions import KeptIntervals
from aupt.study.fileset import FileSet
from aupt.study.members import Member, Study, shared_recipe
from aupt.study.outputs import HIDDEN
from aupt.study.summary import Summary, frames_within, summarise

SUMMARY, ALL_EVENTS = "summary.csv", "events.csv"
_MEASURES = [field.name for field in fields(Summary)]
# Under the last two headings, a manifest's cells would read as labels in events.csv.
_RESERVED = {*_MEASURES, *EVENT_COLUMNS, "video", "unchecked", "level", "status"}
_WHOLE_VIDEO: Conditions = {"": [(0.0, np.inf)]}
_ADVICE = {
    ALL_EVENTS: f"make corrections in each video's own NAME{EVENTS}, and move this one away",
    SUMMARY: "move it away, then run aupt summarize",
}
_NAMES_SHOWN = 5
_FAR_PAST_S = 60
"""An interval may end this long after its video, or the video's own length if that is more."""


@dataclass(frozen=True)
class Tables:
    events: pd.DataFrame
    summary: pd.DataFrame


def write_tables(
    root: Path, progress: Progress, intervals: Path | Literal[False] | None = None
) -> Tables:
    """Build the tables of the study in a folder, and write them there.

    If a result cannot be read, nothing is written: a table without it would look complete.

    Args:
        root: The folder of results.
        progress: Receives the notes.
        intervals: A table of conditions, which the folder keeps from now on. With None it goes on
            with those that it has, and False drops them.
    """
    if not Study.read(root).with_copied_results().members:
        if (root / PHOTOS).exists():
            raise InputError(f"{root}: photographs have no events to summarize; see {PHOTOS}")
        raise InputError(f"{root}: found no results of aupt predict or aupt segment in this folder")
    files = {
        name: FileSet(root / HIDDEN / f"{name}.ledger", root, advice=advice)
        for name, advice in _ADVICE.items()
    }
    # Reading too is under the lock, so that of two runs the later one writes the newer tables.
    with files[SUMMARY].lock():
        study, about = Study.read(root).with_copied_results(), files[SUMMARY].read().about
        kept = KeptIntervals.read(intervals, study) if intervals else None
        if intervals is None and about.get("intervals"):
            kept = KeptIntervals(**about["intervals"])
            progress.note(kept.reminder())
        tables = build_tables(study, progress, kept)
        # Format 1 kept no record of its intervals.
        if intervals is None and not about and _loses_conditions(root / SUMMARY, tables.summary):
            progress.note(
                f"{SUMMARY} had conditions, which an earlier aupt did not keep. To have them back"
                f" for good, run: aupt summarize {root} --intervals FILE"
            )
        problems, record = Problems(), {"intervals": kept and vars(kept)}
        for name, table in ((ALL_EVENTS, tables.events), (SUMMARY, tables.summary)):
            with problems.at(name):
                files[name].write(
                    {name: partial(write_csv, table)}, record if name == SUMMARY else None
                )
    problems.raise_any()
    return tables


def _loses_conditions(path: Path, summary: pd.DataFrame) -> bool:
    """Whether the summary at ``path`` was split by intervals, and the new one is not."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        lost = set(file.readline().split(",")) - set(summary.columns)
    return bool(lost & {"condition", "manifest_condition"})


def build_tables(
    study: Study, progress: Progress, intervals: KeptIntervals | None = None
) -> Tables:
    """Read every result with its corrections. A member without a result gets empty rows."""
    members = study.members
    conditions = intervals.of(study) if intervals else {}
    if intervals and (whole := [m.name for m in members if m.name not in conditions]):
        progress.note(f"{intervals.name} lacks {some_names(whole)}, so the condition is left empty")
    problems, missing, rows, events = Problems(), [], {}, []
    format_1 = study.recipe.get("aupt_version") == "0.1.0"
    with progress.task("Summarizing", len(members)) as advance:
        for member in members:
            own = conditions.get(member.name, _WHOLE_VIDEO)
            if not study.has_result(member):
                missing.append(member)
                continue
            with problems.at(intervals.path if intervals else member.name):
                stored = read_corrected(study.root / member.name)
                for note in (*stored.notes, *_overruns(member.name, stored, own)):
                    progress.note(note)
                rows[member.name] = list(_rows(member, stored, own, format_1))
                events.append(_events(member.name, stored, own))
            advance(1)
    problems.raise_any()

    origins = {name: study.outputs.origin(name) for name in rows}
    recipes = {name: origin and shared_recipe(origin) for name, origin in origins.items()}
    if foreign := [name for name in rows if study.recipe and recipes[name] != study.recipe]:
        progress.note(
            f"Not known to have the model and settings of the other results: {some_names(foreign)}"
        )
    if missing:
        progress.note(f"No result, so the rows are empty: {some_names([m.name for m in missing])}")
    aus = study.recipe.get("aus") or sort_aus(row["au"] for own in rows.values() for row in own)
    faces = study.recipe.get("settings", {}).get("faces", 1)
    for member in missing:
        own = conditions.get(member.name, _WHOLE_VIDEO)
        rows[member.name] = list(_empty_rows(member, faces, aus or [""], own))

    columns = ["video", "condition", "face", "au", "unchecked", *_MEASURES]
    summary = pd.DataFrame([row for member in members for row in rows[member.name]], None, columns)
    summary["unchecked"] = [
        int(au in (recipes.get(name) or study.recipe).get("unchecked_aus", ()))
        for name, au in zip(summary["video"], summary["au"], strict=True)
    ]
    summary[_MEASURES] = summary[_MEASURES].astype(float).round(4)
    no_events = pd.DataFrame(columns=["video", "condition", *EVENT_COLUMNS])
    tables = (
        pd.concat(events, ignore_index=True) if events else no_events,
        summary.astype({"events": "Int64", "truncated_events": "Int64"}),
    )
    unused = [] if intervals else ["condition"]
    shown = (table.drop(columns=unused) for table in tables)
    return Tables(*(with_manifest_columns(table, members, _RESERVED) for table in shown))


def some_names(names: Sequence[str]) -> str:
    """List the first few names for a message, and count the others."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _keys(member: Member, condition: str, face: int, au: str) -> dict[str, object]:
    return {"video": member.name, "condition": condition, "face": face, "au": au}


def _rows(
    member: Member, stored: StoredResult, conditions: Conditions, format_1: bool
) -> Iterator[dict]:
    for condition, stretches in conditions.items():
        within = frames_within(stored.time_s, stretches)
        for number, face in stored.faces.items():
            for au, estimate in face.estimates.items():
                summary = summarise(stored.time_s, estimate, within, format_1)
                yield _keys(member, condition, number, au) | asdict(summary)


def _empty_rows(
    member: Member, faces: int, aus: Sequence[str], conditions: Conditions
) -> Iterator[dict]:
    for condition in conditions:
        for face in range(faces):
            yield from (_keys(member, condition, face, au) for au in aus)


def _overruns(name: str, stored: StoredResult, conditions: Conditions) -> Iterator[str]:
    """Notes on intervals after the video's end. One far past it is a mistake, and an error."""
    length_s = stored.time_s[-1]
    for condition, stretches in conditions.items():
        end_s = max(end for _, end in stretches)
        if condition and end_s > length_s + max(length_s, _FAR_PAST_S):
            raise ValueError(
                f"{condition!r} ends at {end_s:g} s, far past the end of {name} at"
                f" {length_s:.1f} s. A spreadsheet takes 1:30 for an hour and a half;"
                " write 90 or 0:01:30"
            )
        if any(start > length_s for start, _ in stretches):
            yield f"{name} ends at {length_s:.1f} s, before an interval of {condition!r}"


def _events(name: str, stored: StoredResult, conditions: Conditions) -> pd.DataFrame:
    """An event has a row for each condition that it starts in, or one with no condition."""
    events = stored.events()
    masks = {c: frames_within(stored.time_s, stretches) for c, stretches in conditions.items()}
    found = [[c for c in masks if masks[c][frame]] or [""] for frame in events["start_frame"]]
    events = events.iloc[np.repeat(np.arange(len(found)), list(map(len, found)))].copy()
    events.insert(0, "video", name)
    events.insert(1, "condition", pd.array([c for each in found for c in each], "object"))
    return events


def with_manifest_columns(
    table: pd.DataFrame, members: Sequence[Member], reserved: Collection[str] = ()
) -> pd.DataFrame:
    """Insert the manifest's own columns after the table's first, which holds the members' names.

    A heading that the table uses already, or that is ``reserved``, gets the prefix ``manifest_``.
    """
    taken = {*reserved, *map(column_name, table.columns)}
    cells: dict[str, dict[str, str]] = {}
    for member in members:
        for title, cell in member.columns.items():
            heading = f"manifest_{title}" if column_name(title) in taken else title
            cells.setdefault(heading, {})[member.name] = cell
    table = table.copy()
    for place, (heading, by_name) in enumerate(cells.items(), 1):
        table.insert(place, heading, table.iloc[:, 0].map(by_name))
    return table
