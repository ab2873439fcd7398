"""The two tables that describe a face: one row a frame, and one row an event."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.facs import SCALES, Estimate, Event, Phase, Times, is_cut
from aupt.formats.event_table import POINTS

PLACEMENT = ("face_x", "face_y", "face_size", "yaw", "pitch", "roll")
PHASE_NAMES = [phase.name.lower() for phase in Phase if Phase.NEUTRAL <= phase <= Phase.OFFSET]
_EVENT_COLUMNS = {
    "face": "int64",
    "au": "str",
    **{f"{point}_frame": "int64" for point in POINTS},
    **{f"{point}_s": "float64" for point in POINTS},
    "peak_intensity": "float64",
    "peak_level": "object",
    "score": "float64",
    "truncated": "int64",
}


def frames_table(
    face: int,
    time_s: Times,
    tracked: NDArray[np.bool_],
    placement: NDArray[np.float32],
    estimates: Mapping[str, Estimate],
) -> pd.DataFrame:
    """``placement`` is (T, 6), in the order of ``PLACEMENT``."""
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
        levels, names = _levels(estimate)
        columns |= {
            f"{au}_score": estimate.score.round(6),
            f"{au}_active": pd.arrays.IntegerArray(active.astype(np.int8), unseen),
            f"{au}_phase": pd.Categorical.from_codes(estimate.phases, PHASE_NAMES),
            f"{au}_intensity": (estimate.intensity * active).round(3),
            f"{au}_level": pd.Categorical.from_codes(levels, names, ordered=True),
        }
    return pd.DataFrame(columns)


def events_table(face: int, time_s: Times, estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """The events of all AUs, in the order in which they start."""
    rows = []
    for au, estimate in estimates.items():
        observed, (levels, names) = estimate.observed, _levels(estimate)
        for event in estimate.events:
            frames, peak = _points(event), _peak(event, estimate)
            rows.append(
                (
                    *(face, au, *frames, *time_s[frames].round(4)),
                    estimate.intensity[peak].round(3),
                    names[levels[peak]] if levels[peak] > 0 else None,
                    np.nanmax(estimate.score[event.frames]).round(6),
                    any(is_cut(event, observed)),
                )
            )
    table = pd.DataFrame(rows, columns=list(_EVENT_COLUMNS)).astype(_EVENT_COLUMNS)
    return table.sort_values("start_frame", kind="stable", ignore_index=True)


def _points(event: Event) -> list[int]:
    assert event.apex is not None
    return [event.start, *event.apex, event.end]


def _peak(event: Event, estimate: Estimate) -> int:
    """The apex's strongest frame."""
    _, first, last, _ = _points(event)
    return first + int(np.nan_to_num(estimate.intensity[first : last + 1], nan=-1).argmax())


def _levels(estimate: Estimate) -> tuple[NDArray[np.int64], list[str]]:
    """An index per frame into the names of the levels, or -1 where there is nothing to say."""
    if estimate.level_scores is None:
        return np.full(len(estimate.score), -1), []
    levels = (1 + estimate.level_scores.argmax(1)) * (estimate.phases > Phase.NEUTRAL)
    names = ["none", *SCALES[estimate.level_scores.shape[1]]]
    return np.where(estimate.observed, levels, -1), names


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """The same bytes on every system."""
    table.to_csv(path, index=False, lineterminator="\n")
