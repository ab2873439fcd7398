"""Inferring a video's length and frame rate from its label file, when the video is not at hand."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aupt.errors import Problems
from aupt.facs import frame_period
from aupt.formats.labels.elan_tiers import read_tiers
from aupt.formats.labels.event_table import POINTS, is_event_header
from aupt.formats.labels.read import label_table


@dataclass(frozen=True)
class Extent:
    """How far a label file reaches. A field is None if the file does not tell."""

    last_frame: int | None = None
    last_s: float | None = None
    fps: float | None = None
    """The frame rate that its frame numbers and times imply."""
    by_frame: bool = False
    """Whether it has a row per frame, and so reaches as far as the coding does."""


def extent_of(path: Path, video_path: Path | None = None) -> Extent:
    """Read the last frame, the last time and the frame rate from a label file.

    Args:
        path: The label file.
        video_path: The video that is meant, as for ``read_labels``.

    Raises:
        InputError: If the file cannot be read.
    """
    if path.suffix.lower() == ".eaf":
        ends = [a.end_s for tier in read_tiers(path, video_path) for a in tier.annotations]
        return Extent(last_s=max(ends, default=None))
    table, problems, cells = label_table(path), Problems(), []
    by_frame = not is_event_header(set(table.titles))
    columns = [("frame", "time_s"), ("frame_from_1", "time_s")]
    for row in table.rows:
        with problems.at(row.place):
            for frame, time in columns if by_frame else [(f"{p}_frame", f"{p}_s") for p in POINTS]:
                cells.append((row.integer(frame), row.seconds(time)))
    problems.raise_any()
    frames, times = np.array(cells, float).reshape(-1, 2).T
    timed, both, fps = ~np.isnan(times), (frames > 0) & (times > 0), None
    if by_frame and len(own := np.unique(times[timed])) > 1:
        fps = 1 / frame_period(own)
    elif both.any():
        fps = float(frames[both] @ frames[both] / (frames[both] @ times[both]))
    numbered = frames[~np.isnan(frames)]
    return Extent(
        int(numbered.max()) if len(numbered) else None,
        float(times[timed].max()) if timed.any() else None,
        fps,
        by_frame,
    )
