"""Each video's output files, with a record of what they were made from, so that a job resumes."""

import errno
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from aupt.errors import InputError, Problems
from aupt.formats.atomic import atomic_write
from aupt.study.fileset import MOVE_AWAY, FileSet, Writer

HIDDEN = ".aupt"
_NAME_ERRORS = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL)


@dataclass(frozen=True)
class Origin:
    """What one video's files are made from. Two origins are equal if they give the same files."""

    name: str = field(compare=False)
    source: str = field(compare=False)
    """The video's absolute path. A video that was moved need not be done again."""
    signature: str
    """The video's size and date."""
    recipe: Mapping[str, Any]
    """The model and the settings, as plain JSON values."""
    facts: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """What was found on the way, such as the share of frames with a face."""


@dataclass(frozen=True)
class JobReport:
    """How the videos of a job ended."""

    written: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The videos whose files were there already."""
    failures: Problems = field(default_factory=Problems)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "JobReport") -> None:
        self.written.extend(other.written)
        self.skipped.extend(other.skipped)
        self.failures.extend(failure for failure in other.failures if failure not in self.failures)
        self.notes.extend(other.notes)

    def describe(self, output: Path) -> str:
        """Return a line such as "3 done, 1 failed. The results are in aupt-results"."""
        counts = {"done": self.written, "done before": self.skipped, "failed": self.failures}
        parts = ", ".join(f"{len(items)} {what}" for what, items in counts.items() if items)
        where = f". The results are in {output}" if self.written or self.skipped else ""
        return (parts or "Nothing to do") + where


@dataclass(frozen=True)
class OutputFolder:
    """The files that one command writes to ``root``: for each video, a name with some suffixes.

    Each ``command`` keeps records of its own, so its files can lie beside those of another.
    """

    root: Path
    suffixes: Sequence[str]
    command: str = ""
    dependents: Sequence[str] = ()
    """The suffixes of files that only people write. A video with one counts as edited."""

    def origin(self, name: str) -> Origin | None:
        """Return what the video's files were made from, or None if they were never completed."""
        record = self._files(name).read()
        return Origin(**record.about) if record.complete else None

    def origins(self) -> list[Origin]:
        """Return the origins of all completed videos, by name."""
        paths = self._records.glob("[!.]*.receipt")
        records = (FileSet(path, self.root).read() for path in paths)
        origins = (Origin(**record.about) for record in records if record.complete)
        return sorted(origins, key=lambda origin: origin.name)

    def is_finished(self, origin: Origin) -> bool:
        """Whether all the video's files exist, and were made from this origin."""
        files = map(self._files(origin.name).file, self.suffixes)
        return self.origin(origin.name) == origin and all(path.exists() for path in files)

    def check_unedited(self, name: str) -> None:
        """Raise ``InputError`` if writing the video's files would lose somebody's work."""
        with _name_errors():
            self._files(name).check(self.suffixes)

    def is_edited(self, name: str) -> bool:
        """Whether somebody has changed one of the video's files."""
        try:
            self._files(name).check(())
        except InputError:
            return True
        return False

    def check_owner(self, origin: Origin) -> None:
        """Raise ``InputError`` if the files of that name belong to another video."""
        files = self._files(origin.name)
        record = files.read()
        if present := [path for path in map(files.file, record.files) if path.exists()]:
            owner = Origin(**record.about)
            # An edited video keeps its path, and a moved one its signature.
            if owner.source != origin.source and owner.signature != origin.signature:
                advice = MOVE_AWAY
                if not Path(owner.source).exists():
                    advice += ". If the video is that one, copy it with its date, as cp -p does"
                raise InputError(f"{present[0]}: this is the result of {owner.source}; {advice}")

    def write(self, origin: Origin, writers: Mapping[str, Writer]) -> None:
        """Replace the video's files. ``writers`` go by suffix, and may add to ``origin.facts``."""
        with (files := self._files(origin.name)).lock(), _name_errors():
            self.check_owner(origin)
            files.write(writers, vars(origin))

    def add(self, name: str, suffix: str, write: Writer) -> None:
        """Give a finished video one more file, unless it has it."""
        with (files := self._files(name)).lock():
            files.add(suffix, write)

    def write_run(self, recipe: Mapping[str, Any], origins: Callable[[], Iterable[Origin]]) -> None:
        """Write ``run.json``: the recipe, and for each video its facts and own settings."""
        run = ({"command": self.command} if self.command else {}) | dict(recipe)
        with FileLock(self.root / HIDDEN / "run.lock"), atomic_write(self._run_path()) as draft:
            videos = {
                origin.name: {"source": origin.source}
                | {key: value for key, value in origin.recipe.items() if run.get(key) != value}
                | dict(origin.facts)
                for origin in origins()  # Read under the lock, so the last run sees all.
            }
            draft.write_text(json.dumps(run | {"videos": videos}, indent=2) + "\n")

    def _run_path(self) -> Path:
        """The name gets a prefix if another command, or the user, has taken the plain one."""
        path = self.root / "run.json"
        if not path.exists():
            return path
        with suppress(ValueError, AttributeError):
            run = json.loads(path.read_bytes())
            if run.get("command", "") == self.command and "videos" in run:
                return path
        return self.root / f"{self.command or 'results'}.run.json"

    @property
    def _records(self) -> Path:
        return self.root / HIDDEN / self.command

    def _files(self, name: str) -> FileSet:
        key = hashlib.sha256(name.casefold().encode(errors="backslashreplace")).hexdigest()[:24]
        return FileSet(
            self._records / f"{key}.receipt", self.root, name, dependents=self.dependents
        )


def as_json(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values as they will read back from JSON, with lists for tuples."""
    return json.loads(json.dumps(values))


@contextmanager
def _name_errors() -> Iterator[None]:
    """A name that cannot be used fails its own video, while a full disk ends the whole job."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NAME_ERRORS:
            raise
        raise InputError(f"{error.filename}: {str(error.strerror).lower()}") from None
