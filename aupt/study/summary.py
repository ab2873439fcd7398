"""The rows of ``summary.csv``: what one AU of one face did in a video, or in one condition."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Estimate, Event, Times, frame_edges, is_truncated
from aupt.formats.results.tables import peak_asymmetry, peak_frame


@dataclass(frozen=True)
class Summary:
    """None stands for what was not observed, and for the mean of no events."""

    duration_s: float | None = None
    tracked_s: float | None = None
    tracked_share: float | None = None
    events: int | None = None
    truncated_events: int | None = None
    events_per_min: float | None = None
    active_share: float | None = None
    mean_onset_s: float | None = None
    mean_apex_s: float | None = None
    mean_offset_s: float | None = None
    mean_duration_s: float | None = None
    mean_peak_intensity: float | None = None
    mean_onset_speed_per_s: float | None = None
    mean_abs_asymmetry: float | None = None


def frames_within(time_s: Times, stretches: Sequence[tuple[float, float]]) -> NDArray[np.bool_]:
    return np.any([(start <= time_s) & (time_s < end) for start, end in stretches], 0)


def summarise(
    time_s: Times, estimate: Estimate, within: NDArray[np.bool_], format_1: bool = False
) -> Summary:
    """Summarise the frames ``within``. An event counts, at its whole length, where it starts.

    Results of ``format_1`` keep their onset speed: the peak intensity over the onset's duration.
    """
    edges, observed = frame_edges(time_s), estimate.observed
    seconds = np.diff(edges) * within
    duration_s, tracked_s = seconds.sum(), seconds[observed].sum()
    if not tracked_s:
        return Summary(duration_s, 0.0, 0.0 if duration_s else None)

    peaks = {
        event: estimate.intensity[peak_frame(event, estimate)]
        for event in estimate.events
        if within[event.start]
    }
    whole = [event for event in peaks if not any(is_truncated(event, observed))]
    phased = {
        event: np.diff(edges[[event.start, event.apex[0], event.apex[1] + 1, event.end + 1]])
        for event in whole
        if event.apex
    }
    onset_s, apex_s, offset_s = (_mean(parts[i] for parts in phased.values()) for i in range(3))
    speeds = (_onset_speed(event, time_s, estimate) for event in phased)
    if format_1:
        speeds = (peaks[event] / onset for event, (onset, _, _) in phased.items() if onset)
    return Summary(
        duration_s=duration_s,
        tracked_s=tracked_s,
        tracked_share=tracked_s / duration_s,
        events=len(peaks),
        truncated_events=len(peaks) - len(whole),
        events_per_min=60 * len(peaks) / tracked_s,
        active_share=seconds[estimate.phases > 0].sum() / tracked_s,
        mean_onset_s=onset_s,
        mean_apex_s=apex_s,
        mean_offset_s=offset_s,
        mean_duration_s=_mean(edges[event.end + 1] - edges[event.start] for event in whole),
        mean_peak_intensity=_mean(peaks.values()),
        mean_onset_speed_per_s=_mean(speeds),
        mean_abs_asymmetry=_mean(abs(peak_asymmetry(event, estimate)) for event in peaks),
    )


def _onset_speed(event: Event, time_s: Times, estimate: Estimate) -> float:
    """The intensity gained per second, from the frame before the onset to the apex's first.

    Those two frames lie at the foot and the top of the slope, whatever the frame rate. An event in
    which the intensity does not rise has no speed.
    """
    assert event.apex
    ends = [event.start - 1, event.apex[0]]
    speed = (np.diff(estimate.intensity[ends]) / np.diff(time_s[ends])).item()
    return speed if speed > 0 else np.nan


def _mean(values: Iterable[float]) -> float | None:
    known = [value for value in values if not np.isnan(value)]
    return fmean(known) if known else None
