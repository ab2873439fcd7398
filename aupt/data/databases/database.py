"""The base class of the databases, and helpers for reading their labels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from aupt.data.base import CorpusModule
from aupt.data.databases.finding import PathIndex, complete_copy, find, search_folders
from aupt.errors import InputError, Problems
from aupt.facs import parse_au
from aupt.formats.files import read_bytes
from aupt.video import Video
from aupt.video.folder import FrameFolder

_SHOWN = 8


def parse_aus(numbers: str) -> tuple[str, ...]:
    """Turn ``"1 2 46L"`` into ``("AU1", "AU2", "AU46L")``."""
    return tuple(map(parse_au, numbers.split()))


def folds_of(groups: dict[str, str], prefix: str = "") -> dict[str, str]:
    """Map each subject to its fold.

    Args:
        groups: Each fold's subjects, separated by spaces, as ``{"1": "001 002"}``.
        prefix: Is put before every subject's name.

    Returns:
        The fold by subject, as ``{"SN001": "1", "SN002": "1"}``.
    """
    return {prefix + name: fold for fold, names in groups.items() for name in names.split()}


def read_numbers(path: Path, columns: int) -> NDArray[np.int64]:
    """Read a text file of numbers that are separated by commas or spaces.

    Args:
        path: The file. Blank lines are skipped, and fractions are cut off.
        columns: The least number of columns.

    Returns:
        Integers of shape (rows, columns or more).

    Raises:
        InputError: If a cell is no number, or a row is too short or unlike the first in length.
    """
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
    """Return the image files of a folder of frames, in order, by the number in each name."""
    if not isinstance(video, FrameFolder):
        raise InputError(f"{video.path}: expected a folder of frames")
    return video.images


@dataclass(eq=False, kw_only=True)
class DatabaseModule(CorpusModule):
    """Base class of the published databases, which are read as their archives unpack.

    Each part of a database may lie up to three folders below ``root``, and in several downloads.
    A subclass sets ``title`` and ``layout``, and lists its clips in ``find_clips`` with the help
    of ``expect``. The other arguments are those of ``CorpusModule``.
    """

    title: ClassVar[str]
    """The database's name, for messages."""
    layout: ClassVar[tuple[str, ...]]
    """Examples of its paths, for the message about a wrong root."""

    @cached_property
    def _folders(self) -> list[Path]:
        return search_folders(self.root)

    def look_for(self, *patterns: str, parts: int = 1, holding: str | None = None) -> PathIndex:
        """Find files or folders in all downloads. One that is in several counts once, with a note.

        Args:
            patterns: Globs, one for each release's layout. The first that matches is used.
            parts: How many parts at the end of a path name it: 2 for ``.../S005/001``.
            holding: If given, only folders with a file that matches this glob count.

        Returns:
            The paths by name; empty if nothing matches.

        Raises:
            InputError: If two downloads have different contents under one name.
        """
        copies: dict[str, list[Path]] = defaultdict(list)
        for pattern in patterns:
            for path in (path for folder in self._folders for path in find(folder, pattern)):
                if holding is None or find(path, holding):
                    copies["/".join(path.parts[-parts:]).casefold()].append(path)
            if copies:
                break
        problems, paths, repeats = Problems(), {}, []
        for own in copies.values():
            with problems.at(own[0]):
                path = complete_copy(own, holding or "*")
                paths["/".join(path.parts[-parts:])] = path
                repeats += [(path, other) for other in own if other != path]
        problems.raise_any()
        if repeats:
            path, other = repeats[0]
            self.notes.add(f"Left out {len(repeats)} second copies, such as {other} beside {path}")
        return PathIndex(paths)

    def expect(self, *patterns: str, parts: int = 1, holding: str | None = None) -> PathIndex:
        """Like ``look_for``, but if nothing matches, raise an ``InputError`` with the layout."""
        if found := self.look_for(*patterns, parts=parts, holding=holding):
            return found
        wanted = " or ".join(f"{pattern}/{holding}" if holding else pattern for pattern in patterns)
        names = [path.name + "/" * path.is_dir() for path in find(self.root, "*")]
        more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
        instead = ", ".join(names[:_SHOWN]) + more or "an empty folder"
        if not self.root.is_dir():
            instead = "a file" if self.root.exists() else "no such folder"
        raise InputError(
            f"{self.root}: nothing here matches {wanted}",
            f"{self.title} has paths like {' and '.join(self.layout)}; found instead: {instead}",
        )

    def expect_sheet(self, pattern: str) -> Path:
        """Find the one sheet of labels. If there are several versions, note which is read."""
        first, *others = self.expect(pattern).values()
        self.note_skipped(f"sheets other than {first.name}", (path.name for path in others))
        return first

    def describe(self, *facts: str) -> str:
        """Join the title, the ``facts`` and the usual AUs into one line, for ``protocol``."""
        usual = " ".join(au.removeprefix("AU") for au in self.usual_aus or ())
        return f"{self.title}: {'; '.join(facts)}; usual AUs {usual}"

    def rows_in_video(
        self, path: Path, frames: NDArray[np.int64], length: int
    ) -> NDArray[np.bool_]:
        """Check labels that cover every frame against the video's length.

        Decoders can differ by one frame, so that much only gets a note.

        Args:
            path: The file of labels, for messages.
            frames: (rows,) each row's frame, from 0.
            length: The video's number of frames.

        Returns:
            (rows,) whether each row's frame is in the video.

        Raises:
            InputError: If the lengths differ by more than one frame.
        """
        labelled = int(frames.max(initial=-1)) + 1
        if abs(labelled - length) > 1 or frames.min(initial=0) < 0:
            raise InputError(f"{path}: labels for {labelled} frames, but the video has {length}")
        if labelled != length:
            self.notes.add(f"{path.parent}: labels for {labelled} frames, and a video of {length}")
        return frames < length

    def note_skipped(self, reason: str, names: Iterable[str]) -> None:
        """Add the note "Left out 3 ``reason``, such as ...", if there are any ``names``."""
        if skipped := sorted(names):
            self.notes.add(f"Left out {len(skipped)} {reason}, such as {skipped[0]}")
