"""What the databases share: finding their files, and reading their lists of numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from aupt.data.base import CorpusModule
from aupt.errors import InputError
from aupt.facs import parse_au
from aupt.formats.files import read_bytes
from aupt.video import Video
from aupt.video.folder import FrameFolder

_SHOWN = 8


def aus(numbers: str) -> tuple[str, ...]:
    return tuple(map(parse_au, numbers.split()))


def folds_of(groups: dict[str, str], prefix: str = "") -> dict[str, str]:
    """Each subject's fold, from each fold's subjects."""
    return {prefix + name: fold for fold, names in groups.items() for name in names.split()}


def find(folder: Path, pattern: str) -> list[Path]:
    """A glob that ignores letter case, and what macOS leaves in archives."""
    found = [folder]
    for part in pattern.casefold().split("/"):
        found = [
            path
            for parent in found
            if parent.is_dir()
            for path in sorted(parent.iterdir())
            if fnmatchcase(path.name.casefold(), part)
            and not path.name.startswith((".", "__", "~"))
        ]
    return found


def read_numbers(path: Path, columns: int) -> NDArray[np.int64]:
    """The rows of whole numbers, at least ``columns`` long, between commas or spaces."""
    rows: list[list[int]] = []
    for number, line in enumerate(read_bytes(path).decode("utf-8-sig", "replace").splitlines(), 1):
        try:
            row = [int(float(cell)) for cell in line.replace(",", " ").split()]
        except (ValueError, OverflowError):
            raise InputError(f"{path}, row {number}: expected only numbers") from None
        if row and len(row) != (width := len(rows[0]) if rows else max(len(row), columns)):
            raise InputError(f"{path}, row {number}: expected {width} numbers, not {len(row)}")
        rows += [row] if row else []
    return np.array(rows, np.int64) if rows else np.zeros((0, columns), np.int64)


def images_of(video: Video) -> dict[int, Path]:
    """The frames' files in order, by the numbers in their names."""
    if not isinstance(video, FrameFolder):
        raise InputError(f"{video.path}: expected a folder of frames")
    return video.images


@dataclass(eq=False, kw_only=True)
class DatabaseModule(CorpusModule):
    """Its parts may each lie one folder further down, as archives unpack them."""

    title: ClassVar[str]
    layout: ClassVar[tuple[str, ...]]
    """Examples of its paths."""

    def look_for(self, *patterns: str) -> list[Path]:
        """What the first pattern that matches anything matches."""
        tried = (find(base, one) for one in patterns for base in [self.root, *find(self.root, "*")])
        return next(filter(None, tried), [])

    def expect(self, *patterns: str) -> list[Path]:
        if found := self.look_for(*patterns):
            return found
        names = [path.name + "/" * path.is_dir() for path in find(self.root, "*")]
        more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
        instead = ", ".join(names[:_SHOWN]) + more or "an empty folder"
        if not self.root.is_dir():
            instead = "a file" if self.root.exists() else "no such folder"
        raise InputError(
            f"{self.root}: nothing here matches {' or '.join(patterns)}",
            f"{self.title} has paths like {' and '.join(self.layout)}; found instead: {instead}",
        )

    def describe(self, *facts: str) -> str:
        usual = " ".join(au.removeprefix("AU") for au in self.usual_aus or ())
        return f"{self.title}: {'; '.join(facts)}; usual AUs {usual}"

    def fitted(self, path: Path, frames: NDArray[np.int64], length: int) -> NDArray[np.bool_]:
        """Which rows of labels for every frame fit the video. Decoders can differ by a frame."""
        labelled = int(frames.max(initial=-1)) + 1
        if abs(labelled - length) > 1 or frames.min(initial=0) < 0:
            raise InputError(f"{path}: labels for {labelled} frames, but the video has {length}")
        if labelled != length:
            self.notes.add(f"{path.parent}: labels for {labelled} frames, and a video of {length}")
        return frames < length

    def note_skipped(self, reason: str, names: Iterable[str]) -> None:
        if skipped := sorted(names):
            self.notes.add(f"Left out {len(skipped)} {reason}, such as {skipped[0]}")
