"""A video's result as it is stored in a results folder: its file names, and reading it back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.facs import (
    Estimate,
    Event,
    Level,
    Phase,
    Phases,
    Segment,
    Times,
    combine,
    parse_target,
    split_target,
)
from aupt.formats.labels.builder import CodingBuilder
from aupt.formats.labels.elan_media import DIGEST_PROPERTY
from aupt.formats.labels.elan_tiers import AS_ONE
from aupt.formats.labels.event_table import event_segments
from aupt.formats.labels.facs_string import FacsCode
from aupt.formats.results.elan import write_elan
from aupt.formats.results.tables import PHASE_NAMES, PLACEMENT, events_table
from aupt.formats.scores.signals import Values, by_frame, frame_numbers
from aupt.formats.tables.numeric import NumericTable
from aupt.formats.tables.table import column_name

FRAMES, EVENTS, ELAN, REVIEWED = ".frames.csv", ".events.csv", ".eaf", ".reviewed.csv"
TIMELINE, OVERLAY = ".timeline.png", ".overlay.mp4"

Mask = NDArray[np.bool_]
"""(T,) a truth value for each frame."""


@dataclass(frozen=True)
class StoredFace:
    """One face's stored scores and events, by AU."""

    boxes: Values
    """(T, 3) the face's x, y and size."""
    estimates: Mapping[str, Estimate]
    """Their asymmetry is NaN outside the model's own events, as it was not measured there."""
    grades: Mapping[tuple[str, Event], Level] = field(default_factory=dict)
    """The level of each event, by AU and event."""
    unknown: Mapping[str, Sequence[Segment]] = field(default_factory=dict)
    """The stretches that a coder marked as unknown. The estimates have them as not observed."""
    reviewed: Mapping[str, Mask] = field(default_factory=dict)
    """For every AU, the frames that are marked as reviewed, whether observed or not."""
    added: tuple[str, ...] = ()
    """The AUs that the model lacks and a coder added. They have no score and no intensity, and are
    observed only where they are reviewed, and in their events with a frame on either side."""
    combined: tuple[str, ...] = ()
    """The combinations that follow their parts, in events and in what is reviewed."""
    roll: float = 0.0
    """The head's mean roll in degrees, which tells a video that lies on its side."""

    @property
    def editable(self) -> list[str]:
        """The AUs whose events a coder can change and mark: all but the ``combined``."""
        return [au for au in self.estimates if au not in self.combined]

    def checked_au(self, text: str) -> str:
        """Normalize the name of one of the face's AUs, or of one that a coder may add.

        Raises:
            ValueError: If the text is no AU, or a combination that the result lacks.
        """
        if "+" in (au := parse_target(text)) and au not in self.estimates:
            raise ValueError(
                f"{au} is not among this result's AUs, {', '.join(self.estimates)};"
                " code each of its parts by itself"
            )
        return au

    def segments(self, au: str) -> Sequence[Segment]:
        """An AU's events and unknown stretches as segments, in order and without overlap."""
        builder = CodingBuilder(len(self.boxes), [au], Phase.NEUTRAL)
        events = self.estimates[au].events
        own = [s for e in events for s in event_segments(FacsCode(au, self.grades[au, e]), e)]
        for segment in [*own, *self.unknown[au]]:
            builder.paint(au, slice(segment.start, segment.end + 1), segment.phase, segment.level)
        return builder.coding().segments


