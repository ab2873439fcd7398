"""Telling whether a coder changed a moment's frame or its seconds, where the two disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event, Times, nearest
from aupt.formats.labels.event_table import POINTS
from aupt.formats.tables.table import Row

_UNITS = ("frame", "s")


def without_stale_cells(rows: Sequence[Row], found: Sequence[Event], time_s: Times) -> list[Row]:
    """Clear each cell that still holds the model's value, while its twin was changed.

    Args:
        rows: One AU's rows of an ``events.csv``.
        found: The events that the model found of that AU.
        time_s: (T,) the times of the frames.

    Returns:
        The rows. One stays as it is if it is invalid, or if it is not clear what was changed.
    """
    moments = np.array([[e.start, *(e.apex or (np.nan, np.nan)), e.end] for e in found], float)
    return [_without_stale(row, moments.reshape(-1, len(POINTS)), time_s) for row in rows]


def _without_stale(row: Row, moments: NDArray[np.float64], time_s: Times) -> Row:
    try:
        given = np.array([_both_units(row, point, time_s) for point in POINTS], float)
    except ValueError:
        return row
    # The row began as that one of the model's events with which it shares the most cells.
    unchanged = moments[:, :, None] == given
    shared = unchanged.sum((1, 2))
    if len(closest := np.flatnonzero(shared == shared.max(initial=1))) != 1:
        return row
    disagree = np.abs(np.diff(given)) > 0
    stale = {f"{POINTS[p]}_{_UNITS[u]}" for p, u in np.argwhere(unchanged[closest[0]] & disagree)}
    return replace(row, cells={name: cell for name, cell in row.cells.items() if name not in stale})


def _both_units(row: Row, point: str, time_s: Times) -> tuple[int | None, int | None]:
    """A moment's frame by its number, and by its seconds."""
    seconds = row.seconds(f"{point}_s")
    return row.integer(f"{point}_frame"), None if seconds is None else nearest(time_s, seconds)
