"""Reading the CSV of OpenFace 1 and 2."""

import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Times, frame_period, parse_au, sort_aus
from aupt.formats.scores.people import CONFIDENT, Detections, Rows, find_people
from aupt.formats.scores.signals import (
    AUSignal,
    FaceScores,
    ImportedScores,
    Values,
    by_frame,
    check_distinct,
    frame_numbers,
)
from aupt.formats.tables.numeric import NumericTable

_AU = re.compile(r"au\d\d?_[rc]")
_OUTLINE = [f"{axis}_{point}" for axis in "xy" for point in (0, 8, 16, 19, 24)]
"""The landmarks at the ears, the chin and the brows."""
_POSITION = ["pose_tx", "pose_ty", "pose_tz"]
"""The head's position in millimetres from the camera."""
_FACE_MM = 150
_MAX_INTENSITY = 5
_MAX_FPS = 500


def is_openface_header(columns: Collection[str]) -> bool:
    """Whether a table with these column names is OpenFace's output."""
    return any(map(_AU.fullmatch, columns))


def read_openface(table: NumericTable, fps: float | None) -> ImportedScores:
    """Read each person's AU intensities from OpenFace's output for one video.

    An AU without an intensity (``AU28_r``) is read from its presence (``AU28_c``).

    Args:
        table: The CSV file.
        fps: The frame rate, used only if the file's timestamps are missing or implausible.

    Raises:
        ValueError: If the file is not such an output, or neither it nor ``fps`` gives the times.
    """
    if "frame" not in table.columns:
        raise ValueError("this is OpenFace's output for a single image, which has no events")
    # Sorted, so that _r comes after _c and takes its place.
    aus = {parse_au(name[:-2]): name for name in sorted(filter(_AU.fullmatch, table.columns))}
    known = ["frame", "face_id", "timestamp", "confidence", "success"]
    position = [] if set(_OUTLINE) <= set(table.columns) else _POSITION
    cells = table.read([*known, *_OUTLINE, *position, *aus.values()], [])
    # A run that was stopped leaves half a row.
    whole = ~np.isnan(cells["frame"] + cells.get("timestamp", 0) + cells.get("face_id", 0))
    if not whole.any():
        raise ValueError("no row has its frame, time and face")
    cells = {name: column[whole] for name, column in cells.items()}
    frames = _frames(cells)
    time_s, time_notes = _times(frames, cells.get("timestamp"), fps)

    ones = np.ones(len(frames))
    cells = {"face_id": 0 * ones, "confidence": ones, "success": ones} | cells
    found = (cells["success"] == 1) & (cells["confidence"] >= CONFIDENT)
    cells, frames = {name: column[found] for name, column in cells.items()}, frames[found]
    intensities = [cells[name] for name in aus.values() if name.endswith("_r")]
    boxes = _landmark_boxes(cells)
    places = _pose_boxes(cells) if position else boxes
    people, notes = _people(cells, frames, places)
    faces = {}
    for number, rows in people.items():
        signals = {}
        for au in sort_aus(aus):
            graded = aus[au].endswith("_r")
            values = (cells[aus[au]][rows] / (_MAX_INTENSITY if graded else 1)).clip(0, 1)
            signals[au] = AUSignal(by_frame(values, frames[rows], len(time_s)), graded)
        typical_x = float(np.median(places[rows, 0])) if np.isfinite(places).all(1).any() else None
        own_boxes = by_frame(boxes[rows], frames[rows], len(time_s))
        faces[number] = FaceScores(signals, own_boxes, typical_x)
    return ImportedScores(time_s, faces, (*time_notes, *notes, *_check_scale(intensities)))


