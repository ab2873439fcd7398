"""Combinations of AUs, such as AU6+12, worked out from their parts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from aupt.facs.estimate import Estimate
from aupt.facs.events import Event
from aupt.facs.units import sort_aus, split_target


def with_combinations(
    estimates: Mapping[str, Estimate], targets: Iterable[str]
) -> dict[str, Estimate]:
    """Return the estimates, by AU and in order, with those of some combinations of them."""
    every = {**estimates, **{target: combine(target, estimates) for target in targets}}
    return {au: every[au] for au in sort_aus(every)}


def combine(target: str, estimates: Mapping[str, Estimate]) -> Estimate:
    """Work out a combination from its parts. It is active where all of them are.

    Args:
        target: The combination, such as AU6+12.
        estimates: By AU, with all of its parts.

    Returns:
        An estimate with the score and the intensity of the weakest part in each frame, and so not
        observed where any part is not. It has an event wherever events of all parts overlap.
    """
    parts = [estimates[au] for au in split_target(target)]
    score = np.min([part.score for part in parts], 0)
    overlaps = reduce(lambda a, b: tuple(_overlaps(a, b)), (part.events for part in parts))
    events = (_with_apex_inside(e) for e in overlaps if not np.isnan(score[e.frames]).all())
    return Estimate(score, tuple(events), np.min([part.intensity for part in parts], 0))


def _overlaps(first: Sequence[Event], second: Sequence[Event]) -> Iterator[Event]:
    """Where two ordered lists of events overlap, with the later apex start and the earlier end."""
    i = j = 0
    while i < len(first) and j < len(second):
        a, b = first[i], second[j]
        if (start := max(a.start, b.start)) <= (end := min(a.end, b.end)):
            apex = a.apex and b.apex and (max(a.apex[0], b.apex[0]), min(a.apex[1], b.apex[1]))
            yield Event(start, end, apex)
        i, j = i + (a.end <= b.end), j + (b.end <= a.end)


def _with_apex_inside(event: Event) -> Event:
    """If one part falls before another has risen, the combination peaks halfway between."""
    if not event.apex or event.apex[0] <= event.apex[1]:
        return event
    turn = min(max(sum(event.apex) // 2, event.start), event.end)
    return Event(event.start, event.end, (turn, turn))
