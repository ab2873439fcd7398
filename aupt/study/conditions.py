"""The conditions that a folder keeps, so that a later run does not change what its rows mean."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aupt.errors import InputError
from aupt.formats.files import read_bytes
from aupt.formats.intervals import Conditions, read_intervals
from aupt.study.members import Member, Study


@dataclass(frozen=True)
class KeptIntervals:
    """A table of intervals as it was when the user gave it. Its fields are stored as JSON."""

    path: str
    checksum: str
    conditions: Mapping[str, Conditions]
    """By the name that each result had then."""
    names: Mapping[str, str]
    """Those names by video and side, as a video's name depends on how it is given."""

    @staticmethod
    def read(path: Path, study: Study) -> "KeptIntervals":
        """Read a table of intervals for the videos of a study, or raise ``InputError``."""
        videos = {name: name for name in study.removed}
        videos |= {m.name: m.source.removesuffix(".csv") or m.name for m in study.members}
        conditions = read_intervals(path, videos)
        names = {_identity(member): member.name for member in study.members}
        return KeptIntervals(str(path.absolute()), _checksum(path), conditions, names)

    @property
    def name(self) -> str:
        """The table's file name, for messages."""
        return Path(self.path).name

    def of(self, study: Study) -> dict[str, Conditions]:
        """Return the conditions of the members that have any, by their present names."""
        found = {m.name: old for m in study.members if (old := self.names.get(_identity(m)))}
        # A video that was moved is known by its name, unless that name was another member's.
        free = self.conditions.keys() - found.values()
        earlier = {m.name: m.name for m in study.members if m.name in free} | found
        return {now: self.conditions[old] for now, old in earlier.items() if old in self.conditions}

    def reminder(self) -> str:
        """Say that the conditions are used again, and how to change that."""
        with suppress(InputError):
            if _checksum(Path(self.path)) != self.checksum:
                return (
                    f"{self.path} has changed, but the tables keep its earlier conditions until"
                    " you give it to aupt summarize --intervals again"
                )
        return (
            f"The tables keep the conditions from {self.name};"
            " aupt summarize --no-intervals drops them"
        )


def _identity(member: Member) -> str:
    return f"{member.source or member.name}:{member.face}"


def _checksum(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
