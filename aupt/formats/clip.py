"""A video, with what its user knows about it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from aupt.facs import Coding, Times
from aupt.formats.tables.cells import parse_seconds
from aupt.video import Video

Side = Literal["left", "right"]
Neutral = Path | tuple[float, float]
"""Where the resting face is shown: in an image, or between two seconds of the clip."""


@dataclass(frozen=True)
class Clip:
    """A video, or one of two people in it, with its subject, labels and other details."""

    name: str
    """Names the clip's results; a relative path with ``/`` and no suffix."""
    video: Video
    subject: str | None = None
    labels: Callable[[Times], Coding] | None = None
    """Reads the labels, given the times of the video's frames."""
    fold: str | None = None
    face: Side | None = None
    """Which of two people is meant. By default it is the most prominent face."""
    neutral: Neutral | None = None
    fps: float | None = None
    """The frame rate that the user gave, for a source that holds no times."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """Whatever else is known, by heading. It passes through to the results."""
    place: str = field(default="", compare=False)
    """The file and row that list it, if any do."""

    @property
    def faces(self) -> int:
        """How many faces must be followed to find the one that is meant."""
        return 2 if self.face else 1


def parse_neutral(text: str, folder: Path = Path()) -> Neutral:
    """Read ``START-END`` in seconds, or else the path of an image relative to ``folder``."""
    if not (times := re.fullmatch(r"([\d.,:]+)\s*[-\u2013]\s*([\d.,:]+)", text)):
        return folder / text
    start, end = (parse_seconds(part, "neutral") for part in times.groups())
    if start > end:
        raise ValueError(f"neutral is {text!r}, which ends before it starts")
    return start, end
