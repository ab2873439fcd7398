"""The folder of an evaluation, in which aupt replaces its own files and no others."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from aupt.pipeline.ledger import Ledger, Writer
from aupt.pipeline.staging import check_writable


@dataclass(frozen=True)
class EvaluationFolder:
    """Names are relative paths with ``/``. Each job of a sweep has such a folder inside."""

    root: Path

    @property
    def launcher(self) -> Path:
        """Where Hydra keeps a sweep's config and logs."""
        return self.root / ".aupt" / "hydra"

    @property
    def run_name(self) -> str:
        """As in ``Outputs``, it gets a prefix where another command has taken the plain name."""
        taken = (self.root / "run.json").exists() and "run.json" not in self._ledger.read().files
        return "evaluate.run.json" if taken else "run.json"

    def job(self, number: int) -> "EvaluationFolder":
        return EvaluationFolder(self.root / "jobs" / str(number))

    def check(self, names: Iterable[str]) -> None:
        """Make sure that writing these files, and removing the last run's, loses nobody's work."""
        check_writable(self.root)
        self._ledger.check(names)
        for job in self._jobs():
            job.check(())

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Put these files in the place of the last ones, once all of them are complete."""
        for job in self._jobs():
            job.check(())
        self._ledger.write(writers)

    def clear_jobs(self) -> None:
        for job in self._jobs():
            job.clear()
        shutil.rmtree(self.launcher, ignore_errors=True)

    @property
    def _ledger(self) -> Ledger:
        return Ledger(self.root / ".aupt" / "evaluation.ledger", self.root)

    def _jobs(self) -> list[Ledger]:
        paths = self.root.glob("jobs/*/.aupt/evaluation.ledger")
        return [Ledger(path, self.root, f"jobs/{path.parents[1].name}/") for path in paths]
