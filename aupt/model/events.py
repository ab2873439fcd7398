"""From a phase per frame to the events that are reported."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from aupt.errors import UsageError
from aupt.facs import Event, Phases, Times, find_events, frame_edges

BRIDGED_GAP_S = 0.2
"""An event continues through a tracking gap this short, so that a lost frame does not split it."""
_ROUNDING_S = 2e-3


@dataclass(frozen=True)
class EventRules:
    """How users adjust the events. None of it changes a score."""

    threshold: float = 0.5
    """The score at which a frame by itself counts neither for an event nor against it."""
    min_duration_s: float = 0.0
    """Shorter events are dropped."""
    merge_gap_s: float = 0.0
    """If above 0, events of one AU that are at most this far apart become one."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise UsageError(f"the threshold must lie between 0 and 1, not {self.threshold}")
        if not (0 <= self.min_duration_s < math.inf and 0 <= self.merge_gap_s < math.inf):
            raise UsageError("the minimum duration and the gap to merge must be 0 s or more")

    @property
    def log_odds(self) -> float:
        """The threshold as log-odds."""
        return math.log(self.threshold / (1 - self.threshold))


def observed_stretches(time_s: Times, observed: NDArray[np.bool_]) -> list[NDArray[np.int64]]:
    """Split the observed frames into stretches. No event extends from one stretch into the next.

    Args:
        time_s: (T,) the frames' times.
        observed: (T,) whether each frame was observed. A gap over ``BRIDGED_GAP_S`` ends a stretch.

    Returns:
        The frame numbers of each stretch.
    """
    frames = np.flatnonzero(observed)
    gaps = time_s[frames[1:]] - time_s[frames[:-1] + 1]
    breaks = gaps > BRIDGED_GAP_S + _ROUNDING_S
    return np.split(frames, np.flatnonzero(breaks) + 1) if len(frames) else []


def postprocess_events(
    phases: Phases,
    time_s: Times,
    stretches: Iterable[NDArray[np.int64]],
    find_apex: Callable[[Event], tuple[int, int]],
    rules: EventRules,
) -> tuple[Event, ...]:
    """Group a phase per frame into events, merge close ones, and drop short ones.

    Args:
        phases: (T,) each frame's ``Phase``.
        time_s: (T,) the frames' times.
        stretches: From ``observed_stretches``.
        find_apex: Returns the first and last frame of the apex, for an event that lacks one.
        rules: The shortest event to keep and the longest gap to merge.

    Returns:
        The events in order, each with an apex.
    """
    edges = frame_edges(time_s)
    events = (event for frames in stretches for event in _joined(phases, frames, edges, rules))
    settled: list[Event] = []
    for event in events:
        first, last = event.apex or find_apex(event)
        if settled and (held := settled[-1].apex) and held[1] + 1 == first:
            # Two apexes that touch look like one in a table of frames, so merge their events.
            settled[-1] = Event(settled[-1].start, event.end, (held[0], last))
        else:
            settled.append(replace(event, apex=(first, last)))
    return tuple(
        event
        for event in settled
        if edges[event.end + 1] - edges[event.start] + _ROUNDING_S >= rules.min_duration_s
    )


def _joined(
    phases: Phases, frames: NDArray[np.int64], edges: Times, rules: EventRules
) -> Iterator[Event]:
    """Yield a stretch's events, merged across tracking gaps and across ``merge_gap_s``."""
    held, held_until = None, 0
    for found in find_events(phases[frames]):
        apex = found.apex and (int(frames[found.apex[0]]), int(frames[found.apex[1]]))
        event = Event(int(frames[found.start]), int(frames[found.end]), apex)
        if held:
            only_a_gap = found.start == held_until + 1 and event.start > held.end + 1
            apart_s = edges[event.start] - edges[held.end + 1] - _ROUNDING_S
            if only_a_gap or (rules.merge_gap_s and apart_s <= rules.merge_gap_s):
                apexes = [*(held.apex or ()), *(event.apex or ())]
                event = Event(held.start, event.end, (apexes[0], apexes[-1]) if apexes else None)
            else:
                yield held
        held, held_until = event, found.end
    if held:
        yield held
