"""The CSV of OpenFace 1 and 2."""

import re
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Times, frame_period, parse_au, sort_aus
from aupt.formats.scores import ScoredFace, Scores, Signal, Values, by_frame, frame_numbers
from aupt.formats.wide_table import WideTable

MIN_CONFIDENCE = 0.75
_AU = re.compile(r"au\d\d?_[rc]")
_OUTLINE = (0, 8, 16, 19, 24)
"""The landmarks at the ears, the chin and the brows."""
_MAX_FPS = 500


def is_openface_header(columns: Collection[str]) -> bool:
    return any(map(_AU.fullmatch, columns))


def read_openface(table: WideTable, fps: float | None) -> Scores:
    """Each AU's intensity or, where it has none, its presence. Faces keep their ``face_id``."""
    if "frame" not in table.columns:
        raise ValueError("this is OpenFace's output for a single image, which has no events")
    # Sorted, so that _r comes after _c and takes its place.
    aus = {parse_au(name[:-2]): name for name in sorted(filter(_AU.fullmatch, table.columns))}
    outline = [f"{axis}_{point}" for axis in "xy" for point in _OUTLINE]
    known = ["frame", "face_id", "timestamp", "confidence", "success"]
    cells = table.read([*known, *outline, *aus.values()], [])
    # A run that was stopped leaves half a row.
    whole = ~np.isnan(cells["frame"] + cells.get("timestamp", 0) + cells.get("face_id", 0))
    cells = {name: column[whole] for name, column in cells.items()}
    if not whole.any():
        raise ValueError("no row has its frame, time and face")
    frames = _frames(cells)
    time_s, notes = _times(frames, cells.get("timestamp"), fps)

    ones = np.ones(len(frames))
    found = (cells.get("success", ones) == 1) & (cells.get("confidence", ones) >= MIN_CONFIDENCE)
    ids, boxes = cells.get("face_id", 0 * ones), _boxes(cells, outline)
    faces = {}
    for face in np.unique(ids):
        rows, signals = found & (ids == face), {}
        for au in sort_aus(aus):
            graded = aus[au].endswith("_r")
            values = (cells[aus[au]][rows] / (5 if graded else 1)).clip(0, 1)
            signals[au] = Signal(by_frame(values, frames[rows], len(time_s)), graded)
        faces[int(face)] = ScoredFace(signals, by_frame(boxes[rows], frames[rows], len(time_s)))
    return Scores(time_s, faces, notes)


def _frames(cells: Mapping[str, Values]) -> NDArray[np.int64]:
    """From 0. Some files give every row the number 0, and then only the times tell."""
    frames = frame_numbers(cells["frame"])
    if frames.any() or "timestamp" not in cells:
        return frames - min(frames.min(), 1)
    return np.unique(cells["timestamp"], return_inverse=True)[1]


def _times(
    frames: NDArray[np.int64], stamps: Values | None, fps: float | None
) -> tuple[Times, tuple[str, ...]]:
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


def _boxes(cells: Mapping[str, Values], outline: list[str]) -> Values:
    missing = np.full(len(cells["frame"]), np.nan)
    points = np.array([cells.get(name, missing) for name in outline]).reshape(2, len(_OUTLINE), -1)
    low, high = points.min(1), points.max(1)
    return np.stack([*(low + high) / 2, (high - low).max(0)], 1)
