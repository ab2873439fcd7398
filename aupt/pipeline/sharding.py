"""Choosing which videos a runner gets: by ``--shard``, and by its rank among srun's tasks."""

import heapq
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from aupt.errors import UsageError
from aupt.formats.clip import Clip

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    """Part ``index`` of a job's ``count`` parts. Each works out its items without the others."""

    index: int = 0
    count: int = 1

    @staticmethod
    def parse(text: str) -> "Shard":
        """Parse the argument of ``--shard``, as "0/4", or raise ``UsageError``."""
        parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not parts or int(parts[1]) >= int(parts[2]):
            raise UsageError(f"--shard takes I/N with I from 0 to N-1, as 0/4, not {text!r}")
        return Shard(int(parts[1]), int(parts[2]))

    def of(self, items: Sequence[Item], size: Callable[[Item], int] = lambda item: 1) -> list[Item]:
        """Return this shard's items in their order, dealt so that the shards' sizes are even."""
        if self.count == 1:
            return list(items)
        sizes = [max(size(item), 1) for item in items]
        loads, own = [(0, shard) for shard in range(min(self.count, len(items)))], []
        for index in sorted(range(len(items)), key=lambda index: -sizes[index]):
            load, shard = loads[0]
            heapq.heapreplace(loads, (load + sizes[index], shard))
            own += [index] if shard == self.index else []
        return [items[index] for index in sorted(own)]


@dataclass(frozen=True)
class SlurmTask:
    """This process as one of several that ``srun`` started."""

    shard: Shard
    nodes: int
    local_rank: int
    local_count: int
    """How many tasks run on a node."""
    cores: int

    @staticmethod
    def current() -> "SlurmTask | None":
        """Describe this process, or return None unless ``srun`` started it as one of several."""

        # A batch script has SLURM_NTASKS too, but only srun's tasks have the step's count.
        def number(name: str, default: int) -> int:
            return int(os.environ.get(f"SLURM_{name}", default))

        if (tasks := number("STEP_NUM_TASKS", 1)) < 2:
            return None
        nodes = number("STEP_NUM_NODES", number("NNODES", 1))
        rank, local_count = number("PROCID", 0), math.ceil(tasks / nodes)
        cores = number("CPUS_PER_TASK", max(number("CPUS_ON_NODE", 1) // local_count, 1))
        local_rank = number("LOCALID", rank % local_count)
        return SlurmTask(Shard(rank, tasks), nodes, local_rank, local_count, cores)


@dataclass(frozen=True)
class Share:
    """The videos that this process does, by ``--shard`` and by its rank among srun's tasks.

    Tasks that were given one shard divide it. But a task cannot see what the others were given,
    and dividing a shard that is its own would leave videos undone. So a shard is divided only if
    it is the whole job, or if a job array has one job for each shard.
    """

    shard: Shard
    task: SlurmTask | None

    @staticmethod
    def current(shard: str) -> "Share":
        """Describe this process, given the argument of ``--shard``."""
        return Share(Shard.parse(shard), SlurmTask.current())

    @property
    def rank(self) -> Shard:
        """This process's part of the shard."""
        jobs = int(os.environ.get("SLURM_ARRAY_TASK_COUNT", 1))
        return self.task.shard if self.task and self.shard.count in (1, jobs) else Shard()

    def of(self, items: Sequence[Item], size: Callable[[Item], int] = lambda item: 1) -> list[Item]:
        """Return this process's items in their order."""
        return self.rank.of(self.shard.of(items, size), size)

    def notes(self) -> Iterator[str]:
        """Under srun, say which share this is."""
        if self.task:
            who = f"As task {self.task.shard.index} of srun's {self.task.shard.count}"
            shard = f"shard {self.shard.index}/{self.shard.count}"
            if self.rank.count == 1:
                yield f"{who}, this does all of {shard}, so each task needs a --shard of its own"
            else:
                yield f"{who}, this does a share" + (f" of {shard}" if self.shard.count > 1 else "")


def size_on_disk(*clips: Clip) -> int:
    """Estimate the work on some clips by their bytes, as counting frames would open every file."""

    def size(clip: Clip) -> int:
        try:
            if not clip.video.path.is_dir():
                return clip.video.path.stat().st_size
            with os.scandir(clip.video.path) as files:
                return sum(file.stat().st_size for file in files)
        except OSError:
            return 0  # Whoever is dealt the clip reports why.

    return sum(map(size, clips))
