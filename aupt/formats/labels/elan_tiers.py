"""The AU tiers of an ELAN document: what their names mean, and when their annotations are."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import IntEnum
from pathlib import Path
from xml.etree.ElementTree import Element

from aupt.errors import InputError, Problems
from aupt.facs import describe_au, parse_au, parse_target
from aupt.formats.files import read_xml
from aupt.formats.labels.elan_media import time_offset_ms

AS_ONE = " (as one)"
"""Follows a combination in the name of a tier that says nothing of its parts by themselves."""

_COMBINATION = re.compile(r"(au(?:[1-9]\d?[lrtb]?\+)+[1-9]\d?[lrtb]?)" + re.escape(AS_ONE))
_FACE = re.compile(r"\(face (\w+)\)")
_AU = re.compile(
    r"(?<![a-z])(?:a[ud]|action[\s_-]*unit)[\s_-]*(?P<side>[lr]?)(?P<au>\d+(?:[lrtb](?![a-z]))?)"
)
_BARE_AU = re.compile(r"(?P<side>)(?P<au>\d+[lrtb]?)(?![^\W_])")
_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
_PRESENCE_WORDS = {"c", "active", "activation", "presence", "occurrence", "event", "events"}
_REMARK_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks"}
_PHASE_VALUE = re.compile(r"\b(onset|apex|offset)\b", re.IGNORECASE)

Span = tuple[float, float]


class TierRole(IntEnum):
    """What a tier says about its AU. Each refines those before it."""

    EVENTS = 0
    PHASES = 1
    LEVELS = 2


_ROLE_WORDS = dict.fromkeys(("phase", "phases"), TierRole.PHASES)
_ROLE_WORDS |= dict.fromkeys(("intensity", "intensities", "level", "levels"), TierRole.LEVELS)


@dataclass(frozen=True, order=True)
class Annotation:
    """A value from ``start_s`` up to ``end_s``, in seconds since the video's first frame."""

    start_s: float
    end_s: float
    value: str


@dataclass(frozen=True)
class Tier:
    """A tier that is about one AU of one face."""

    name: str
    au: str
    face: str
    """As in the name "AU12 (face 1)", or empty."""
    role: TierRole | None
    """None if the name has an AU, but also words that aupt does not understand."""
    annotations: tuple[Annotation, ...] = ()


def read_tiers(path: Path, video: Path | None = None) -> list[Tier]:
    """Read the tiers of an ``.eaf`` file that are named after an AU, or that refine such a tier.

    Args:
        path: The file.
        video: The video whose frames the times should count from; see ``time_offset_ms``.

    Raises:
        InputError: If the file is damaged, has no AU tier, or has an annotation without a time.
    """
    document, problems, tiers = read_xml(path), Problems(), []
    elements = _parents_first(document)
    with problems.at(path):
        spans, offset_ms = _spans(document, elements), time_offset_ms(document, path, video)
        for element, tier in _au_tiers(elements).items():
            with problems.at(f"{path}, tier {tier.name}"):
                annotations = _annotations(element, spans, offset_ms)
                tiers.append(replace(tier, annotations=tuple(annotations)))
    problems.raise_any()
    if not tiers:
        names = ", ".join(element.get("TIER_ID", "") for element in elements) or "none"
        raise InputError(f"{path}: holds no AU tier, named like AU12; its tiers: {names}")
    return tiers


def _au_tiers(elements: list[Element]) -> dict[Element, Tier]:
    """The meaning of each tier that is about an AU, still without its annotations."""
    by_id = {element.get("TIER_ID"): element for element in elements}
    tiers: dict[Element, Tier] = {}
    for element in elements:
        parent = tiers.get(by_id.get(element.get("PARENT_REF"), element))
        if tier := _interpret(element, parent):
            tiers[element] = tier
    names = [tier.name.casefold() for tier in tiers.values() if tier.role is not None]
    has_bare_numbers = any(name[:1].isdecimal() for name in names)
    has_openface_names = any(name.endswith("_c") for name in names)
    for element, tier in list(tiers.items()):
        if tier.role is None and not _AU.search(tier.name.casefold()) and not has_bare_numbers:
            del tiers[element]  # "1 speaker" looks like an AU only beside tiers such as "12".
        elif has_openface_names and tier.name.casefold().endswith("_r"):
            tiers[element] = replace(tier, role=None)  # The right side, or OpenFace's intensity?
    return tiers


def _parents_first(document: Element) -> list[Element]:
    tiers = list(document.iter("TIER"))
    parents = {tier.get("TIER_ID", ""): tier.get("PARENT_REF") for tier in tiers}

    def depth(tier: Element) -> int:
        ancestors, name = set(), tier.get("PARENT_REF")
        while name in parents and name not in ancestors:
            ancestors.add(name)
            name = parents[name]
        return len(ancestors)

    return sorted(tiers, key=depth)


