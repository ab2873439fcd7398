"""Files that aupt replaces together, and only while they are as it left them."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from aupt.errors import InputError, Problems
from aupt.pipeline.staging import staged

ELSEWHERE = "move it away, or choose another folder with -o"
_FINGERPRINTED_BYTES = 1 << 26

Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Record:
    files: Mapping[str, list[str]] = field(default_factory=dict)
    """The fingerprints that aupt may have left under each name."""
    about: Mapping[str, Any] = field(default_factory=dict)
    """Whatever the ledger's owner keeps with them."""
    complete: bool = False
    """False while the files are being replaced."""

    @staticmethod
    def read(path: Path) -> "Record":
        try:
            return Record(**json.loads(path.read_text())) if path.exists() else Record()
        except (TypeError, ValueError):
            raise InputError(f"{path}: this file is damaged; delete it") from None


@dataclass(frozen=True)
class Ledger:
    """Keeps at ``path`` the record of files below ``folder``, by what follows ``prefix``."""

    path: Path
    folder: Path
    prefix: str = ""
    advice: str = ELSEWHERE
    """For those whose file is in the way."""

    def file(self, name: str) -> Path:
        return self.folder / f"{self.prefix}{name}"

    def read(self) -> Record:
        return Record.read(self.path)

    def lock(self) -> FileLock:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path.with_suffix(".lock"))

    def check(self, names: Iterable[str]) -> None:
        """Make sure that writing these files, and removing the other old ones, loses no work."""
        self._check({name: [] for name in names}, self.read().files)

    def write(self, writers: Mapping[str, Writer], about: Mapping[str, Any] | None = None) -> None:
        """Put what the writers make in the place of the old files, once all of it is complete."""
        with ExitStack() as stack:
            new = {}
            for name, write in writers.items():
                write(draft := stack.enter_context(staged(self.file(name))))
                new[name] = [_fingerprint(draft)]
            # Only now, as someone may have edited a file while the new one was being computed.
            self._check(new, old := self.read().files)
            # After a crash from here on, both the old and the new files are known as aupt's.
            both = {name: old.get(name, []) + new.get(name, []) for name in (*old, *new)}
            self._store(record := Record(both, about or {}))
            for name in old.keys() - new.keys():
                self._remove(self.file(name))
        self._store(replace(record, files=new, complete=True))

    def add(self, name: str, write: Writer) -> None:
        """One more file, unless it is there already. The others stay untouched."""
        record, path = self.read(), self.file(name)
        if not path.exists():
            with staged(path) as draft:
                write(draft)
                self._store(replace(record, files={**record.files, name: [_fingerprint(draft)]}))
        elif name not in record.files:
            raise InputError(f"{path}: this file was not written by aupt; move it away")

    def clear(self) -> None:
        """Remove the files, and then the ledger."""
        self.write({})
        self._remove(self.path)

    def _check(self, new: Mapping[str, list[str]], old: Mapping[str, list[str]]) -> None:
        problems = Problems()
        for name in dict.fromkeys([*new, *old]):
            path, harmless = self.file(name), old.get(name, []) + new.get(name, [])
            if path.exists() and (path.is_dir() or _fingerprint(path) not in harmless):
                why = "has been edited" if name in old else "was not written by aupt"
                problems.append(f"{path}: this file {why} and would be lost; {self.advice}")
        problems.raise_any()

    def _store(self, record: Record) -> None:
        with staged(self.path) as draft:
            draft.write_text(json.dumps(vars(record), default=str))

    def _remove(self, path: Path) -> None:
        """With the folders that this leaves empty."""
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.relative_to(self.folder).parents[:-1]:
                (self.folder / folder).rmdir()


def _fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while file.tell() < _FINGERPRINTED_BYTES and (block := file.read(1 << 20)):
            digest.update(block)
    return f"{path.stat().st_size}:{digest.hexdigest()}"
