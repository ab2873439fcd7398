"""FACS scores in a database's sheet, which its users are in no position to correct."""

import re
from collections.abc import Iterator

from aupt.formats.labels.facs_string import UNSCORABLE, FacsCode, parse_facs


def parse_facs_leniently(text: str, place: str, notes: set[str]) -> Iterator[FacsCode]:
    """Parse a FACS score such as ``1+2+L12C``, without failing on the parts that are unclear.

    Args:
        text: The score. The AUs in an unclear part, such as ``14A or 15``, become unknown.
        place: The file and row, for the note.
        notes: Gains a note for each unclear part.

    Yields:
        A code for each AU.
    """
    for part in text.split("+"):
        try:
            yield from parse_facs(part)
        except ValueError:
            numbers = re.findall(r"[1-9]\d?", part)
            notes.add(f"{place}: {part.strip()!r} is no plain score, so it counts as unknown")
            yield from [FacsCode(f"AU{number}", unknown=True) for number in numbers] or [UNSCORABLE]
