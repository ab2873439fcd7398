"""An event is one rise and fall of an AU."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs.phases import Phase, Phases, runs


@dataclass(frozen=True, slots=True)
class Event:
    """One rise and fall of an AU, in frame numbers with both ends included.

    ``apex`` is the first and last frame of the apex, or None if the phases were not coded.
    """

    start: int
    end: int
    apex: tuple[int, int] | None = None

    @property
    def frames(self) -> slice:
        """The event's frames, for indexing an array."""
        return slice(self.start, self.end + 1)

    def spans(self) -> list[tuple[Phase, int, int]]:
        """The phases that the event has, in order, each with its first and last frame."""
        if self.apex is None:
            return [(Phase.ACTIVE, self.start, self.end)]
        first, last = self.apex
        spans = [
            (Phase.ONSET, self.start, first - 1),
            (Phase.APEX, first, last),
            (Phase.OFFSET, last + 1, self.end),
        ]
        return [span for span in spans if span[1] <= span[2]]


def find_events(phases: Phases) -> list[Event]:
    """Group a phase per frame into events.

    A return to an earlier phase, such as an onset after an offset, starts a new event.

    >>> find_events(np.array([0, 1, 2, 3, 1, 2, 2, 0]))
    [Event(start=1, end=3, apex=(2, 2)), Event(start=4, end=6, apex=(5, 6))]
    """
    events: list[Event] = []
    previous: int = Phase.NEUTRAL
    for first, last in runs(phases):
        phase = int(phases[first])
        if Phase.NEUTRAL < previous < phase < Phase.ACTIVE:
            event = events.pop()
            apex = (first, last) if phase == Phase.APEX else event.apex
            events.append(Event(event.start, last, apex))
        elif phase > Phase.NEUTRAL:
            events.append(Event(first, last, (first, last) if phase == Phase.APEX else None))
        previous = phase
    return events


def is_truncated(event: Event, known: NDArray[np.bool_]) -> tuple[bool, bool]:
    """Whether an event may have begun earlier, and whether it may have gone on, than was seen.

    Args:
        event: The event.
        known: (T,) whether each frame was observed.

    Returns:
        For its start and for its end, whether the next frame outside is unknown or off the clip.
    """
    before, after = event.start - 1, event.end + 1
    return before < 0 or not known[before], after >= len(known) or not known[after]