@dataclass(frozen=True)
class StoredResult:
    """One video's result, read back from its files by ``read_frames`` or ``read_corrected``.

    Attributes:
        time_s: (T,) the times of the frames.
        faces: By their number in the tables.
        notes: What the user should know, such as which file's corrections were used.
        path: The ``frames.csv`` that it was read from.
    """

    time_s: Times
    faces: Mapping[int, StoredFace]
    notes: tuple[str, ...] = ()
    path: Path | None = None

    def number(self, face: int | None) -> int:
        """Check a face's number and return it. None stands for the only face.

        Raises:
            ValueError: If there is no such face, or ``face`` is None and there are several.
        """
        if face is None and len(self.faces) == 1:
            return next(iter(self.faces))
        if face is None or face not in self.faces:
            raise ValueError(f"face must be {' or '.join(map(str, self.faces))}")
        return face

    def events(self) -> pd.DataFrame:
        """The events of all faces, with the columns of ``events.csv``."""
        tables = [
            events_table(number, self.time_s, face.estimates, face.grades)
            for number, face in self.faces.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def model_phases(self, face: int, au: str) -> Phases:
        """(T,) the phases that the model gave an AU, read anew. Unknown if it lacks the AU."""
        assert self.path
        column = f"{column_name(au)}_phase"
        phases = np.full(len(self.time_s), Phase.UNKNOWN, np.int8)
        if column in (cells := _frames_table(self.path).read(["frame", "face"], [column])):
            rows = cells["face"] == face
            names = cells[column][rows]
            phases[frame_numbers(cells["frame"][rows])] = pd.Index(PHASE_NAMES).get_indexer(names)
        return phases

    def write_elan(self, path: Path, video: Path | None) -> None:
        """Write the events as an ELAN file, with a tier per AU and face, linked to ``video``."""
        write_elan(path, self._tiers(), self.time_s, video, {DIGEST_PROPERTY: self.digest()})

    def digest(self) -> str:
        """A short hash of the events, which is the same whichever file they were read from.

        Exported ELAN files store it to tell later which file was edited, so it must never change.
        """
        content = [
            (tier, int(segment.phase), segment.start, segment.end, int(segment.level))
            for tier, segments in self._tiers().items()
            for segment in segments
        ]
        return hashlib.sha256(repr(content).encode()).hexdigest()[:16]

    def _tiers(self) -> dict[str, Sequence[Segment]]:
        several = len(self.faces) > 1
        return {
            au + AS_ONE * ("+" in au) + f" (face {number})" * several: face.segments(au)
            for number, face in self.faces.items()
            for au in face.editable
        }


def sibling_path(stem: Path, suffix: str) -> Path:
    """The path of a result's file: ``results/p01`` and ``.eaf`` give ``results/p01.eaf``."""
    return stem.with_name(stem.name + suffix)


def nested_results(root: Path) -> list[Path]:
    """The folders below ``root`` that hold the results of another study or of an evaluation."""
    return [folder.parent for folder in root.glob("*/**/.aupt")]


def read_frames(path: Path) -> StoredResult:
    """Read the scores and boxes of a ``frames.csv``. The result has no events yet.

    Raises:
        InputError: If the file cannot be read, or rows are missing.
    """
    table = _frames_table(path)
    columns = [name.removesuffix("_score") for name in table.columns if name.endswith("_score")]
    sided = [column for column in columns if f"{column}_asymmetry" in table.columns]
    measures = [f"{column}_{kind}" for column in columns for kind in ("score", "intensity")]
    measures += [f"{column}_{kind}" for column in sided for kind in ("active", "asymmetry")]
    cells = table.read(["frame", "time_s", "face", *PLACEMENT[:3], "roll", *measures], [])
    frames, faces = frame_numbers(cells["frame"]), {}
    time_s = np.full(frames.max() + 1, np.nan)
    time_s[frames] = cells["time_s"]
    if np.isnan(time_s + cells["face"].sum()).any() or (np.diff(time_s) <= 0).any():
        raise InputError(f"{path}: rows are missing or damaged; delete the file and predict again")
    for number in np.unique(cells["face"]):
        rows, missing = cells["face"] == number, np.full(len(frames), np.nan)
        values = np.stack([cells.get(name, missing) for name in (*PLACEMENT[:3], *measures)], 1)
        own = by_frame(values[rows], frames[rows], len(time_s))
        signals = dict(zip(measures, own.T[3:], strict=True))
        estimates = {
            parse_target(column.replace("_", "+")): _estimate(column, signals) for column in columns
        }
        roll = np.angle(np.nansum(np.exp(1j * np.deg2rad(cells.get("roll", missing)[rows]))), True)
        faces[int(number)] = StoredFace(own[:, :3], estimates, roll=float(roll))
    combined = tuple(
        au for au in estimates if all(_is_combined(au, face.estimates) for face in faces.values())
    )
    faces = {number: replace(face, combined=combined) for number, face in faces.items()}
    return StoredResult(time_s, faces, path=path)


def _frames_table(path: Path) -> NumericTable:
    return NumericTable(path, {"frame", "time_s", "face"}.issubset, "frame, time_s and face")


def _is_combined(au: str, estimates: Mapping[str, Estimate]) -> bool:
    """Whether an AU was worked out from its parts. A trained detector has scores of its own."""
    parts = split_target(au)
    if len(parts) == 1 or not set(parts) <= set(estimates):
        return False
    return np.array_equal(combine(au, estimates).score, estimates[au].score, equal_nan=True)


def _estimate(column: str, signals: Mapping[str, Values]) -> Estimate:
    if (asymmetry := signals.get(f"{column}_asymmetry")) is not None:
        # The 0 outside events would make every event that a coder adds look symmetric.
        asymmetry = np.where(signals[f"{column}_active"] == 1, asymmetry, np.nan)
    score, intensity = signals[f"{column}_score"], signals[f"{column}_intensity"]
    return Estimate(score, (), intensity, asymmetry=asymmetry)
