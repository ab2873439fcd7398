"""The folder of an evaluation, in which aupt replaces its own files and no others."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from aupt.errors import InputError, Problems
from aupt.pipeline.outputs import Writer, fingerprint
from aupt.pipeline.staging import staged

Ledger = dict[str, list[str]]
"""The fingerprints that aupt may have left under each name."""


@dataclass(frozen=True)
class OwnedFolder:
    """Names are relative paths with ``/``. Each job of a sweep has such a folder inside."""

    root: Path

    @property
    def launcher(self) -> Path:
        """Where Hydra keeps a sweep's config and logs."""
        return self.root / ".aupt" / "hydra"

    @property
    def run_name(self) -> str:
        """As in ``Outputs``, it gets a prefix where another command has taken the plain name."""
        taken = (self.root / "run.json").exists() and "run.json" not in self._read()
        return "evaluate.run.json" if taken else "run.json"

    def job(self, number: int) -> "OwnedFolder":
        return OwnedFolder(self.root / "jobs" / str(number))

    def check(self, names: Iterable[str]) -> None:
        """Make sure that writing these files, and removing the last run's, loses nobody's work."""
        nearest = next(path for path in (self.root, *self.root.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError(f"{nearest}: not a folder that can be written; choose another with -o")
        ledger, problems = self._read(), Problems()
        for name in dict.fromkeys([*names, *ledger]):
            path = self.root / name
            if path.exists() and (path.is_dir() or fingerprint(path) not in ledger.get(name, ())):
                why = "has been edited" if name in ledger else "is not from aupt evaluate"
                problems.append(
                    f"{path}: this file {why} and would be lost;"
                    " move it away, or choose another folder with -o"
                )
        problems.raise_any()
        for job in self._jobs():
            job.check(())

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Put these files in the place of the last ones, once all of them are complete."""
        with ExitStack() as stack:
            new: Ledger = {}
            for name, write in writers.items():
                write(draft := stack.enter_context(staged(self.root / name)))
                new[name] = [fingerprint(draft)]
            self.check(writers)
            old = self._read()
            # After a crash from here on, both the old and the new files are known as aupt's.
            self._store({name: old.get(name, []) + new.get(name, []) for name in old | new})
            for name in old.keys() - new.keys():
                self._remove(self.root / name)
        self._store(new)

    def clear_jobs(self) -> None:
        for job in self._jobs():
            job.write({})
            self._remove(job._ledger)
        shutil.rmtree(self.launcher, ignore_errors=True)

    @property
    def _ledger(self) -> Path:
        return self.root / ".aupt" / "evaluation.ledger"

    def _jobs(self) -> list["OwnedFolder"]:
        folders = map(OwnedFolder, self.root.glob("jobs/*"))
        return [folder for folder in folders if folder._ledger.exists()]

    def _read(self) -> Ledger:
        try:
            return json.loads(self._ledger.read_text()) if self._ledger.exists() else {}
        except ValueError:
            raise InputError(f"{self._ledger}: this file is damaged; delete it") from None

    def _store(self, ledger: Ledger) -> None:
        with staged(self._ledger) as draft:
            draft.write_text(json.dumps(ledger))

    def _remove(self, path: Path) -> None:
        """With the folders that this leaves empty."""
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.relative_to(self.root).parents[:-1]:
                (self.root / folder).rmdir()
