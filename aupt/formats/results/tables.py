"""Building and writing the result tables, ``frames.csv`` and ``events.csv``."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.facs import SCALES, Estimate, Event, Level, Phase, Times, is_truncated
from aupt.formats.labels.event_table import POINTS

PLACEMENT = ("face_x", "face_y", "face_size", "yaw", "pitch", "roll")
PHASE_NAMES = [phase.name.lower() for phase in Phase if Phase.NEUTRAL <= phase <= Phase.OFFSET]
_PHASES = pd.CategoricalDtype(PHASE_NAMES)
EVENT_COLUMNS = {
    "face": "int64",
    "au": "str",
    **{f"{point}_frame": "int64" for point in POINTS},
    **{f"{point}_s": "float64" for point in POINTS},
    "peak_intensity": "float64",
    "peak_level": "object",
    "score": "float64",
    "truncated": "int64",
    "peak_asymmetry": "float64",
}
_FORMULA = re.compile(r"(?![+-][\d.,]*\Z)\s*[=+\-@]|[\t\r]")


def frames_table(
    face: int,
    time_s: Times,
    tracked: NDArray[np.bool_],
    placement: NDArray[np.floating],
    estimates: Mapping[str, Estimate],
    phased: bool = True,
) -> pd.DataFrame:
    """Build one face's part of ``frames.csv``, with a row per frame.

    Args:
        face: The face's number.
        time_s: (T,) the times of the frames.
        tracked: (T,) whether the face was found.
        placement: (T, 6) its box and head pose, in the order of ``PLACEMENT``.
        estimates: By AU. Each gives a score, active, phase, intensity and level column.
            Those that have sides also give an asymmetry column, at the end of the table.
        phased: False leaves the phases empty, as a photograph has none.
    """
    shown = np.where(tracked[:, None], placement.astype(float).round(1), np.nan)
    columns: dict[str, object] = {
        "frame": np.arange(len(time_s)),
        "time_s": time_s.round(4),
        "face": face,
        "tracked": tracked.astype(int),
        **dict(zip(PLACEMENT, shown.T, strict=True)),
    }
    for au, estimate in estimates.items():
        active, unseen = estimate.phases > Phase.NEUTRAL, ~estimate.observed
        phases = estimate.phases if phased else np.full(len(time_s), Phase.UNKNOWN)
        levels, names = _levels(estimate)
        columns |= {
            f"{au}_score": estimate.score.round(6),
            f"{au}_active": pd.arrays.IntegerArray(active.astype(np.int8), unseen),
            f"{au}_phase": pd.Categorical.from_codes(phases, dtype=_PHASES),
            f"{au}_intensity": estimate.intensity.round(3),
            f"{au}_level": pd.Categorical.from_codes(levels, names, ordered=True),
        }
    # These come last, so that an AU's five columns lie in the same place with and without sides.
    for au, estimate in estimates.items():
        if estimate.asymmetry is not None:
            columns[f"{au}_asymmetry"] = _rounded_asymmetry(estimate.asymmetry)
    return pd.DataFrame(columns)


def events_table(
    face: int,
    time_s: Times,
    estimates: Mapping[str, Estimate],
    grades: Mapping[tuple[str, Event], Level] | None = None,
) -> pd.DataFrame:
    """Build one face's part of ``events.csv``, with a row per event, ordered by their start.

    Args:
        face: The face's number.
        time_s: (T,) the times of the frames.
        estimates: By AU.
        grades: A coder's level for each AU and event, to use instead of the estimated levels.
    """
    rows: list[tuple] = []
    for au, estimate in estimates.items():
        observed, (levels, names) = estimate.observed, _levels(estimate)
        for event in estimate.events:
            peak = peak_frame(event, estimate)
            level = names[levels[peak]] if levels[peak] > 0 else None
            frames = [event.start, *(event.apex or (None, None)), event.end]
            rows.append(
                (
                    *(face, au, *frames),
                    *(np.nan if frame is None else time_s[frame].round(4) for frame in frames),
                    estimate.intensity[peak].round(3),
                    level_name(grades[au, event]) if grades else level,
                    np.fmax.reduce(estimate.score[event.frames]).round(6),
                    any(is_truncated(event, observed)),
                    peak_asymmetry(event, estimate),
                )
            )
    rows.sort(key=lambda row: row[2])
    return pd.DataFrame(
        {
            name: pd.Series(cells, dtype="Int64" if kind == "int64" and None in cells else kind)
            for index, (name, kind) in enumerate(EVENT_COLUMNS.items())
            for cells in [[row[index] for row in rows]]
        }
    )


def peak_frame(event: Event, estimate: Estimate) -> int:
    """The strongest frame of the apex or, if phases were not coded, of the whole event."""
    first, last = event.apex or (event.start, event.end)
    return first + _strongest(estimate.intensity[first : last + 1])


def peak_asymmetry(event: Event, estimate: Estimate) -> float:
    """The asymmetry at an event's peak, or NaN if none was measured in the event.

    A coder can move the peak to a frame whose asymmetry was not measured. Then the value comes
    from the strongest of the event's frames that have one.
    """
    if estimate.asymmetry is None:
        return np.nan
    frame, frames = peak_frame(event, estimate), np.arange(event.start, event.end + 1)
    measured = frames[~np.isnan(estimate.asymmetry[frames])]
    if len(measured) and frame not in measured:
        frame = measured[_strongest(estimate.intensity[measured])]
    return float(_rounded_asymmetry(estimate.asymmetry[frame]))


def _strongest(intensity: NDArray[np.float64]) -> int:
    # Rounded as in frames.csv, so that a result has the same peaks when it is read back.
    return int(np.nan_to_num(intensity.round(3), nan=-1).argmax())


def _rounded_asymmetry(asymmetry: NDArray[np.float64]) -> NDArray[np.float64]:
    return asymmetry.round(3) + 0.0  # Adding 0 turns -0.0 into 0.0.


def level_name(level: Level) -> str | None:
    """A level as the tables spell it, such as "C" or "high", or None if it is ungraded."""
    if level == Level.UNGRADED:
        return None
    return level.name if level <= Level.E else level.name.lower()


def _levels(estimate: Estimate) -> tuple[NDArray[np.int64], list[str]]:
    """An index per frame into the names of the levels, or -1 where there is nothing to say."""
    if estimate.level_scores is None:
        return np.full(len(estimate.score), -1), []
    levels = (1 + estimate.level_scores.argmax(1)) * (estimate.phases > Phase.NEUTRAL)
    names = ["none", *SCALES[estimate.level_scores.shape[1]]]
    return np.where(estimate.observed, levels, -1), names


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table as CSV, with the same bytes on every system and formulas escaped."""
    table = table.rename(columns=as_text)
    for name in [name for name, kind in table.dtypes.items() if kind in ("object", "str")]:
        table[name] = table[name].map(as_text)
    table.to_csv(path, index=False, lineterminator="\n", errors="backslashreplace")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet program would run as a formula.

    >>> [as_text(cell) for cell in ("=1+1", "-3.5", "007")]
    ["'=1+1", '-3.5', '007']
    """
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
