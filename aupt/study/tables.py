"""The tables of a whole study: ``events.csv``, and ``summary.csv`` for statistics."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from aupt.errors import InputError, Problems
from aupt.facs import sort_aus
from aupt.formats.intervals import Conditions
from aupt.formats.results.corrections import read_corrected
from aupt.formats.results.photos import PHOTOS
from aupt.formats.results.stored import EVENTS, REVIEWED, StoredResult
from aupt.formats.results.tables import EVENT_COLUMNS, write_csv
from aupt.formats.tables.table import column_name
from aupt.progress import Progress
from aupt.study.conditions import KeptIntervals
from aupt.study.fileset import FileSet
from aupt.study.members import Member, Study, shared_recipe
from aupt.study.outputs import HIDDEN
from aupt.study.summary import Frames, Summary, frames_within, split_into_bins, summarise

SUMMARY, ALL_EVENTS, BINNED = "summary.csv", "events.csv", "summary.binned.csv"
_MEASURES = [field.name for field in fields(Summary)]
# Under the last two headings, a manifest's cells would read as labels in events.csv.
_RESERVED = {*_MEASURES, *EVENT_COLUMNS, "video", "unchecked", "level", "status"}
_WHOLE_VIDEO: Conditions = {"": [(0.0, np.inf)]}
_ADVICE = {
    ALL_EVENTS: f"make corrections in each video's own NAME{EVENTS}, and move this one away",
    SUMMARY: "move it away, then run aupt summarize",
    BINNED: "move it away, then run aupt summarize --bin",
}
_NAMES_SHOWN = 5
_FAR_PAST_S = 60
"""An interval may end this long after its video, or the video's own length if that is more."""

_Rows = dict[tuple[str, float, int], dict[str, Summary]]
"""One video's summaries by condition, start of the bin and face, and then by AU."""


@dataclass(frozen=True)
class Tables:
    events: pd.DataFrame
    summary: pd.DataFrame
    binned: pd.DataFrame | None = None


