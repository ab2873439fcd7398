"""Dividing a job among the tasks of a job array."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from aupt.errors import UsageError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    @staticmethod
    def parse(text: str) -> "Shard":
        parts = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
        if not parts or int(parts[1]) >= int(parts[2]):
            raise UsageError(f"--shard takes I/N with I from 0 to N-1, as 0/4, not {text!r}")
        return Shard(int(parts[1]), int(parts[2]))

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]
