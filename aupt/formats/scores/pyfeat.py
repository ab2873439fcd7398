"""Reading the CSV of py-feat, which has a row for each face in each frame that it looked at."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from aupt.facs import parse_au, sort_aus
from aupt.formats.scores.people import Detections, find_people
from aupt.formats.scores.signals import (
    AUSignal,
    FaceScores,
    ImportedScores,
    Values,
    by_frame,
    frame_numbers,
)
from aupt.formats.tables.numeric import NumericTable

MIN_FACE_SCORE = 0.5
"""py-feat's default threshold for a detection."""
_AU = re.compile(r"au\d\d?")
_RECT = ["facerectx", "facerecty", "facerectwidth", "facerectheight"]


def is_pyfeat_header(columns: Collection[str]) -> bool:
    """Whether a table with these column names is py-feat's output for a video."""
    return "frame" in columns and any(map(_AU.fullmatch, columns))


def read_pyfeat(table: NumericTable, fps: float | None) -> ImportedScores:
    """Read each person's AU probabilities from py-feat's output for one video.

    Args:
        table: The CSV file.
        fps: The video's frame rate, which the file does not store.

    Raises:
        ValueError: If ``fps`` is missing, or the file is not such an output.
    """
    if not fps:
        raise ValueError("py-feat does not store the frame rate; give --fps")
    columns = {parse_au(name): name for name in filter(_AU.fullmatch, table.columns)}
    aus = sort_aus(columns)
    cells = table.read(["frame", *_RECT, "facescore", *columns.values()], ["input"])
    frames = frame_numbers(cells["frame"])
    if "input" in cells and pd.Series(cells["input"]).groupby(frames).nunique().max() > 1:
        raise ValueError("the input column names several videos; keep each in its own file")
    values = np.stack([cells[columns[au]] for au in aus], 1)
    if ((values < 0) | (values > 1)).any():
        raise ValueError("its AU columns are not scores from 0 to 1, as those of py-feat are")
    x, y, width, height = (cells.get(name, np.full(len(frames), np.nan)) for name in _RECT)
    boxes = np.stack([x + width / 2, y + height / 2, np.maximum(width, height)], 1)
    confidence = np.nan_to_num(cells.get("facescore", np.ones(len(frames))), nan=1)
    length = int(frames.max()) + 1
    step = max(int(np.gcd.reduce(frames - frames.min())), 1)

    # Some versions score a blank picture where they find no face. Only the box tells.
    found = ~np.isnan(values).all(1) & (confidence >= MIN_FACE_SCORE)
    if has_boxes := set(_RECT) <= cells.keys():
        found &= np.isfinite(boxes).all(1) & (boxes[:, 2] > 0)
    frames, boxes, values = frames[found], boxes[found], values[found]
    people, notes = {0: np.arange(len(frames))}, list[str]()
    if has_boxes and len(frames):
        people, notes = find_people(Detections(frames, boxes, confidence[found], 0 * frames))

    faces = {}
    for number, rows in people.items():
        own = by_frame(np.hstack([boxes[rows], values[rows]]), frames[rows], length)
        own = _fill_skipped(own, step)
        signals = {au: AUSignal(column) for au, column in zip(aus, own.T[3:], strict=True)}
        typical_x = float(np.median(boxes[rows, 0])) if has_boxes and len(rows) else None
        faces[number] = FaceScores(signals, own[:, :3], typical_x)
    if step > 1:
        notes.append(f"has only one frame in {step}; those between are interpolated")
    return ImportedScores(np.arange(length) / fps, faces, tuple(notes))


def _fill_skipped(values: Values, step: int) -> Values:
    """Interpolate the frames that ``skip_frames`` left out, if both neighbours have the face."""
    before = np.flatnonzero(~np.isnan(values[:-step]).all(1))
    for ahead in range(1, step):
        values[before + ahead] = values[before] + ahead / step * (
            values[before + step] - values[before]
        )
    return values
