"""Finding a database's files, however many downloads it was unpacked from."""

import fnmatch
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from aupt.errors import InputError
from aupt.formats.files import read_bytes

_IGNORED = (".", "__", "~")
"""Hidden files, what macOS leaves in archives, and Excel's lock files."""
_DEPTH = 3


def find(folder: Path, pattern: str) -> list[Path]:
    """Glob below ``folder``, ignoring letter case and hidden files.

    Args:
        folder: Where the pattern starts. If it is no folder, nothing matches.
        pattern: Shell patterns separated by ``/``, as ``"FACS/S*/*.txt"``.

    Returns:
        The matching files and folders, sorted.
    """
    found = [folder]
    for part in pattern.casefold().split("/"):
        found = [
            parent / name
            for parent in found
            if parent.is_dir()
            for name in sorted(os.listdir(parent))  # noqa: PTH208 (no Path for each of 10^5 frames)
            if fnmatch.fnmatchcase(name.casefold(), part) and not name.startswith(_IGNORED)
        ]
    return found


def search_folders(root: Path) -> list[Path]:
    """List ``root`` and the folders up to three levels below it, the shallowest first.

    That reaches a database inside a folder per download, in an archive that repeats its own name.
    """
    folders = level = [root] if root.is_dir() else []
    for _ in range(_DEPTH):
        level = [
            Path(entry)
            for parent in level
            for entry in sorted(os.scandir(parent), key=lambda entry: entry.name)
            if entry.is_dir() and not entry.name.startswith(_IGNORED) and entry.name != "lost+found"
        ]
        folders = folders + level
    return folders


def complete_copy(copies: Sequence[Path], holding: str) -> Path:
    """Choose among the copies that several downloads have of one file or folder.

    Args:
        copies: The paths. The first of equal ones is chosen.
        holding: Which of a folder's files to compare, as a shell pattern.

    Returns:
        The copy that has everything that the others have.

    Raises:
        InputError: If none has, as when labels differ or a folder's frames are divided.
    """
    if len(copies) == 1:
        return copies[0]
    contents = {copy: _contents(copy, holding) for copy in copies}
    best = max(copies, key=lambda copy: len(contents[copy]))
    for copy in copies:
        if not contents[copy] <= contents[best]:
            raise InputError(
                f"{copy}: differs from {best}; remove one of them, or merge them if each is a part"
            )
    return best


def _contents(path: Path, holding: str) -> set[tuple[str, int | bytes]]:
    """Labels count by their bytes. Reading the footage twice would take hours, so videos count by
    their size and frames by their name."""
    contents: set[tuple[str, int | bytes]] = set()
    for file in filter(Path.is_file, find(path, holding) if path.is_dir() else [path]):
        name = file.name.casefold()
        if name.endswith((".jpg", ".png")):
            contents.add((name, 0))
        else:
            contents.add((name, file.stat().st_size if name.endswith(".avi") else read_bytes(file)))
    return contents


class PathIndex(Mapping[str, Path]):
    """Files or folders by the end of their path, such as ``S005/001``, in any letter case.

    Args:
        paths: Each name's path. The index iterates over the names in sorted order.
    """

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._names = sorted(paths, key=lambda name: name.split("/"))
        self._paths = {name.casefold(): path for name, path in paths.items()}

    def __getitem__(self, name: str) -> Path:
        return self._paths[name.casefold()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def locate(self, name: str) -> Path:
        """Return the path of ``name`` or, if it is missing, where it would lie beside the others.

        Opening that path then reports the missing clip along with all other problems.
        """
        first = self._names[0]
        return self.get(name) or self[first].parents[first.count("/")] / name
