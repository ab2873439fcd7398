"""The rows of ``summary.csv``: what one AU of one face did in a video, or in a part of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Estimate, Event, Phase, Times, frame_edges, is_truncated, runs
from aupt.formats.results.stored import Mask
from aupt.formats.results.tables import peak_asymmetry, peak_frame

Frames = NDArray[np.int64]
"""The numbers of some frames, rising."""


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
    reviewed_share: float | None = None

    @staticmethod
    def unobserved(duration_s: float | None) -> "Summary":
        """The summary of an AU that was not observed. A video without a result has no duration."""
        if duration_s is None:
            return Summary()
        return Summary(duration_s, 0.0, 0.0 if duration_s else None)


def frames_within(time_s: Times, stretches: Sequence[tuple[float, float]]) -> Mask:
    return np.any([(start <= time_s) & (time_s < end) for start, end in stretches], 0)


def split_into_bins(time_s: Times, frames: Frames, bin_s: float) -> dict[float, Frames]:
    """Group rising frames by the bin in which they begin. The keys are the bins' starts."""
    # Rounded first, or 0.3 s would fall into the bin of 0.1 s that ends there.
    bins = np.floor((time_s[frames] / bin_s).round(9))
    return {round(bins[a] * bin_s, 9): frames[a : b + 1] for a, b in runs(bins)}


def summarise(
    time_s: Times,
    estimate: Estimate,
    reviewed: Mask,
    parts: Iterable[Frames],
    format_1: bool = False,
) -> Iterator[Summary]:
    """Summarise each part of a video. An event counts, at its whole length, where it is first seen.

    Results of ``format_1`` keep their onset speed: the peak intensity over the onset's duration.
    """
    edges, observed = frame_edges(time_s), estimate.observed
    seconds, active = np.diff(edges), estimate.phases > Phase.NEUTRAL
    # A coder can add an event where nothing was observed. It has no tracked time to count in.
    seen = (event for event in estimate.events if observed[event.frames].any())
    by_start = {event.start + int(observed[event.frames].argmax()): event for event in seen}
    is_start = np.isin(np.arange(len(time_s)), list(by_start))
    for frames in parts:
        tracked, starts = frames[observed[frames]], frames[is_start[frames]]
        duration_s, tracked_s = seconds[frames].sum(), seconds[tracked].sum()
        if not tracked_s:
            yield Summary.unobserved(duration_s)
            continue
        events = [by_start[start] for start in starts]
        whole = [event for event in events if not any(is_truncated(event, observed))]
        phased = {
            event: np.diff(edges[[event.start, event.apex[0], event.apex[1] + 1, event.end + 1]])
            for event in whole
            if event.apex
        }
        onset_s, apex_s, offset_s = (_mean(own[i] for own in phased.values()) for i in range(3))
        peaks = {event: estimate.intensity[peak_frame(event, estimate)] for event in events}
        speeds = (_onset_speed(event, time_s, estimate) for event in phased)
        if format_1:
            speeds = (peaks[event] / onset for event, (onset, _, _) in phased.items() if onset)
        # Outside what is reviewed, an AU that a coder added is observed only in its own events.
        has_rates = estimate.coded is None or (reviewed[tracked].any() and reviewed[starts].all())
        yield Summary(
            duration_s=duration_s,
            tracked_s=tracked_s,
            tracked_share=tracked_s / duration_s,
            events=len(events),
            truncated_events=len(events) - len(whole),
            events_per_min=60 * len(events) / tracked_s if has_rates else None,
            active_share=seconds[frames[active[frames]]].sum() / tracked_s if has_rates else None,
            mean_onset_s=onset_s,
            mean_apex_s=apex_s,
            mean_offset_s=offset_s,
            mean_duration_s=_mean(edges[event.end + 1] - edges[event.start] for event in whole),
            mean_peak_intensity=_mean(peaks.values()),
            mean_onset_speed_per_s=_mean(speeds),
            mean_abs_asymmetry=_mean(abs(peak_asymmetry(event, estimate)) for event in events),
            reviewed_share=seconds[tracked[reviewed[tracked]]].sum() / tracked_s,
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
