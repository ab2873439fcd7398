"""One video's result, open for editing. The files are the truth, and this is only their cache."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock

import numpy as np
from filelock import FileLock

from aupt.facs import split_target
from aupt.formats.files import read_bytes, read_xml, reading
from aupt.formats.labels.elan_media import DIGEST_PROPERTY, read_property
from aupt.formats.results.corrections import apply_event_table, read_corrected, read_marked_frames
from aupt.formats.results.reviewed import write_reviewed
from aupt.formats.results.stored import (
    ELAN,
    EVENTS,
    FRAMES,
    REVIEWED,
    Mask,
    StoredResult,
    sibling_path,
)
from aupt.formats.tables.table import SPREADSHEET_SUFFIXES, read_table
from aupt.review.backups import back_up, holds_more_than
from aupt.review.changes import Change, ConflictError, Lane
from aupt.review.event_file import EventFile

_MARK_COLUMNS = ("face", "au", "start_s", "end_s")


@dataclass(frozen=True)
class Snapshot:
    """What a result's files held at one moment."""

    version: Mapping[Path, str]
    """A stamp for each of the files."""
    prediction: str
    """The stamp of ``frames.csv``. It changes if the video is predicted again."""
    frames: StoredResult
    """The model's scores, without events."""
    events: EventFile
    marks: Mapping[Lane, Mask]

    def reviewed(self, face: int, au: str) -> Mask:
        """(T,) where a lane is reviewed. A combination that follows its parts is where they are."""
        parts = split_target(au) if au in self.frames.faces[face].combined else [au]
        nowhere = np.zeros(len(self.frames.time_s), bool)
        return np.logical_and.reduce([self.marks.get((face, part), nowhere) for part in parts])


class Document:
    """Reads and changes one video's corrections. Any thread may use it.

    Args:
        stem: The result's path without a suffix.
        lock: The file on which the servers of one folder take turns to save.
    """

    def __init__(self, stem: Path, lock: Path) -> None:
        self._stem, self._file_lock, self._lock = stem, FileLock(lock), RLock()
        self._events, self._marks = sibling_path(stem, EVENTS), sibling_path(stem, REVIEWED)
        self._cached: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        """Return the files' present contents, or raise ``InputError`` if they cannot be read."""
        with self._lock:
            version = self._version()
            if not self._cached or self._cached.version != version:
                self._cached = self._read(version)
            return self._cached

    def save(self, change: Change) -> list[str]:
        """Apply a change to the files as they are now.

        Returns:
            What the user should know, such as that a file was set aside.

        Raises:
            ConflictError: If the change does not fit the files. Then nothing is written.
            InputError: If the files cannot be read.
            OSError: If they cannot be written.
        """
        with self._lock, self._file_lock:
            before = self.snapshot()
            after = _changed(before, change)
            if self._version() != before.version:  # Another program saved in the meantime.
                return self.save(change)
            self._cached, notes = None, []
            # A crash between the two files must not leave a mark on events that nobody checked.
            if change.unmark:
                notes += self._write_marks(after)
            if after.events is not before.events:
                notes += self._write_events(before.events, after.events)
            if change.mark and not change.unmark:
                notes += self._write_marks(after)
            self._cached = replace(after, version=self._version())
            return notes

    def _read(self, version: Mapping[Path, str]) -> Snapshot:
        frames = read_marked_frames(self._stem)
        # Without other copies of the events to weigh, the large table need not be read again.
        has_copies = sibling_path(self._stem, ELAN).exists() or _spreadsheets(self._events)
        result = (
            read_corrected(self._stem) if has_copies else apply_event_table(frames, self._events)
        )
        marks = {
            (number, au): mask
            for number, face in frames.faces.items()
            for au, mask in face.reviewed.items()
        }
        events = EventFile.read(self._events, result)
        return Snapshot(version, version[sibling_path(self._stem, FRAMES)], frames, events, marks)

    def _version(self) -> dict[Path, str]:
        with reading(frames := sibling_path(self._stem, FRAMES)):
            status = frames.stat()
        edited = [self._events, self._marks, sibling_path(self._stem, ELAN)]
        edited += [*_spreadsheets(self._events), *_spreadsheets(self._marks)]
        # By content, as a file's date can be too coarse to tell two saves apart.
        stamps = {p: hashlib.sha256(read_bytes(p)).hexdigest() for p in edited if p.exists()}
        return {frames: f"{status.st_size}:{status.st_mtime_ns}", **stamps}

    def _copies_of_events(self) -> Iterator[Path]:
        yield from _spreadsheets(self._events)
        elan = sibling_path(self._stem, ELAN)
        if elan.exists() and read_property(read_xml(elan), DIGEST_PROPERTY):
            yield elan

    def _write_events(self, before: EventFile, after: EventFile) -> list[str]:
        notes = [] if before.is_whole() else [_keep(self._events)]
        if copies := list(self._copies_of_events()):
            # They would disagree with the table from now on. It takes over their corrections
            # first, so that the files are right wherever a crash stops this.
            spreadsheets = [path for path in copies if path.suffix != ELAN]
            notes += map(_set_aside, spreadsheets)
            before.write(self._events)
            notes += (_set_aside(path) for path in copies if path not in spreadsheets)
        after.write(self._events)
        return notes

    def _write_marks(self, after: Snapshot) -> list[str]:
        notes = [_set_aside(path) for path in _spreadsheets(self._marks)]
        if self._marks.exists():
            table = read_table(self._marks, {"au", "end_s"}.issubset, "au and end_s")
            cells = [row[column] for row in table.rows for column in _MARK_COLUMNS]
            if holds_more_than(
                self._marks, [*cells, *(table.titles.get(c, "") for c in _MARK_COLUMNS)]
            ):
                notes.append(_keep(self._marks))
        write_reviewed(self._marks, after.frames.time_s, after.marks)
        return notes


def _changed(before: Snapshot, change: Change) -> Snapshot:
    if change.prediction != before.prediction:
        raise ConflictError("the video has been predicted again")
    length = len(before.frames.time_s)
    try:
        face = before.frames.faces[before.frames.number(change.face)]
        lane = change.face, face.checked_au(change.au)
    except ValueError as error:
        raise ConflictError(str(error)) from None
    if lane[1] in face.combined:
        raise ConflictError(f"{lane[1]} follows its parts; change those")
    if change.last_frame >= length:
        raise ConflictError(f"the video has only {length} frames")

    events, mask = before.events, before.reviewed(*lane)
    if (annotations := change.applied_to(old := events.lanes.get(lane, []))) != old:
        events = events.with_lane(lane, annotations, before.frames)
    for spans, is_reviewed in ((change.unmark, False), (change.mark, True)):
        for first, last in spans:
            mask[first : last + 1] = is_reviewed
    return replace(before, events=events, marks={**before.marks, lane: mask})


def _spreadsheets(table: Path) -> list[Path]:
    return [path for path in map(table.with_suffix, sorted(SPREADSHEET_SUFFIXES)) if path.exists()]


def _keep(path: Path) -> str:
    return f"{path.name} held more than aupt rewrites, so it is also kept as {back_up(path).name}."


def _set_aside(path: Path) -> str:
    backup = back_up(path)
    path.unlink()
    return f"{path.name} would be out of date, so it is now {backup.name}. Nothing in it is lost."
