"""The parts of the face that can be hidden by themselves, and those that each AU is read from."""

from functools import cache
from typing import Literal, get_args

from aupt.facs.units import split_target

Part = Literal["brows", "eyes", "nose", "mouth"]
"""The nose includes the cheeks beside it."""
PARTS: tuple[Part, ...] = get_args(Part)

_AUS: dict[Part, set[int]] = {
    "brows": {1, 2, 4},
    # The brows are measured from the eyes, and behind dark glasses those are a guess.
    "eyes": {1, 2, 4, 5, 6, 7, 9, *range(41, 47), *range(61, 70)},
    "nose": {6, 9, 11, 38, 39},
    # The detectors of AU6 and AU9 read the whole face, and AU6's would follow an invented smile.
    "mouth": {6, 8, 9, *range(10, 38)},
}
_QUICK = {45, 46}


def parts_of(target: str) -> list[Part]:
    """Return the parts that must be visible to code an AU or a combination: all for a rare AU.

    >>> parts_of("AU4+12")
    ['brows', 'eyes', 'mouth']
    """
    return [part for part in PARTS if _AUS[part] & _numbers(target)] or list(PARTS)


def needs_time(target: str) -> bool:
    """Return whether an AU is a blink or a wink, which single pictures take for a closed eye."""
    return bool(_QUICK & _numbers(target))


@cache
def _numbers(target: str) -> set[int]:
    return {int(au.strip("AULRTB")) for au in split_target(target)}
