"""Files that aupt replaces together, and never after a person has edited one."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from aupt.errors import InputError, Problems
from aupt.formats.atomic import atomic_write

ELSEWHERE = "choose another folder with -o"
MOVE_AWAY = f"move it away, or {ELSEWHERE}"
_HASHED_BYTES = 1 << 26

Writer = Callable[[Path], object]
"""Writes one file to the path that it is given."""


@dataclass(frozen=True)
class Record:
    """What is stored about a ``FileSet``, as JSON."""

    files: Mapping[str, list[str]] = field(default_factory=dict)
    """The checksums that each file may have if nobody has edited it."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """Whatever the writer of the files keeps with them."""
    complete: bool = False
    """False while the files are being replaced."""


@dataclass(frozen=True)
class FileSet:
    """Files in ``folder`` whose names begin with ``prefix``, with their checksums in ``path``."""

    path: Path
    folder: Path
    prefix: str = ""
    advice: str = MOVE_AWAY
    """What to tell a user whose file is in the way."""
    dependents: Sequence[str] = ()
    """Files that only people write, and that would be wrong once the set has been replaced."""

    def file(self, name: str) -> Path:
        return self.folder / f"{self.prefix}{name}"

    def read(self) -> Record:
        try:
            return Record(**json.loads(self.path.read_text())) if self.path.exists() else Record()
        except (TypeError, ValueError):
            raise InputError(f"{self.path}: this file is damaged; delete it") from None

    def lock(self) -> FileLock:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path.with_suffix(".lock"))

    def check(self, names: Iterable[str]) -> None:
        """Raise ``InputError`` if replacing the set by these files would lose somebody's work."""
        self._check({name: [] for name in names}, self.read().files)

    def write(self, writers: Mapping[str, Writer], about: Mapping[str, Any] | None = None) -> None:
        """Replace the whole set by new files, once all of them have been written."""
        with ExitStack() as stack:
            new = {}
            for name, write in writers.items():
                write(draft := stack.enter_context(atomic_write(self.file(name))))
                new[name] = [_checksum(draft)]
            # Only now, as someone may have edited a file while the new one was being computed.
            self._check(new, old := self.read().files)
            # After a crash from here on, both the old and the new files are known as aupt's.
            both = {name: old.get(name, []) + new.get(name, []) for name in (*old, *new)}
            self._store(record := Record(both, about or {}))
            for name in old.keys() - new.keys():
                self._remove(self.file(name))
        self._store(replace(record, files=new, complete=True))

    def add(self, name: str, write: Writer) -> None:
        """Add one file to the set, unless it is there already."""
        record, path = self.read(), self.file(name)
        if not path.exists():
            with atomic_write(path) as draft:
                write(draft)
                self._store(replace(record, files={**record.files, name: [_checksum(draft)]}))
        elif name not in record.files:
            raise InputError(f"{path}: this file was not written by aupt; move it away")

    def clear(self) -> None:
        """Remove the files and their record."""
        self.write({})
        self._remove(self.path)

    def _check(self, new: Mapping[str, list[str]], old: Mapping[str, list[str]]) -> None:
        problems = Problems()
        for name in dict.fromkeys([*new, *old]):
            path, harmless = self.file(name), old.get(name, []) + new.get(name, [])
            if path.exists() and (path.is_dir() or _checksum(path) not in harmless):
                why = "has been edited" if name in old else "was not written by aupt"
                problems.append(f"{path}: this file {why} and would be lost; {self.advice}")
        for path in filter(Path.exists, map(self.file, self.dependents)):
            problems.append(f"{path}: this file would not be true of a new result; {self.advice}")
        problems.raise_any()

    def _store(self, record: Record) -> None:
        with atomic_write(self.path) as draft:
            draft.write_text(json.dumps(vars(record), default=str))

    def _remove(self, path: Path) -> None:
        """Remove a file, and the folders that this leaves empty."""
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.relative_to(self.folder).parents[:-1]:
                (self.folder / folder).rmdir()


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while file.tell() < _HASHED_BYTES and (block := file.read(1 << 20)):
            digest.update(block)
    return f"{path.stat().st_size}:{digest.hexdigest()}"
