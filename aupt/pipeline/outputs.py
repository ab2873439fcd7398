"""A folder of results that can be resumed, and that never overwrites what a person changed.

Each clip has a receipt in the hidden ``.aupt`` folder: where it came from, the recipe that it was
made by, and a fingerprint of each of its files.
"""

import errno
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from filelock import FileLock

from aupt.errors import InputError
from aupt.pipeline.staging import staged
from aupt.video import Video

_FINGERPRINTED_BYTES = 1 << 26
_FAULTS_OF_ONE_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL)

Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Receipt:
    name: str
    source: str
    signature: str
    recipe: dict[str, Any] | None = None
    """None while the files are being replaced."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What was found on the way, such as the baseline."""
    files: dict[str, list[str]] = field(default_factory=dict)
    """The fingerprints that aupt may have left under each suffix."""


class Outputs:
    """A ``command`` keeps receipts of its own, so its files can lie beside those of others."""

    def __init__(self, root: Path, command: str = "") -> None:
        self.root, self._command = root, command
        self._receipts = root / ".aupt" / command
        self._writable = False

    @property
    def nearest_folder(self) -> Path:
        """The root, or until that is made, the place where it will be."""
        return next(path for path in (self.root, *self.root.absolute().parents) if path.exists())

    def path(self, name: str, suffix: str) -> Path:
        return self.root / f"{name}{suffix}"

    def receipts(self) -> Iterator[Receipt]:
        """Those of the clips that are finished, by name."""
        receipts = (_read(path) for path in self._receipts.glob("[!.]*.json"))
        return iter(sorted((r for r in receipts if r.recipe is not None), key=lambda r: r.name))

    def is_finished(
        self, name: str, video: Video, recipe: Mapping[str, Any], suffixes: Sequence[str]
    ) -> bool:
        """Whether the clip's files are there. If not, this makes sure that they may be written."""
        receipt, signature = self._receipt(name), video.signature()
        if (
            receipt
            and (receipt.signature, receipt.recipe) == (signature, _plain(recipe))
            and all(self.path(name, suffix).exists() for suffix in suffixes)
        ):
            return True
        self._check_writable()
        with _of_one_name():
            self._check_replaceable(name, video, suffixes)
        return False

    def write(
        self,
        name: str,
        video: Video,
        recipe: Mapping[str, Any],
        facts: Mapping[str, Any],
        writers: Mapping[str, Writer],
    ) -> None:
        """Replace the clip's files by what the writers, by suffix, put at the paths given them."""
        self._receipts.mkdir(parents=True, exist_ok=True)
        receipt = Receipt(name, str(video.path.resolve()), video.signature())
        with FileLock(self._receipt_path(name).with_suffix(".lock")), _of_one_name():
            with ExitStack() as stack:
                new = {}
                for suffix, write in writers.items():
                    write(draft := stack.enter_context(staged(self.path(name, suffix))))
                    new[suffix] = [fingerprint(draft)]
                # Someone may have edited a result while the new one was being computed.
                self._check_replaceable(name, video, list(writers))
                old = (self._receipt(name) or receipt).files
                # After a crash from here on, both the old and the new files are known as aupt's.
                self._store(
                    replace(receipt, files={s: old.get(s, []) + new.get(s, []) for s in old | new})
                )
            for suffix in old.keys() - new.keys():
                self.path(name, suffix).unlink(missing_ok=True)
            self._store(replace(receipt, recipe=_plain(recipe), facts=_plain(facts), files=new))

    def add(self, name: str, suffix: str, write: Writer) -> None:
        """Give a finished clip one more file, unless it has it. Its other files stay untouched."""
        path = self.path(name, suffix)
        with FileLock(self._receipt_path(name).with_suffix(".lock")):
            receipt = _read(self._receipt_path(name))
            if not path.exists():
                with staged(path) as draft:
                    write(draft)
                    files = receipt.files | {suffix: [fingerprint(draft)]}
                    self._store(replace(receipt, files=files))
            elif suffix not in receipt.files:
                raise InputError(f"{path}: this file was not written by aupt; move it away")

    def write_shared(self, filename: str, write: Writer, advice: str) -> None:
        """Replace a file that belongs to all clips. ``advice`` is for those who edited it."""
        self._receipts.mkdir(parents=True, exist_ok=True)
        path, known = self.root / filename, self._receipts / f"{filename}.txt"
        with FileLock(known.with_suffix(".lock")), staged(path) as draft:
            write(draft)
            ours = [fingerprint(draft), *(known.read_text().split() if known.exists() else ())]
            old = [fingerprint(path)] if path.exists() else []
            if not set(old) <= set(ours):
                why = "has been edited" if known.exists() else "was not written by aupt"
                raise InputError(f"{path}: this file {why} and would be overwritten; {advice}")
            with staged(known) as note:
                note.write_text(" ".join([ours[0], *old]))

    def write_run(self, recipe: Mapping[str, Any]) -> None:
        """``run.json``: this run's recipe, and each clip's facts and what differs in its own.

        Where that name is taken by another command's file or the user's, it gets a prefix.
        """
        self._receipts.mkdir(parents=True, exist_ok=True)
        run = ({"command": self._command} if self._command else {}) | _plain(recipe)
        with FileLock(self.root / ".aupt" / "run.lock"), staged(self._run_path()) as draft:
            videos = {
                receipt.name: {"source": receipt.source}
                | {k: v for k, v in (receipt.recipe or {}).items() if run.get(k) != v}
                | receipt.facts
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

    def _check_writable(self) -> None:
        if not self._writable:
            try:
                TemporaryFile(dir=self.nearest_folder).close()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(self.root)) from None
            self._writable = True

    def _check_replaceable(self, name: str, video: Video, suffixes: Sequence[str]) -> None:
        receipt, advice = self._receipt(name), "move it away, or choose another folder with -o"
        files = receipt.files if receipt else {}
        present = [s for s in dict.fromkeys([*suffixes, *files]) if self.path(name, s).exists()]
        for suffix in present:
            if fingerprint(path := self.path(name, suffix)) not in files.get(suffix, ()):
                why = "has been edited" if suffix in files else "was not written by aupt"
                raise InputError(f"{path}: this file {why} and would be overwritten; {advice}")
        if not (receipt and present):
            return
        # An edited video keeps its path, and a moved one its signature.
        if receipt.source != str(video.path.resolve()) and receipt.signature != video.signature():
            path = self.path(name, present[0])
            raise InputError(f"{path}: this is the result of {receipt.source}; {advice}")

    def _receipt_path(self, name: str) -> Path:
        key = name.casefold().encode(errors="backslashreplace")
        return self._receipts / f"{hashlib.sha256(key).hexdigest()[:24]}.json"

    def _receipt(self, name: str) -> Receipt | None:
        return _read(path) if (path := self._receipt_path(name)).exists() else None

    def _store(self, receipt: Receipt) -> None:
        with staged(self._receipt_path(receipt.name)) as draft:
            draft.write_text(json.dumps(asdict(receipt)))


@contextmanager
def _of_one_name() -> Iterator[None]:
    """A name that cannot be used fails its own clip. A full disk ends the whole job."""
    try:
        yield
    except OSError as error:
        if error.errno not in _FAULTS_OF_ONE_NAME:
            raise
        raise InputError(f"{error.filename}: {str(error.strerror).lower()}") from None


def _read(path: Path) -> Receipt:
    try:
        return Receipt(**json.loads(path.read_text()))
    except (TypeError, ValueError):
        raise InputError(f"{path}: this receipt is damaged; delete it") from None


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """As it will read back from JSON."""
    return json.loads(json.dumps(values, default=str))


def fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while file.tell() < _FINGERPRINTED_BYTES and (block := file.read(1 << 20)):
            digest.update(block)
    return f"{path.stat().st_size}:{digest.hexdigest()}"
