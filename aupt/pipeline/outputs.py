"""A folder of results that can be resumed, and that never overwrites what a person changed.

Each clip has a ledger of its files in the hidden ``.aupt`` folder, with a receipt that says where
they came from and by what recipe they were made.
"""

import errno
import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from aupt.errors import InputError
from aupt.pipeline.ledger import ELSEWHERE, Ledger, Record, Writer
from aupt.pipeline.staging import check_writable, staged
from aupt.video import Video

_FAULTS_OF_ONE_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL)


@dataclass(frozen=True)
class Receipt:
    name: str
    source: str
    signature: str
    recipe: Mapping[str, Any]
    facts: Mapping[str, Any]
    """What was found on the way, such as the baseline."""

    def is_of(self, video: Video) -> bool:
        """An edited video keeps its path, and a moved one its signature."""
        with suppress(InputError):
            return self.source == str(video.path.resolve()) or self.signature == video.signature()
        return False


class Outputs:
    """A ``command`` keeps receipts of its own, so its files can lie beside those of others."""

    def __init__(self, root: Path, command: str = "") -> None:
        self.root, self._command = root, command
        self._ledgers = root / ".aupt" / command
        self._writable = False

    def path(self, name: str, suffix: str) -> Path:
        return self.root / f"{name}{suffix}"

    def receipts(self) -> list[Receipt]:
        """Those of the clips that are finished, by name."""
        records = map(Record.read, self._ledgers.glob("[!.]*.receipt"))
        finished = (Receipt(**record.about) for record in records if record.complete)
        return sorted(finished, key=lambda receipt: receipt.name)

    def is_finished(
        self, name: str, video: Video, recipe: Mapping[str, Any], suffixes: Sequence[str]
    ) -> bool:
        """Whether the clip's files are there. If not, this makes sure that they may be written."""
        ledger, signature = self._ledger(name), video.signature()
        if (record := ledger.read()).complete:
            receipt = Receipt(**record.about)
            same = (receipt.signature, receipt.recipe) == (signature, _plain(recipe))
            if same and all(ledger.file(suffix).exists() for suffix in suffixes):
                return True
        if not self._writable:
            check_writable(self.root)
            self._writable = True
        with _of_one_name():
            ledger.check(suffixes)
            _check_source(ledger, video)
        return False

    def write(
        self,
        name: str,
        video: Video,
        recipe: Mapping[str, Any],
        facts: Mapping[str, Any],
        writers: Mapping[str, Writer],
    ) -> None:
        """Replace the clip's files by what the writers, by suffix, put at the paths given them.

        The writers may add to ``facts``.
        """
        receipt = Receipt(name, str(video.path.resolve()), video.signature(), recipe, facts)
        with (ledger := self._ledger(name)).lock(), _of_one_name():
            _check_source(ledger, video)
            ledger.write(writers, vars(receipt))

    def add(self, name: str, suffix: str, write: Writer) -> None:
        """Give a finished clip one more file, unless it has it."""
        with (ledger := self._ledger(name)).lock():
            ledger.add(suffix, write)

    def write_shared(self, filename: str, write: Writer, advice: str) -> None:
        """Replace a file that belongs to all clips. ``advice`` is for those who edited it."""
        ledger = Ledger(self._ledgers / f"{filename}.ledger", self.root, advice=advice)
        with ledger.lock():
            ledger.write({filename: write})

    def write_run(self, recipe: Mapping[str, Any]) -> None:
        """``run.json``: this run's recipe, and each clip's facts and what differs in its own.

        Where that name is taken by another command's file or the user's, it gets a prefix.
        """
        self._ledgers.mkdir(parents=True, exist_ok=True)
        run = ({"command": self._command} if self._command else {}) | _plain(recipe)
        with FileLock(self.root / ".aupt" / "run.lock"), staged(self._run_path()) as draft:
            videos = {
                receipt.name: {"source": receipt.source}
                | {k: v for k, v in receipt.recipe.items() if run.get(k) != v}
                | dict(receipt.facts)
                for receipt in self.receipts()
            }
            draft.write_text(json.dumps(run | {"videos": videos}, indent=2) + "\n")

    def _run_path(self) -> Path:
        path = self.root / "run.json"
        if not path.exists():
            return path
        with suppress(ValueError, AttributeError):
            run = json.loads(path.read_bytes())
            if run.get("command", "") == self._command and "videos" in run:
                return path
        return self.root / f"{self._command or 'results'}.run.json"

    def _ledger(self, name: str) -> Ledger:
        key = hashlib.sha256(name.casefold().encode(errors="backslashreplace")).hexdigest()[:24]
        return Ledger(self._ledgers / f"{key}.receipt", self.root, name)


def _check_source(ledger: Ledger, video: Video) -> None:
    record = ledger.read()
    present = [path for path in map(ledger.file, record.files) if path.exists()]
    if present and not (receipt := Receipt(**record.about)).is_of(video):
        raise InputError(f"{present[0]}: this is the result of {receipt.source}; {ELSEWHERE}")


@contextmanager
def _of_one_name() -> Iterator[None]:
    """A name that cannot be used fails its own clip. A full disk ends the whole job."""
    try:
        yield
    except OSError as error:
        if error.errno not in _FAULTS_OF_ONE_NAME:
            raise
        raise InputError(f"{error.filename}: {str(error.strerror).lower()}") from None


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """As it will read back from JSON."""
    return json.loads(json.dumps(values, default=str))