def _people(
    cells: Mapping[str, Values], frames: NDArray[np.int64], places: Values
) -> tuple[dict[int, Rows], list[str]]:
    """Each person's rows, and notes.

    ``face_id`` is one of the tracker's slots. When faces are lost and found again, they take
    whichever is free, so it stands for a person only where the file has no positions.
    """
    ids = cells["face_id"].astype(np.int64)
    by_id = {int(slot): np.flatnonzero(ids == slot) for slot in np.unique(ids)}
    for rows in by_id.values():
        check_distinct(frames[rows])
    if len(placed := np.flatnonzero(np.isfinite(places).all(1))):
        confidence = cells["confidence"][placed]
        detections = Detections(frames[placed], places[placed], confidence, ids[placed])
        people, notes = find_people(detections)
        return {number: placed[rows] for number, rows in people.items()}, notes
    swapped = (
        "has no landmarks or head positions, so faces go by face_id, and people may be swapped"
        " after OpenFace lost one; run it with -2Dfp or -pose"
    )
    return by_id or {0: placed}, [swapped] if len(by_id) > 1 else []


def _check_scale(intensities: list[Values]) -> list[str]:
    """Notes on intensities that may not be on OpenFace's scale, or an error if they cannot be."""
    highest = np.fmax.reduce(np.ravel(intensities), initial=0)
    # A fit that is not clipped overshoots a little.
    if highest > 2 * _MAX_INTENSITY:
        raise ValueError(
            f"its intensities reach {highest:g}, but OpenFace's go from 0 to {_MAX_INTENSITY};"
            " give the file as OpenFace wrote it"
        )
    rescaled = (
        f"no intensity passes 1, so the file may have been rescaled; aupt expects OpenFace's"
        f" scale of 0 to {_MAX_INTENSITY}, and by default finds events from 1 up"
    )
    return [rescaled] if 0 < highest <= 1 else []


def _frames(cells: Mapping[str, Values]) -> NDArray[np.int64]:
    """Each row's frame, from 0. Where every row has the number 0, the timestamps tell it."""
    frames = frame_numbers(cells["frame"])
    if frames.any() or "timestamp" not in cells:
        return frames - min(frames.min(), 1)
    return np.unique(cells["timestamp"], return_inverse=True)[1]


def _times(
    frames: NDArray[np.int64], stamps: Values | None, fps: float | None
) -> tuple[Times, tuple[str, ...]]:
    """The time of every frame, also of those without a row, and notes on where it came from."""
    every = np.arange(frames.max() + 1)
    listed, rows = np.unique(frames, return_index=True)
    rate = None
    if stamps is not None and len(listed) > 1 and (np.diff(stamps[rows]) > 0).all():
        period = frame_period(np.interp(every[listed[0] :], listed, stamps[rows]))
        # A face that shows up late has no rows for the frames before.
        own = np.interp(every, listed, stamps[rows]) + period * np.minimum(every - listed[0], 0)
        own, rate = own - own[0], 1 / period
        if rate <= _MAX_FPS and fps and abs(fps / rate - 1) > 0.01:
            return own, (f"kept its own times, at {rate:.4g} frames a second, and not --fps",)
        if rate <= _MAX_FPS:
            return own, ()
    if fps:
        return every / fps, ()
    if rate:
        return own, (
            f"its timestamps say {rate:.0f} frames a second; if that is wrong, give --fps",
        )
    raise ValueError("its timestamps do not rise from frame to frame; give --fps")


def _landmark_boxes(cells: Mapping[str, Values]) -> Values:
    """(N, 3) each face's centre and size in pixels, or NaN if the file has no landmarks."""
    missing = np.full(len(cells["frame"]), np.nan)
    points = np.array(np.split(np.array([cells.get(name, missing) for name in _OUTLINE]), 2))
    low, high = points.min(1), points.max(1)
    return np.stack([*(low + high) / 2, (high - low).max(0)], 1)


def _pose_boxes(cells: Mapping[str, Values]) -> Values:
    """(N, 3) each face's centre and size as a camera with a focal length of 1 would see them."""
    missing = np.full(len(cells["frame"]), np.nan)
    x, y = (cells.get(name, missing) for name in _POSITION[:2])
    # The depth is OpenFace's least certain guess, and its error carries over into x and y.
    depth = np.fmax(cells.get("pose_tz", missing), 1)
    return np.stack([x, y, np.full(len(x), _FACE_MM)], 1) / depth[:, None]
