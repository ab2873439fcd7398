"""What all corpora share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from lightning import LightningDataModule
from pydantic import Field
from torch.utils.data import DataLoader

from aupt.data.coded import CodedClip
from aupt.data.folds import split_by_fold
from aupt.data.following import follow_subject
from aupt.data.repeats import describe_repeat, find_repeats
from aupt.data.windows import Batch, FaceWindows, Source
from aupt.errors import InputError, Problems, UsageError
from aupt.face import FaceTracker
from aupt.facs import Times, frame_period, parse_target, sort_aus
from aupt.formats.clip import Clip
from aupt.metrics import deal_folds
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.devices import choose_device
from aupt.pipeline.parallel import in_threads
from aupt.pipeline.settings import FeatureSettings

Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]

_VALIDATION_FOLDS = 5
_IMPORTED_NS = time.time_ns()
"""Loaders read straight from the cache, so one data module must not evict another's faces."""


@dataclass(eq=False)
class CorpusModule(LightningDataModule, ABC):
    """A corpus at ``root``. A subclass says which clips it holds, and its fields are its settings.

    The loaders give a ``Batch`` at a time. They test on one fold of subjects, validate on a fifth
    of the other subjects, and train on the rest.
    """

    root: Path
    _: KW_ONLY
    exclude: Sequence[str | int] | None = None
    """Subjects or clips to leave out, by name; ``*`` stands for anything."""
    aus: Sequence[str | int] | None = None
    """The loaders' targets: by default the usual AUs, or all in the labels."""
    window: int = 11
    levels: Literal[3, 5] = 5
    augment: bool = False
    """Whether training windows are moved, lit and mirrored at random."""
    folds: int | Literal["loso"] | None = None
    """By default the corpus's own folds, or else five."""
    test_fold: str | int | None = None
    """By default the first."""
    seed: int = 0
    batch_size: int = 32
    num_workers: int = 0
    notes: set[str] = field(default_factory=set, init=False, repr=False)
    """The oddities that reading has met and put up with."""

    usual_aus: ClassVar[tuple[str, ...] | None] = None
    """The AUs that published results use, if there is such a set."""

    def __post_init__(self) -> None:
        super().__init__()
        self.root = Path(self.root)
        if isinstance(self.aus, str | int):  # "12" would be read as AU1 and AU2.
            raise UsageError(f"aus must be a list, as [12, 45], not {self.aus!r}")

    @abstractmethod
    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        """Every clip, with its labels and, where it is known, its subject."""

    @property
    def protocol(self) -> str | None:
        """How the corpus is read, in a line, for comparing with published results."""
        return None

    def remarks(self) -> list[str]:
        """What a user should know once the corpus has been read."""
        return [*filter(None, [self.protocol]), *sorted(self.notes)]

    @property
    def clips(self) -> list[Clip]:
        clips, faults = self._listing
        if faults:  # Reading finds the other problems, so that one run shows them all.
            self.read(problems := Problems())
            problems.raise_any()
        return clips

    def read(
        self,
        problems: Problems,
        timestamps: Callable[[Clip], Times] = lambda clip: clip.video.timestamps(),
    ) -> list[CodedClip]:
        """The clips that are in order. What is wrong with the others goes to ``problems``."""

        def read_one(clip: Clip) -> CodedClip | list[str]:
            assert clip.labels
            found, time_s = Problems(), None
            with found.at(clip.video.path):
                time_s = timestamps(clip)
                return CodedClip(clip, clip.subject or clip.name, time_s, clip.labels(time_s))
            listed = f"{clip.place}: " if clip.place and time_s is None else ""
            return [listed + problem for problem in found]

        clips, unlisted = self._listing
        read = list(in_threads(read_one, clips))
        faults = (problem for one in read if isinstance(one, list) for problem in one)
        problems.extend(dict.fromkeys([*unlisted, *faults]))
        return [one for one in read if isinstance(one, CodedClip)]

    @cached_property
    def _listing(self) -> tuple[list[Clip], Problems]:
        problems = Problems()
        clips = list(self.find_clips(problems))
        for pattern in map(str, self.exclude or ()):
            kept = [
                clip
                for clip in clips
                if not any(fnmatchcase(name or "", pattern) for name in (clip.name, clip.subject))
            ]
            if len(kept) == len(clips):
                raise UsageError(f"exclude has {pattern!r}, which names no subject and no clip")
            clips = kept
        if not clips and not problems:
            raise InputError(f"{self.root}: there is no labelled clip")
        repeats = find_repeats(clip for clip in clips if clip.place)
        problems.extend(describe_repeat(*pair) for pair in repeats)
        return clips, problems

    @cached_property
    def coded(self) -> list[CodedClip]:
        """The clips with their labels, or an error that lists everything wrong with them."""
        problems, cache = Problems(), self._open_cache()
        clips = self.read(problems, lambda clip: cache.timestamps(clip.video, clip.faces))
        problems.raise_any()
        return clips

    @cached_property
    def targets(self) -> tuple[str, ...]:
        """The AUs of a batch's columns."""
        if self.aus:
            return tuple(map(parse_target, self.aus))
        return self.usual_aus or sort_aus(au for clip in self.coded for au in clip.coding.aus)

    @cached_property
    def subjects(self) -> dict[str, frozenset[str]]:
        """Who is in "train", in "val" and in "test"."""
        splits = {s.name: s for s in split_by_fold(self.coded, self.folds, self.seed, self.root)}
        name = next(iter(splits)) if self.test_fold is None else str(self.test_fold)
        if name not in splits:
            raise UsageError(f"there is no fold {name}; choose from {', '.join(splits)}")
        rest = splits[name].train
        if len(rest) < 2:
            raise InputError(f"{self.root}: training and validating need a subject each")
        dealt = deal_folds(rest, _VALIDATION_FOLDS, self.seed)
        held = frozenset(subject for subject in rest if dealt[subject] == 0)
        return {"train": rest - held, "val": held, "test": splits[name].test}

    def prepare_data(self) -> None:
        """Track the faces that are not in the cache yet."""
        self.setup()

    def setup(self, stage: str | None = None) -> None:
        self._datasets  # noqa: B018 (a cached property)

    def train_dataloader(self) -> DataLoader[Batch]:
        return self._loader("train")

    def val_dataloader(self) -> DataLoader[Batch]:
        return self._loader("val")

    def test_dataloader(self) -> DataLoader[Batch]:
        return self._loader("test")

    def _loader(self, part: str) -> DataLoader[Batch]:
        return DataLoader(
            self._datasets[part],
            self.batch_size,
            shuffle=part == "train",
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
        )

    @cached_property
    def _datasets(self) -> dict[str, FaceWindows]:
        subjects, cache = self.subjects, self._open_cache()

        def locate(index: int) -> tuple[CodedClip, Source]:
            clip, fps = (coded := self.coded[index]).clip, 1 / frame_period(coded.time_s)
            face, trace = follow_subject(clip, cache, FeatureSettings(), fps)
            entry = cache.entry(clip.video, clip.faces)
            return coded, Source(index, entry, clip.faces, face, trace.observed)

        clips = list(in_threads(locate, range(len(self.coded))))
        return {
            part: FaceWindows(
                [pair for pair in clips if pair[0].subject in own],
                self.targets,
                self.window,
                self.levels,
                augment=self.augment and part == "train",
            )
            for part, own in subjects.items()
        }

    def _open_cache(self) -> FaceCache:
        device = self.trainer.strategy.root_device if self.trainer else choose_device()
        tracking = FeatureSettings().tracking
        tracker = FaceTracker(tracking, device if device.type == "cuda" else "cpu")
        return FaceCache(tracker, _IMPORTED_NS)
