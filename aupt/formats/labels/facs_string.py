"""FACS scores as coders write them: ``1+2+L12C``."""

import re
from dataclasses import dataclass

from aupt.facs import EVERY_AU, Level, parse_au, parse_level

_CODE = re.compile(
    r"(?:AU|AD)?\s*(?:(?P<side>[LRTB])|[UASMV-ZG-K])?(?P<au>.*?)\s*(?P<level>[A-E])?", re.IGNORECASE
)
_NEUTRAL = {"0", "au0", "au00", "neutral"}
_NOT_VISIBLE = {f"AU{number}" for number in range(70, 75)}


@dataclass(frozen=True, slots=True)
class FacsCode:
    """One AU of a FACS score, with its level. It is ``unknown`` if it could not be scored."""

    au: str
    level: Level = Level.UNGRADED
    unknown: bool = False


UNSCORABLE = FacsCode(EVERY_AU, unknown=True)


def parse_facs(text: str) -> list[FacsCode]:
    """Split a FACS score into its AUs.

    ``0`` has none. ``?`` and the visibility codes 70 to 74 give ``UNSCORABLE``, which makes every
    AU unknown.

    Raises:
        ValueError: If a part is not an AU.

    >>> [(code.au, code.level.name) for code in parse_facs("1 + L12c")]
    [('AU1', 'UNGRADED'), ('AU12L', 'C')]
    """
    parts = [part.strip() for part in text.split("+")]
    return list(dict.fromkeys(_code(part) for part in parts if part.casefold() not in _NEUTRAL))


def _code(text: str) -> FacsCode:
    if text == "?":
        return UNSCORABLE
    # A final B is an intensity, but for the bottom lip's suck as aupt itself writes it.
    if text.upper() == "AU28B":
        return FacsCode("AU28B")
    try:
        match = _CODE.fullmatch(text)
        au = parse_au(match["au"] + (match["side"] or "") if match else text)
    except ValueError:
        raise ValueError(
            f"{text!r} is not an Action Unit; write one like AU12, or a score like 1+2+L12C"
        ) from None
    assert match
    return UNSCORABLE if au in _NOT_VISIBLE else FacsCode(au, parse_level(match["level"] or ""))
