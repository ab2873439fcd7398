"""Parsing numbers and times as people type them into a table.

Each function takes a cell's text and its column's name, and raises a ``ValueError`` that quotes
both if the text does not fit.
"""

import re

_DECIMAL = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def parse_number(text: str, name: str) -> float:
    """Parse a number that is 0 or more, with a decimal point or a decimal comma."""
    if not _DECIMAL.fullmatch(text) or (number := float(text.replace(",", "."))) > 1e15:
        raise ValueError(f"{name} is {text!r}, but must be a number that is 0 or more")
    return number


def parse_integer(text: str, name: str) -> int:
    """Parse a whole number that is 0 or more. "1.000" is refused, as it may be 1 or a thousand."""
    if _GROUPED.fullmatch(text):
        raise ValueError(f"{name} is {text!r}; write a whole number, with no thousands separator")
    if not (number := parse_number(text, name)).is_integer():
        raise ValueError(f"{name} is {text!r}, which is not a whole number")
    return int(number)


def parse_seconds(text: str, name: str) -> float:
    """Parse a time in seconds, or one with minutes and perhaps hours, and return its seconds.

    >>> [parse_seconds(text, "start") for text in ("75.2", "75,2", "1:15.2", "00:01:15.200")]
    [75.2, 75.2, 75.2, 75.2]
    """
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + parse_number(seconds, name)
    if not _DECIMAL.fullmatch(number := text.removesuffix("s").rstrip()):
        raise ValueError(f"{name} is {text!r}; write seconds like 75.2 or 00:01:15.200")
    return parse_number(number, name)
