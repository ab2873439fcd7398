"""What all corpora share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lightning import LightningDataModule

from aupt.errors import Problems
from aupt.facs import Coding, Times
from aupt.formats.clip import Clip
from aupt.pipeline.parallel import in_threads


@dataclass(frozen=True)
class CodedClip:
    """A clip whose video can be read and whose labels fit it."""

    clip: Clip
    subject: str
    time_s: Times
    coding: Coding


class CorpusModule(LightningDataModule, ABC):
    """A corpus at ``root``. A subclass says which clips it holds."""

    usual_aus: tuple[str, ...] | None = None
    """The AUs that published results use, if there is such a set."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        super().__init__()
        self.root = Path(root)

    @abstractmethod
    def find_clips(self) -> list[Clip]:
        """Every clip, with its subject and its labels."""

    @cached_property
    def clips(self) -> list[Clip]:
        return self.find_clips()

    def read(
        self,
        problems: Problems,
        timestamps: Callable[[Clip], Times] = lambda clip: clip.video.timestamps(),
    ) -> list[CodedClip]:
        """The clips that are in order. What is wrong with the others goes to ``problems``."""

        def read_one(clip: Clip) -> tuple[CodedClip | None, Problems]:
            assert clip.labels
            assert clip.subject
            found = Problems()
            with found.at(clip.video.path):
                time_s = timestamps(clip)
                return CodedClip(clip, clip.subject, time_s, clip.labels(time_s)), found
            return None, found

        coded = []
        for one, found in in_threads(read_one, self.clips):
            problems.extend(found)
            coded += [one] if one else []
        return coded
