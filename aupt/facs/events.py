"""An event is one rise and fall of an AU."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs.phases import Phase, Phases, runs


@dataclass(frozen=True, slots=True)
class Event:
    """Frame numbers, both ends included."""

    start: int
    end: int
    apex: tuple[int, int] | None = None

    @property
    def frames(self) -> slice:
        return slice(self.start, self.end + 1)

    def spans(self) -> list[tuple[Phase, int, int]]:
        """The first and last frame of each phase that the event has."""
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
    """The events in a row of phases. A step back, such as a renewed onset, starts another.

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


def is_cut(event: Event, known: NDArray[np.bool_]) -> tuple[bool, bool]:
    """Whether the event's start, and its end, border on the clip's edge or an unknown frame."""
    before, after = event.start - 1, event.end + 1
    return before < 0 or not known[before], after >= len(known) or not known[after]
