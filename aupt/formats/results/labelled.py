"""Giving a stored result the events of a coder's labels, whichever file those came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from aupt.errors import InputError
from aupt.facs import (
    Estimate,
    Event,
    Level,
    Phase,
    Segment,
    Times,
    combine,
    frame_edges,
    is_truncated,
    sort_aus,
    split_target,
)
from aupt.facs.parts import parts_of
from aupt.formats.results.stored import Mask, StoredFace, StoredResult

_MAX_PHASE_GAP_S = 0.2
"""Phases this close are one event: dragging a border in ELAN leaves a gap to its neighbour."""

Labels = Mapping[tuple[int, str], Sequence[Segment]]
"""Segments by face and AU."""


def editable_aus(face: StoredFace, number: int, labelled: Iterable[tuple[int, str]]) -> list[str]:
    """A face's editable AUs: the model's, and then those that only labels or marks name."""
    named = {*face.reviewed, *(au for n, au in labelled if n == number)}
    return [*face.editable, *sort_aus(named - set(face.estimates))]


def with_labels(frames: StoredResult, labels: Labels, path: Path) -> StoredResult:
    """Add the events of the labels in the file at ``path`` to a result that has none yet.

    Raises:
        InputError: If an onset or an offset has no apex.
    """
    faces, edges = {}, frame_edges(frames.time_s)
    for number, face in frames.faces.items():
        own = {au: labels.get((number, au), ()) for au in editable_aus(face, number, labels)}
        faces[number] = _with_combinations(_labelled_face(face, own, edges, path))
    return replace(frames, faces=faces)


def _visible(face: StoredFace, au: str) -> Mask:
    """Where an AU that the model lacks can be seen, judging by its AUs of the same parts."""
    observed = {other: estimate.observed for other, estimate in face.estimates.items()}
    alike = [own for other, own in observed.items() if {*parts_of(other)} <= {*parts_of(au)}]
    return np.any(alike or [*observed.values(), face.boxes[:, 2] > 0], 0)


def _labelled_face(
    face: StoredFace, labels: Mapping[str, Sequence[Segment]], edges: Times, path: Path
) -> StoredFace:
    estimates, unknown, length = dict(face.estimates), {}, len(face.boxes)
    grades: dict[tuple[str, Event], Level] = {}
    reviewed = {au: face.reviewed.get(au, np.zeros(length, bool)) for au in labels}
    for au, segments in labels.items():
        unknown[au] = [segment for segment in segments if segment.phase == Phase.UNKNOWN]
        known = np.ones(length, bool)
        for segment in unknown[au]:
            known[segment.start : segment.end + 1] = False
        shown = (s for s in segments if known[s.start : s.end + 1].any())
        events = {_event(parts): parts for parts in _group_into_events(shown, edges)}
        if model := face.estimates.get(au):
            score = np.where(known, model.score, np.nan)
            estimates[au] = replace(model, score=score, events=tuple(events))
        else:
            estimates[au] = _added_estimate(tuple(events), reviewed[au], _visible(face, au) & known)
        for event, parts in events.items():
            grades[au, event] = max(part.level for part in parts)
            lacks_apex = event.apex is None and parts[0].phase != Phase.ACTIVE
            if lacks_apex and not any(is_truncated(event, estimates[au].observed)):
                raise InputError(
                    f"{path}: the {parts[0].phase.name.lower()} of {au} at"
                    f" {edges[event.start]:.2f} s has no apex; add one, or delete it"
                )
    added = tuple(au for au in labels if au not in face.estimates)
    return replace(
        face, estimates=estimates, grades=grades, unknown=unknown, reviewed=reviewed, added=added
    )


def _added_estimate(events: tuple[Event, ...], reviewed: Mask, visible: Mask) -> Estimate:
    """An AU that the model lacks. Where nobody has looked for it, it is not known to be absent."""
    coded, missing = reviewed.copy(), np.full(len(reviewed), np.nan)
    for event in events:
        # Whoever placed its ends saw the frames beside them, so the event is not truncated.
        coded[max(event.start - 1, 0) : event.end + 2] = True
    return Estimate(missing, events, missing, coded=coded & visible)


def _with_combinations(face: StoredFace) -> StoredFace:
    estimates = {au: combine(au, face.estimates) for au in face.combined}
    grades = {(au, e): Level.UNGRADED for au, own in estimates.items() for e in own.events}
    reviewed = {au: np.all([face.reviewed[p] for p in split_target(au)], 0) for au in estimates}
    return replace(
        face,
        estimates={**face.estimates, **estimates},
        grades={**face.grades, **grades},
        unknown={**face.unknown, **dict.fromkeys(estimates, ())},
        reviewed={**face.reviewed, **reviewed},
    )


def _group_into_events(segments: Iterable[Segment], edges: Times) -> Iterator[list[Segment]]:
    """Group segments into events: phases that follow in order, with hardly a gap, are one."""
    parts: list[Segment] = []
    for segment in sorted(segments, key=lambda segment: segment.start):
        if parts and not (
            parts[-1].phase < segment.phase < Phase.ACTIVE
            and edges[segment.start] - edges[parts[-1].end + 1] <= _MAX_PHASE_GAP_S
        ):
            yield parts
            parts = []
        parts.append(segment)
    if parts:
        yield parts


def _event(parts: list[Segment]) -> Event:
    """The event that these segments make up. Without an apex, it peaks at the end of its onset."""
    apexes = [(part.start, part.end) for part in parts if part.phase == Phase.APEX]
    turn = (parts[0].end, parts[0].end) if len(parts) > 1 else None
    return Event(parts[0].start, parts[-1].end, apexes[0] if apexes else turn)
