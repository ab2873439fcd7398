"""A clip with its labels read."""

from dataclasses import dataclass

from aupt.facs import Coding, Times
from aupt.formats.clip import Clip


@dataclass(frozen=True)
class CodedClip:
    """A clip whose video can be read and whose labels fit it."""

    clip: Clip
    subject: str
    """If it is not known who is shown, the clip's name stands in."""
    time_s: Times
    coding: Coding
