"""``aupt summarize``: the results in a folder to one table of events and one for statistics."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from aupt.errors import InputError, Problems
from aupt.facs import sort_aus
from aupt.formats.corrections import read_corrected
from aupt.formats.intervals import Conditions, read_intervals
from aupt.formats.recorded import EVENTS, FRAMES, Recorded, beside
from aupt.formats.results import EVENT_COLUMNS, write_csv
from aupt.formats.table import column_name
from aupt.jobs.roster import Member, members_of
from aupt.pipeline.outputs import Outputs
from aupt.pipeline.progress import Progress
from aupt.report.summary import Summary, frames_within, summarise

SUMMARY = "summary.csv"
_MEASURES = [field.name for field in fields(Summary)]
# Under the last two headings, a manifest's cells would read as labels in events.csv.
_RESERVED = {*_MEASURES, *EVENT_COLUMNS, "video", "unchecked", "level", "status"}
_ALL_OF_IT: Conditions = {"": [(0.0, np.inf)]}
_ADVICE = {
    "events.csv": f"make corrections in each video's own NAME{EVENTS}, and move this one away",
    SUMMARY: "move it away, then run aupt summarize",
}


def summarize_folder(root: Path, progress: Progress, intervals: Path | None = None) -> list[str]:
    """Writes both tables, and returns the names of the videos that have no result.

    If a result cannot be read, nothing is written: a table without it would look complete.
    """
    everyone = members_of(root)
    if not (members := [member for member in everyone if member.listed]):
        raise InputError(f"{root}: found no results of aupt predict or aupt segment in this folder")
    paths = {m.name: m.source.removesuffix(".csv") or m.name for m in everyone}
    conditions = read_intervals(intervals, paths) if intervals else {}
    problems, missing, rows, events = Problems(), [], {}, []
    with progress.task("Summarizing", len(members)) as advance:
        for member in members:
            stem, own = root / member.name, conditions.get(member.name, _ALL_OF_IT)
            if intervals and member.name not in conditions:
                progress.note(f"{intervals} lacks {member.name}, so its condition is left empty")
            if not beside(stem, FRAMES).exists():
                missing.append(member)
                continue
            with problems.at(stem):
                recorded = read_corrected(stem)
                for note in (*recorded.notes, *_overruns(member.name, recorded, own)):
                    progress.note(note)
                rows[member.name] = list(_rows(member, recorded, own))
                events.append(_events(member.name, recorded, own))
            advance(1)
    problems.raise_any()

    aus = sort_aus(row["au"] for own_rows in rows.values() for row in own_rows)
    for member in missing:
        own = conditions.get(member.name, _ALL_OF_IT)
        rows[member.name] = list(_empty_rows(member, member.aus or aus or [""], own))
    summary = pd.DataFrame([row for member in members for row in rows[member.name]])
    summary[_MEASURES] = summary[_MEASURES].astype(float).round(4)
    no_events = pd.DataFrame(columns=["video", "condition", *EVENT_COLUMNS])
    tables = {
        "events.csv": pd.concat(events) if events else no_events,
        SUMMARY: summary.astype({"events": "Int64", "truncated_events": "Int64"}),
    }
    for filename, table in tables.items():
        described = _described(table if intervals else table.drop(columns="condition"), members)
        with problems.at(filename):
            Outputs(root).write_shared(filename, partial(write_csv, described), _ADVICE[filename])
    problems.raise_any()
    return [member.name for member in missing]


def _keys(member: Member, condition: str, face: int, au: str) -> dict:
    keys = {"video": member.name, "condition": condition, "face": face, "au": au}
    return keys | {"unchecked": int(au in member.unchecked)}


def _rows(member: Member, recorded: Recorded, conditions: Conditions) -> Iterator[dict]:
    for condition, stretches in conditions.items():
        within = frames_within(recorded.time_s, stretches)
        for number, face in recorded.faces.items():
            for au, estimate in face.estimates.items():
                summary = summarise(recorded.time_s, estimate, within)
                yield _keys(member, condition, number, au) | asdict(summary)


def _empty_rows(member: Member, aus: Sequence[str], conditions: Conditions) -> Iterator[dict]:
    for condition in conditions:
        for face in range(member.faces):
            yield from (_keys(member, condition, face, au) | asdict(Summary()) for au in aus)


def _overruns(name: str, recorded: Recorded, conditions: Conditions) -> Iterator[str]:
    for condition, stretches in conditions.items():
        if any(start > recorded.time_s[-1] for start, _ in stretches):
            yield f"{name} ends at {recorded.time_s[-1]:.1f} s, before an interval of {condition!r}"


def _events(name: str, recorded: Recorded, conditions: Conditions) -> pd.DataFrame:
    """An event has a row for each condition that it starts in, or one with no condition."""
    events = recorded.events()
    masks = {c: frames_within(recorded.time_s, stretches) for c, stretches in conditions.items()}
    found = [[c for c in masks if masks[c][frame]] or [""] for frame in events["start_frame"]]
    events = events.iloc[np.repeat(np.arange(len(found)), list(map(len, found)))].copy()
    events.insert(0, "video", name)
    events.insert(1, "condition", pd.array([c for each in found for c in each], "object"))
    return events


def _described(table: pd.DataFrame, members: Sequence[Member]) -> pd.DataFrame:
    """With the manifest's columns after ``video``."""
    taken = _RESERVED | set(table.columns)
    cells: dict[str, dict[str, str]] = {}
    for member in members:
        for title, cell in member.columns.items():
            heading = f"manifest_{title}" if column_name(title) in taken else title
            cells.setdefault(heading, {})[member.name] = cell
    table = table.copy()
    for place, (heading, by_name) in enumerate(cells.items(), 1):
        table.insert(place, heading, table["video"].map(by_name))
    return table