def _interpret(element: Element, parent: Tier | None) -> Tier | None:
    """What a tier is about, or None if it is no AU tier. ``parent`` is the AU tier above it."""
    name = element.get("TIER_ID", "").strip()
    text = _FACE.sub(" ", name.casefold()).strip()
    face = next(iter(_FACE.findall(name.casefold())), parent.face if parent else "")
    if combination := _COMBINATION.fullmatch(text):
        return Tier(name, parse_target(combination[1]), face, TierRole.EVENTS)
    values = [value for own in element.iterfind("*/*") if (value := _value(own))]
    has_phases = bool(values) and all(map(_PHASE_VALUE.search, values))
    match = _AU.search(text) or _BARE_AU.match(text)
    words = re.findall(r"[^\W_]+", text.replace(match[0], " ", 1) if match else text)
    roles = {_ROLE_WORDS[word] for word in words if word in _ROLE_WORDS}
    if _REMARK_WORDS.intersection(words):
        return None
    if not match:
        if not parent or not (roles or has_phases):
            return None
        return Tier(name, parent.au, face, TierRole.PHASES if has_phases else min(roles))
    try:
        au = parse_au(match["au"] + match["side"])
        if sides := [_SIDES[word] for word in words if word in _SIDES and describe_au(au)]:
            au = parse_au(au + "".join(sides))
    except ValueError:
        return Tier(name, match[0].upper(), face, None)
    rest = [word for word in words if word not in {*_SIDES, *_ROLE_WORDS, *_PRESENCE_WORDS}]
    if parent and parent.au == au and (has_phases or not (rest or roles)):
        return Tier(name, au, face, TierRole.PHASES)
    understood = all(_is_in_name(word, au, match.re is _AU) for word in rest)
    return Tier(name, au, face, min(roles, default=TierRole.EVENTS) if understood else None)


def _is_in_name(word: str, au: str, has_prefix: bool) -> bool:
    """Whether a word is part of the AU's name in FACS, which is spelt in many ways: "Lip Part"."""
    if not (known := describe_au(au).split()):
        # aupt lacks the names of rare AUs, so any plain word after "AU29" may be one.
        return has_prefix and word.isalpha()
    return any(SequenceMatcher(None, word, part).ratio() >= 0.75 for part in known)


def _value(annotation: Element) -> str:
    return annotation.findtext("ANNOTATION_VALUE", "").strip()


def _annotations(tier: Element, spans: dict[Element, Span], offset_ms: int) -> Iterator[Annotation]:
    for element in tier.iterfind("*/*"):
        if element not in spans:
            raise ValueError(f"the annotation {_value(element)!r} is not aligned with the video")
        start_s, end_s = ((ms + offset_ms) / 1000 for ms in spans[element])
        yield Annotation(start_s, end_s, _value(element))


def _spans(document: Element, tiers: list[Element]) -> dict[Element, Span]:
    """The start and end in milliseconds of each annotation that has any. Parents come first."""
    slots = {
        slot.get("TIME_SLOT_ID", ""): float(int(value))
        for slot in document.iter("TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }
    by_id = {own.get("ANNOTATION_ID"): own for own in document.iterfind("TIER/*/*")}
    spans: dict[Element, Span] = {}
    for tier in tiers:
        aligned = {
            own: (own.get("TIME_SLOT_REF1", ""), own.get("TIME_SLOT_REF2", ""))
            for own in tier.iterfind("*/ALIGNABLE_ANNOTATION")
        }
        _spread_unaligned(dict(aligned.values()), slots)
        for own, (first, last) in aligned.items():
            if first in slots and last in slots and slots[first] <= slots[last]:
                spans[own] = slots[first], slots[last]
        # An association has its parent's time, and symbolic subdivisions share that equally.
        children = defaultdict(list)
        for own in tier.iterfind("*/REF_ANNOTATION"):
            children[by_id.get(own.get("ANNOTATION_REF"), own)].append(own)
        for parent in children.keys() & spans.keys():
            (start, end), parts = spans[parent], _in_order(children[parent])
            edges = [start + (end - start) * i / len(parts) for i in range(len(parts) + 1)]
            spans |= {own: (edges[i], edges[i + 1]) for i, own in enumerate(parts)}
    return spans


def _spread_unaligned(following: dict[str, str], slots: dict[str, float]) -> None:
    """Give a tier's unaligned slots times, evenly between the aligned ones, as ELAN shows them.

    ``following`` leads from the slot at which each annotation starts to that at which it ends.
    """
    for first in [slot for slot in following if slot in slots]:
        between, slot = [], following.pop(first)
        while slot not in slots and slot in following:
            between.append(slot)
            slot = following.pop(slot)
        if slot in slots:
            step = (slots[slot] - slots[first]) / (len(between) + 1)
            slots |= {own: slots[first] + step * i for i, own in enumerate(between, 1)}


def _in_order(siblings: list[Element]) -> list[Element]:
    """Symbolic subdivisions, each of which names the one before it, whatever the file's order."""
    after = {own.get("PREVIOUS_ANNOTATION"): own for own in siblings}
    ordered, previous = list[Element](), None
    while previous in after:
        ordered.append(after.pop(previous))
        previous = ordered[-1].get("ANNOTATION_ID")
    return ordered if len(ordered) == len(siblings) else siblings
