"""The CSV of py-feat's ``Fex``: a row for each face found in each frame that was looked at."""

import re
from collections.abc import Collection
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.facs import parse_au, runs, sort_aus
from aupt.formats.scores import ScoredFace, Scores, Signal, Values, by_frame, frame_numbers
from aupt.formats.wide_table import WideTable

_AU = re.compile(r"au\d\d?")
_RECT = ["facerectx", "facerecty", "facerectwidth", "facerectheight"]


def is_pyfeat_header(columns: Collection[str]) -> bool:
    return "frame" in columns and any(map(_AU.fullmatch, columns))


def read_pyfeat(table: WideTable, fps: float | None) -> Scores:
    if not fps:
        raise ValueError("py-feat does not store the frame rate; give --fps")
    aus = {parse_au(name): name for name in filter(_AU.fullmatch, table.columns)}
    cells = table.read(["frame", *_RECT, *aus.values()], ["input"])
    frames = frame_numbers(cells["frame"])
    if "input" in cells and pd.Series(cells["input"]).groupby(frames).nunique().max() > 1:
        raise ValueError("the input column names several videos; keep each in its own file")
    values = np.stack([cells[aus[au]] for au in sort_aus(aus)], 1)
    if ((values < 0) | (values > 1)).any():
        raise ValueError("its AU columns are not scores from 0 to 1, as those of py-feat are")
    x, y, width, height = (cells.get(name, np.full(len(frames), np.nan)) for name in _RECT)
    boxes = np.stack([x + width / 2, y + height / 2, np.maximum(width, height)], 1)

    length = int(frames.max()) + 1
    step = max(int(np.gcd.reduce(frames - frames.min())), 1)
    found = ~np.isnan(values).all(1)
    frames, rows = frames[found], np.hstack([boxes, values])[found]
    people = _follow(frames, rows[:, :3])
    faces = {}
    for face in range(people.max(initial=0) + 1):
        own = _fill_skipped(by_frame(rows[people == face], frames[people == face], length), step)
        signals = {au: Signal(own[:, 3 + i]) for i, au in enumerate(sort_aus(aus))}
        faces[face] = ScoredFace(signals, own[:, :3])
    notes = [f"has one frame in {step} only; those between are interpolated"] * (step > 1)
    return Scores(np.arange(length) / fps, faces, tuple(notes))


def _follow(frames: NDArray[np.int64], boxes: Values) -> NDArray[np.int64]:
    """Whose each row is. The order of a frame's rows says nothing, so it goes by place."""
    people = np.zeros(len(frames), np.int64)
    most = np.bincount(frames).max(initial=0)
    if most < 2 or np.isnan(boxes).any():
        return people
    order, places = np.lexsort((boxes[:, 0], frames)), list[complex]()
    centres = (boxes[:, 0] + 1j * boxes[:, 1]).tolist()
    for first, last in runs(frames[order]):
        rows, free = order[first : last + 1].tolist(), set(range(len(places)))
        pairs = sorted((abs(centres[r] - places[p]), r, p) for r, p in product(rows, free))
        for away, row, person in pairs:
            is_new = away > boxes[row, 2] and len(places) + len(rows) <= most
            if row in rows and person in free and not is_new:
                people[row], places[person] = person, centres[row]
                rows.remove(row)
                free.remove(person)
        people[rows] = len(places) + np.arange(len(rows))
        places += [centres[row] for row in rows]
    return people


def _fill_skipped(values: Values, step: int) -> Values:
    """Frames that ``skip_frames`` left out are no gaps, if the face was found on both sides."""
    before = np.flatnonzero(~np.isnan(values[:-step]).all(1))
    for ahead in range(1, step):
        values[before + ahead] = values[before] + ahead / step * (
            values[before + step] - values[before]
        )
    return values
