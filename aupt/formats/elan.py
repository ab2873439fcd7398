"""ELAN's ``.eaf`` files, with a tier per AU."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from aupt.errors import InputError, Problems
from aupt.facs import Coding, Level, Phase, Times, describe_au, frame_edges, nearest, parse_au
from aupt.formats.canvas import Canvas, parse_state
from aupt.formats.choosing import Face, choose_face
from aupt.formats.files import read_xml

_TIER = re.compile(
    r"(?P<au>(?:A[UD])?[\s_-]*\d+[LRTB]?)(?P<rest>[\s_:(-].*?)??\s*(?:\(face (?P<face>\w+)\))?",
    re.IGNORECASE,
)
_SLACK_S = 0.25
"""ELAN's time line is as long as the sound, which can outlast the last picture."""


@dataclass(frozen=True, order=True)
class Annotation:
    start_s: float
    end_s: float
    """The first moment after it."""
    value: str


@dataclass(frozen=True)
class Tier:
    name: str
    au: str
    face: str
    grades: bool
    """Whether it holds only the levels that go with another tier's annotations."""
    annotations: list[Annotation]


def read_elan(path: Path, time_s: Times, face: Face | None = None) -> Coding:
    """An AU with a tier is neutral between its annotations. One without is not coded."""
    tiers = read_tiers(path)
    chosen = choose_face(path, {tier.face for tier in tiers}, face)
    tiers = [tier for tier in tiers if tier.face in chosen]
    if not tiers:
        raise InputError(f"{path}: no AU tier is for face {face}")
    problems, edges = Problems(), frame_edges(time_s)
    canvas = Canvas(len(time_s), (tier.au for tier in tiers), Phase.NEUTRAL)
    activations = {tier.au for tier in tiers if not tier.grades}
    groups: dict[tuple[bool, str], list[Annotation]] = defaultdict(list)
    for tier in tiers:
        groups[tier.grades and tier.au in activations, tier.au] += tier.annotations
    for (grades, au), annotations in sorted(groups.items()):
        for before, after in pairwise(sorted(annotations)):
            if after.start_s < before.end_s:
                problems.append(f"{path}, tier {au} at {after.start_s:g} s: annotations overlap")
        for annotation in annotations:
            with problems.at(f"{path}, tier {au} at {annotation.start_s:g} s"):
                frames, (phase, level) = _frames(annotation, edges), _state(annotation.value)
                canvas.paint(au, frames, canvas.phases[au][frames] if grades else phase, level)
    problems.raise_any()
    return canvas.coding()


def read_tiers(path: Path) -> list[Tier]:
    """The tiers that are named after an AU, with times on the video's clock."""
    document, problems, tiers = read_xml(path), Problems(), []
    names = [element.get("TIER_ID", "").strip() for element in document.iter("TIER")]
    with problems.at(path):
        timeline = _Timeline(document)
        for name, element in zip(names, document.iter("TIER"), strict=True):
            if meaning := _meaning(name):
                with problems.at(f"{path}, tier {name}"):
                    tiers.append(Tier(name, *meaning, list(timeline.annotations(element))))
    problems.raise_any()
    if not tiers:
        raise InputError(
            f"{path}: holds no AU tier, named like AU12; its tiers: {', '.join(names) or 'none'}"
        )
    return tiers


def _meaning(name: str) -> tuple[str, str, bool] | None:
    """A tier's AU and face, and whether it holds levels alone."""
    if match := _TIER.fullmatch(name):
        with suppress(ValueError):
            rest = (match["rest"] or "").strip(" _:()-").casefold()
            if rest in ("l", "r"):
                return parse_au(match["au"] + rest), match["face"] or "", False
            au, grades = parse_au(match["au"]), rest in ("intensity", "level")
            if grades or rest in ("", "phase", describe_au(au)):
                return au, match["face"] or "", grades
    return None


class _Timeline:
    def __init__(self, document: Element) -> None:
        media = list(document.iter("MEDIA_DESCRIPTOR"))
        videos = [medium for medium in media if "audio" not in medium.get("MIME_TYPE", "")]
        origin = int(videos[0].get("TIME_ORIGIN", 0)) if videos else 0
        self._seconds = {
            slot.get("TIME_SLOT_ID"): (origin + int(value)) / 1000
            for slot in document.iter("TIME_SLOT")
            if (value := slot.get("TIME_VALUE"))
        }
        self._by_id = {own.get("ANNOTATION_ID"): own for own in document.iterfind("TIER/*/*")}

    def annotations(self, tier: Element) -> Iterator[Annotation]:
        for element in tier.iterfind("*/*"):
            value, aligned = element.findtext("ANNOTATION_VALUE", "").strip(), element
            for _ in range(16):  # A dependent tier takes its times from its parent, and so on.
                aligned = self._by_id.get(aligned.get("ANNOTATION_REF", ""), aligned)
            start, end = (self._seconds.get(aligned.get(f"TIME_SLOT_REF{n}")) for n in "12")
            if start is None or end is None or end < start:
                raise ValueError(f"the annotation {value!r} is not aligned with a stretch of time")
            yield Annotation(start, end, value)


def _frames(annotation: Annotation, edges: Times) -> slice:
    if annotation.start_s >= edges[-1] or annotation.end_s > edges[-1] + _SLACK_S:
        raise ValueError(f"the annotation runs past the video's end ({edges[-1]:.3f} s)")
    first, stop = nearest(edges, annotation.start_s), nearest(edges, annotation.end_s)
    if first == stop:
        first = max(int(np.searchsorted(edges, annotation.start_s, "right")) - 1, 0)
    return slice(first, max(stop, first + 1))


def _state(value: str) -> tuple[Phase, Level]:
    """A value that is a remark, or the tier's name again, marks the AU as active."""
    for text in (value, *value.split()[:1]):
        with suppress(ValueError):
            phase, level = parse_state(text)
            if text == value or not level:
                return phase, level
    return Phase.ACTIVE, Level.UNGRADED
