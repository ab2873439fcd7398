"""FACS scores in a database's sheet, which its users are in no position to correct."""

import re
from collections.abc import Iterator

from aupt.formats.facs_string import UNSCORABLE, Code, parse_facs


def salvage_score(text: str, place: str, notes: set[str]) -> Iterator[Code]:
    """The AUs in a part that cannot be read, such as ``14A or 15``, are unknown."""
    for part in text.split("+"):
        try:
            yield from parse_facs(part)
        except ValueError:
            numbers = re.findall(r"[1-9]\d?", part)
            notes.add(f"{place}: {part.strip()!r} is no plain score, so it counts as unknown")
            yield from [Code(f"AU{number}", unknown=True) for number in numbers] or [UNSCORABLE]
