"""How well two codings of one AU agree, over the frames that both of them coded."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event, Phase, Phases, Times, frame_edges, is_truncated
from aupt.metrics.kappa import cohen_kappa, kappa_interval
from aupt.metrics.matching import match_events

MOMENTS = ("start", "apex_start", "apex_end", "end")
_STATES = Phase.ACTIVE + 1
_FEWEST_SUBJECTS = 5
"""With fewer, kappa's interval rests on blocks of time instead."""
_BLOCKS = 20


@dataclass(frozen=True)
class AUCoding:
    """One coder's, or one model's, coding of one AU in a clip of T frames."""

    phases: Phases
    """(T,) each frame's ``Phase``."""
    events: Sequence[Event]
    """In order."""


@dataclass(frozen=True)
class Agreement:
    """How well two codings of one AU, A and B, agree.

    A measure is NaN where it is undefined, as kappa is if neither coding has the AU.
    """

    frames: int
    """How many frames both coded."""
    kappa: float
    """Cohen's kappa of active against neutral, over those frames."""
    f1: float
    phase_kappa: float
    """Cohen's kappa of the four phases. NaN if either coding has events without phases."""
    events_a: int
    events_b: int
    matched: int
    """How many events of A have a match in B, by ``match_events``."""
    event_f1: float
    shift: dict[str, float]
    """For each of ``MOMENTS``, how many seconds later B places it than A, on average over the
    matched events. Negative if B is earlier."""
    distance: dict[str, float]
    """For each of ``MOMENTS``, the mean absolute difference between A and B, in seconds."""
    kappa_low: float
    kappa_high: float
    """The limits of kappa's 95% interval."""
    resampled: str
    """What the interval rests on: "subjects", or "blocks" of time if those are too few."""


def agreement(clips: Iterable[tuple[str, Times, AUCoding, AUCoding]]) -> Agreement:
    """Measure the agreement of two codings of one AU, pooled over clips.

    Args:
        clips: For each clip, its subject, its frames' times (T,), coding A and coding B.

    Returns:
        The agreement in frames, in events and in the events' timing.
    """
    table, matched, only_a, only_b = np.zeros((_STATES, _STATES), np.int64), 0, 0, 0
    differences: dict[str, list[float]] = {moment: [] for moment in MOMENTS}
    by_subject = defaultdict(list)
    for subject, time_s, a, b in clips:
        known = (a.phases != Phase.UNKNOWN) & (b.phases != Phase.UNKNOWN)
        np.add.at(table, (a.phases[known], b.phases[known]), 1)
        if known.any():
            # Each frame's cell in the confusion matrix of neutral and active.
            by_subject[subject].append(np.int8(2) * (a.phases[known] > 0) + (b.phases[known] > 0))
        found, edges = match_events(a.events, b.events, known), frame_edges(time_s)
        matched, only_b = matched + len(found.pairs), only_b + found.false
        only_a += match_events(b.events, a.events, known).false
        for pair in found.pairs:
            first, second = (_moments(event, known) for event in pair)
            for moment in first.keys() & second.keys():
                differences[moment].append(edges[second[moment]] - edges[first[moment]])
    binary = np.add.reduceat(np.add.reduceat(table, [0, 1]), [0, 1], 1)
    phased = table[: Phase.ACTIVE, : Phase.ACTIVE]
    clusters, resampled = [np.concatenate(own) for own in by_subject.values()], "subjects"
    if 0 < len(clusters) < _FEWEST_SUBJECTS:
        clusters, resampled = _blocks(np.concatenate(clusters)), "blocks"
    tables = np.array([np.bincount(own, minlength=4) for own in clusters]).reshape(-1, 2, 2)
    low, high = kappa_interval(tables)
    return Agreement(
        frames=int(table.sum()),
        kappa=cohen_kappa(binary),
        f1=_f1(binary[1, 1], binary[0, 1] + binary[1, 0]),
        phase_kappa=cohen_kappa(phased) if phased.sum() == table.sum() else np.nan,
        events_a=matched + only_a,
        events_b=matched + only_b,
        matched=matched,
        event_f1=_f1(matched, only_a + only_b),
        shift={m: fmean(own or [np.nan]) for m, own in differences.items()},
        distance={m: fmean(map(abs, own or [np.nan])) for m, own in differences.items()},
        kappa_low=low,
        kappa_high=high,
        resampled="" if np.isnan(low) else resampled,
    )


def _moments(event: Event, known: NDArray[np.bool_]) -> dict[str, int]:
    """The event's ``MOMENTS`` as frame edges, without those at which it is truncated."""
    moments = {"start": event.start, "end": event.end + 1}
    if event.apex:
        moments |= {"apex_start": event.apex[0], "apex_end": event.apex[1] + 1}
    cuts = [
        e
        for e, cut in zip((event.start, event.end + 1), is_truncated(event, known), strict=True)
        if cut
    ]
    return {moment: edge for moment, edge in moments.items() if edge not in cuts}


def _blocks(pairs: NDArray[np.int8]) -> list[NDArray[np.int8]]:
    """Cut frames into blocks of about one length, only where both are neutral to spare events."""
    neutral = np.flatnonzero(pairs == 0)
    after = np.searchsorted(neutral, np.arange(1, _BLOCKS) * len(pairs) // _BLOCKS)
    return [own for own in np.split(pairs, neutral[after[after < len(neutral)]]) if len(own)]


def _f1(both: int, one: int) -> float:
    return 2 * both / (2 * both + one) if both + one else np.nan
