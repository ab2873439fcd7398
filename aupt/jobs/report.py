"""What a job over many files did."""

from dataclasses import dataclass, field
from pathlib import Path

from aupt.errors import Problems


@dataclass(frozen=True)
class Report:
    written: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The names of the clips whose results were there already."""
    failures: Problems = field(default_factory=Problems)
    notes: list[str] = field(default_factory=list)
    """What the user should know of clips that were done in other processes."""

    def add(self, other: "Report") -> None:
        self.written.extend(other.written)
        self.skipped.extend(other.skipped)
        self.failures.extend(failure for failure in other.failures if failure not in self.failures)
        self.notes.extend(other.notes)

    def summary(self, output: Path) -> str:
        counts = {"done": self.written, "done before": self.skipped, "failed": self.failures}
        parts = ", ".join(f"{len(items)} {what}" for what, items in counts.items() if items)
        where = f". The results are in {output}" if self.written or self.skipped else ""
        return (parts or "Nothing to do") + where
