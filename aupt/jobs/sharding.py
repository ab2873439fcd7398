"""Dividing a job among the tasks of a job array, or among processes."""

import heapq
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from aupt.errors import UsageError
from aupt.formats.clip import Clip

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1

    @staticmethod
    def parse(text: str) -> "Shard":
        parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not parts or int(parts[1]) >= int(parts[2]):
            raise UsageError(f"--shard takes I/N with I from 0 to N-1, as 0/4, not {text!r}")
        return Shard(int(parts[1]), int(parts[2]))

    def of(self, items: Sequence[Item], size: Callable[[Item], int] = lambda item: 1) -> list[Item]:
        """This shard's items, in their order. The largest left goes to whoever has least."""
        if self.count == 1:
            return list(items)
        sizes = [max(size(item), 1) for item in items]
        loads, own = [(0, shard) for shard in range(min(self.count, len(items)))], []
        for index in sorted(range(len(items)), key=lambda index: -sizes[index]):
            load, shard = loads[0]
            heapq.heapreplace(loads, (load + sizes[index], shard))
            own += [index] if shard == self.index else []
        return [items[index] for index in sorted(own)]


def size_on_disk(*clips: Clip) -> int:
    """Stands in for the work that clips will be, as counting frames would open every file."""

    def size(clip: Clip) -> int:
        try:
            if not clip.video.path.is_dir():
                return clip.video.path.stat().st_size
            with os.scandir(clip.video.path) as files:
                return sum(file.stat().st_size for file in files)
        except OSError:
            return 0  # Whoever is dealt the clip reports why.

    return sum(map(size, clips))