def write_tables(
    root: Path,
    progress: Progress,
    intervals: Path | Literal[False] | None = None,
    bin_s: float | None = None,
) -> Tables:
    """Build the tables of the study in a folder, and write them there.

    If a result cannot be read, nothing is written: a table without it would look complete.

    Args:
        root: The folder of results.
        progress: Receives the notes.
        intervals: A table of conditions, which the folder keeps from now on. With None it goes on
            with those that it has, and False drops them.
        bin_s: The length of the bins of a second summary. With None, one that the folder has is
            kept up to date.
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
        if bin_s is None and (root / BINNED).exists():
            bin_s = files[BINNED].read().about.get("bin_s")
        tables = build_tables(study, progress, kept, bin_s)
        # Format 1 kept no record of its intervals.
        if intervals is None and not about and _loses_conditions(root / SUMMARY, tables.summary):
            progress.note(
                f"{SUMMARY} had conditions, which an earlier aupt did not keep. To have them back"
                f" for good, run: aupt summarize {root} --intervals FILE"
            )
        problems = Problems()
        for name, table, record in (
            (ALL_EVENTS, tables.events, None),
            (SUMMARY, tables.summary, {"intervals": kept and vars(kept)}),
            (BINNED, tables.binned, {"bin_s": bin_s}),
        ):
            if table is not None:
                with problems.at(name):
                    files[name].write({name: partial(write_csv, table)}, record)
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
    study: Study,
    progress: Progress,
    intervals: KeptIntervals | None = None,
    bin_s: float | None = None,
) -> Tables:
    """Read every result with its corrections. A member without a result gets empty rows."""
    members = study.members
    conditions = intervals.of(study) if intervals else {}
    if intervals and (whole := [m.name for m in members if m.name not in conditions]):
        progress.note(f"{intervals.name} lacks {some_names(whole)}, so the condition is left empty")
    problems, events, rows, binned = Problems(), [], dict[str, _Rows](), dict[str, _Rows]()
    added = defaultdict[str, list[str]](list)
    format_1 = study.recipe.get("aupt_version") == "0.1.0"
    with progress.task("Summarizing", len(members)) as advance:
        for name in (member.name for member in members if study.has_result(member)):
            own = conditions.get(name, _WHOLE_VIDEO)
            with problems.at(intervals.path if intervals else name):
                stored = read_corrected(study.root / name)
                for note in (*stored.notes, *_overruns(name, stored, own)):
                    progress.note(note)
                for au in {au for face in stored.faces.values() for au in face.added}:
                    added[au].append(name)
                rows[name] = _rows(stored, own, None, format_1)
                binned[name] = _rows(stored, own, bin_s, format_1) if bin_s else {}
                events.append(_events(name, stored, own))
            advance(1)
    problems.raise_any()

    origins = {name: study.outputs.origin(name) for name in rows}
    recipes = {name: origin and shared_recipe(origin) for name, origin in origins.items()}
    if foreign := [name for name in rows if study.recipe and recipes[name] != study.recipe]:
        progress.note(
            f"Not known to have the model and settings of the other results: {some_names(foreign)}"
        )
    if missing := [member.name for member in members if member.name not in rows]:
        progress.note(f"No result, so the rows are empty: {some_names(missing)}")
    for au in sort_aus(added):
        progress.note(
            f"{au} is not among the predicted AUs, but is coded in {some_names(added[au])}; check"
            f" that it is meant. It has a rate only where NAME{REVIEWED} marks it as reviewed"
        )
    aus = study.recipe.get("aus") or sort_aus(
        au for own in rows.values() for part in own.values() for au in part if au not in added
    )
    faces = range(study.recipe.get("settings", {}).get("faces", 1))
    for name in missing:
        empty = dict.fromkeys(aus or [""], Summary())
        keys = product(conditions.get(name, _WHOLE_VIDEO), [np.nan], faces)
        rows[name] = binned[name] = dict.fromkeys(keys, empty)

    def shown(table: pd.DataFrame) -> pd.DataFrame:
        table = table if intervals else table.drop(columns="condition")
        return with_manifest_columns(table, members, _RESERVED)

    unchecked = {
        m.name: (recipes.get(m.name) or study.recipe).get("unchecked_aus", ()) for m in members
    }
    no_events = pd.DataFrame(columns=["video", "condition", *EVENT_COLUMNS])
    return Tables(
        shown(pd.concat(events, ignore_index=True) if events else no_events),
        shown(_summary(rows, unchecked, sort_aus(added)).drop(columns="bin_start_s")),
        shown(_summary(binned, unchecked, sort_aus(added))) if bin_s else None,
    )


def _summary(
    rows: Mapping[str, _Rows], unchecked: Mapping[str, Collection[str]], added: Sequence[str]
) -> pd.DataFrame:
    """The videos come in the order of ``unchecked``. All have rows for the ``added`` AUs."""
    cells = []
    for name in unchecked:
        for key, by_au in rows[name].items():
            duration_s = next(iter(by_au.values())).duration_s
            uncoded = {au: Summary.unobserved(duration_s) for au in added if au not in by_au}
            cells += [
                (name, *key, au, int(au in unchecked[name]), *vars(summary).values())
                for au, summary in (by_au | uncoded).items()
            ]
    columns = ["video", "condition", "bin_start_s", "face", "au", "unchecked", *_MEASURES]
    table = pd.DataFrame(cells, columns=columns)
    table[_MEASURES] = table[_MEASURES].astype(float).round(4)
    return table.astype({"events": "Int64", "truncated_events": "Int64"})


def some_names(names: Sequence[str]) -> str:
    """List the first few names for a message, and count the others."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def _rows(
    stored: StoredResult, conditions: Conditions, bin_s: float | None, format_1: bool
) -> _Rows:
    time_s, parts = stored.time_s, dict[tuple[str, float], Frames]()
    for condition, stretches in conditions.items():
        frames = np.flatnonzero(frames_within(time_s, stretches))
        bins = split_into_bins(time_s, frames, bin_s) if bin_s else {0.0: frames}
        parts |= {(condition, start_s): own for start_s, own in bins.items()}
    rows: _Rows = {(*part, number): {} for part in parts for number in stored.faces}
    for number, face in stored.faces.items():
        for au, estimate in face.estimates.items():
            summaries = summarise(time_s, estimate, face.reviewed[au], parts.values(), format_1)
            for part, summary in zip(parts, summaries, strict=True):
                rows[*part, number][au] = summary
    return rows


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
