"""Names of Action Units."""

import re
from collections.abc import Iterable
from typing import Literal

Region = Literal["upper", "lower", "whole"]

_AU = re.compile(r"(?:AU|AD)?[\s_-]*0*([1-9]\d?)(?:[.,]0+)?[\s_-]*([LRTB]?)", re.IGNORECASE)

_NAMES = {
    1: "inner brow raiser",
    2: "outer brow raiser",
    4: "brow lowerer",
    5: "upper lid raiser",
    6: "cheek raiser",
    7: "lid tightener",
    9: "nose wrinkler",
    10: "upper lip raiser",
    11: "nasolabial deepener",
    12: "lip corner puller",
    13: "sharp lip puller",
    14: "dimpler",
    15: "lip corner depressor",
    16: "lower lip depressor",
    17: "chin raiser",
    18: "lip pucker",
    20: "lip stretcher",
    22: "lip funneler",
    23: "lip tightener",
    24: "lip presser",
    25: "lips part",
    26: "jaw drop",
    27: "mouth stretch",
    28: "lip suck",
    43: "eyes closed",
    45: "blink",
    46: "wink",
}
_UPPER_FACE = {1, 2, 4, 5, 7, 41, 42, 43, 44, 45, 46}
_LOWER_FACE = set(range(10, 38))


def parse_au(text: str | int) -> str:
    """Normalize an AU's name to the form AU12, or AU46L with a side.

    Raises:
        ValueError: If the text is not an AU.

    >>> [parse_au(text) for text in (12, "au 12", "AU012", "46l")]
    ['AU12', 'AU12', 'AU12', 'AU46L']
    """
    match = _AU.fullmatch(str(text).strip())
    if not match:
        raise ValueError(f"{text!r} is not an Action Unit; write one like AU12, 12 or AU46L")
    return f"AU{match[1]}{match[2].upper()}"


def parse_target(text: str | int) -> str:
    """Normalize the name of an AU, or of a combination that is detected as one, such as AU1+2.

    Raises:
        ValueError: If a part is not an AU.

    >>> parse_target("2 + au1")
    'AU1+2'
    """
    aus = sort_aus(map(parse_au, str(text).split("+")))
    return "AU" + "+".join(au.removeprefix("AU") for au in aus)


def parse_targets(aus: str | int | Iterable[str | int]) -> tuple[str, ...]:
    """Normalize and sort a list of AUs and combinations, which may also be one text.

    Raises:
        ValueError: If an item is neither.

    >>> parse_targets("12, 4 + 1")
    ('AU1+4', 'AU12')
    """
    if isinstance(aus, str | int):
        aus = re.sub(r"\s*\+\s*", "+", str(aus)).strip("[]").replace(",", " ").split()
    return sort_aus(map(parse_target, aus))


def split_target(target: str) -> list[str]:
    """Split a combination such as AU1+2 into its AUs. A single AU gives a list of one."""
    return [parse_au(part) for part in target.split("+")]


def sort_aus(aus: Iterable[str]) -> tuple[str, ...]:
    """Sort normalized AU names by their number, and drop repeats."""
    return tuple(sorted(set(aus), key=lambda au: (_number(au), au)))


def describe_au(au: str) -> str:
    """The AU's name in FACS, such as "lip corner puller", or "" for a rare AU."""
    if len(split_target(au)) > 1:
        # The names of all its parts would not fit beside a timeline.
        return "Duchenne smile" if au == "AU6+12" else "combination"
    return _NAMES.get(_number(parse_au(au)), "")


def region_of(au: str) -> Region:
    """The half of the face in which an AU or a combination shows, or "whole" if it is both."""
    numbers = {_number(part) for part in split_target(au)}
    if numbers <= _UPPER_FACE:
        return "upper"
    return "lower" if numbers <= _LOWER_FACE else "whole"


def overlap(one: Region, other: Region) -> bool:
    """Return whether two regions share a part of the face. The whole face overlaps every region."""
    return one == other or "whole" in (one, other)


def _number(au: str) -> int:
    return int(au.split("+")[0].strip("AULRTB"))
