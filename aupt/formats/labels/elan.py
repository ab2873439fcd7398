"""Reading the labels in an ELAN document (``.eaf``) that has a tier for each AU."""

from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from aupt.errors import InputError, Problems
from aupt.facs import Coding, Level, Phase, Phases, Times, frame_edges, nearest, runs
from aupt.formats.labels.builder import CodingBuilder, parse_state
from aupt.formats.labels.elan_tiers import Annotation, Tier, TierRole, read_tiers
from aupt.formats.labels.selection import Face, choose_face

_SLACK_S = 0.25
"""ELAN's time line is as long as the sound, which can outlast the last picture."""


def read_elan(
    path: Path, time_s: Times, face: Face | None = None, video: Path | None = None
) -> Coding:
    """Read the labels of one face in one video from an ``.eaf`` file.

    An AU with a tier is neutral between its annotations. An AU without one is not coded.

    Args:
        path: The file.
        time_s: The times of the video's frames.
        face: Which face is meant, if the tiers name several.
        video: The video's path, to choose among the linked videos and to see when its picture
            starts. It need not exist.

    Raises:
        InputError: With a line for each tier or annotation that cannot be used.
    """
    tiers = read_tiers(path, video)
    chosen = choose_face(path, {tier.face for tier in tiers}, face)
    tiers = [tier for tier in tiers if tier.face in chosen]
    if not tiers:
        raise InputError(f"{path}: no AU tier is for face {face}")
    if unclear := [repr(tier.name) for tier in tiers if tier.role is None]:
        raise InputError(
            f"{path}: cannot tell what these tiers hold: {', '.join(unclear)}. Name a tier like"
            " AU12, AU12 phase or AU12 intensity, or add the word 'notes' to have it skipped"
        )
    problems, edges = Problems(), frame_edges(time_s)
    builder = CodingBuilder(len(time_s), (tier.au for tier in tiers), Phase.NEUTRAL)
    for au in builder.phases:
        place = f"{path}, tier {au}"
        layers = _layers([tier for tier in tiers if tier.au == au])
        events = []
        for role, annotations in layers.items():
            for before, after in pairwise(annotations):
                if after.start_s < before.end_s:
                    problems.append(f"{place} at {after.start_s:g} s: annotations overlap")
            for annotation in annotations:
                with problems.at(f"{place} at {annotation.start_s:g} s"):
                    frames = _paint(builder, au, role, annotation, edges)
                    events += [frames] if role == TierRole.EVENTS else []
        for frames in events if TierRole.PHASES in layers else ():
            _complete_phases(builder.phases[au][frames])
    problems.raise_any()
    return builder.coding()


def _layers(tiers: list[Tier]) -> dict[TierRole, list[Annotation]]:
    """One AU's annotations in order, by role. Without a tier of events, the next role is that."""
    by_role: dict[TierRole, list[Annotation]] = defaultdict(list)
    for tier in tiers:
        by_role[tier.role or TierRole.EVENTS] += tier.annotations
    first = min(by_role)
    return {TierRole.EVENTS if r == first else r: sorted(by_role[r]) for r in sorted(by_role)}


def _paint(
    builder: CodingBuilder, au: str, role: TierRole, annotation: Annotation, edges: Times
) -> slice:
    """Add what an annotation says to what the earlier roles said, and return its frames."""
    phase, level = _state(annotation.value)
    if annotation.start_s < 0 and annotation.end_s <= 0:
        if phase > Phase.NEUTRAL:
            raise ValueError("the annotation ends before the video's first frame")
        return slice(0)
    frames = _frames(annotation, edges)
    phases, levels = builder.phases[au][frames], builder.levels[au][frames]
    if role == TierRole.EVENTS:
        phases[:], levels[:] = phase, level
        return frames
    if role == TierRole.PHASES:
        phases[phases == Phase.NEUTRAL if phase == Phase.ACTIVE else phases >= 0] = phase
    if level:
        levels[:] = level
    return frames


def _complete_phases(phases: Phases) -> None:
    """Name the stretches of one event that its phase tier leaves out, by their neighbours.

    Coders often mark the apex alone, and what precedes it is then the onset.
    """
    if not np.isin(phases, (Phase.ONSET, Phase.APEX, Phase.OFFSET)).any():
        return
    for first, last in runs(phases):
        if phases[first] != Phase.ACTIVE:
            continue
        before = phases[first - 1] if first else Phase.NEUTRAL
        after = phases[last + 1] if last + 1 < len(phases) else Phase.NEUTRAL
        if after in (Phase.ONSET, Phase.APEX) and before != Phase.APEX:
            phases[first : last + 1] = Phase.ONSET
        elif before in (Phase.APEX, Phase.OFFSET) and after != Phase.APEX:
            phases[first : last + 1] = Phase.OFFSET
        else:
            phases[first : last + 1] = Phase.APEX


def _frames(annotation: Annotation, edges: Times) -> slice:
    """The frames between the frame boundaries nearest to its ends, and at least one."""
    if annotation.start_s >= edges[-1] or annotation.end_s > edges[-1] + _SLACK_S:
        raise ValueError(f"the annotation runs past the video's end ({edges[-1]:.3f} s)")
    first, stop = nearest(edges, annotation.start_s), nearest(edges, annotation.end_s)
    if first == stop:
        first = max(int(np.searchsorted(edges, annotation.start_s, "right")) - 1, 0)
    return slice(first, max(stop, first + 1))


def _state(value: str) -> tuple[Phase, Level]:
    """An annotation's phase and level. A remark, or the tier's name again, means active."""
    for text in (value, *value.split()[:1]):
        with suppress(ValueError):
            phase, level = parse_state(text)
            if text == value or not level:
                return phase, level
    return Phase.ACTIVE, Level.UNGRADED
