"""The data module of all corpora: ``prepare_data`` tracks, ``setup`` splits, loaders feed."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_type_hints

import torch
from lightning import LightningDataModule, LightningModule
from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError
from torch.utils.data import DataLoader

from aupt.data.clips import LabelledClip, TrackedClip, load_tracked, median_rate
from aupt.data.folds import Split, split_by_fold
from aupt.data.preparation import fill_cache, read_timestamps
from aupt.data.repeats import describe_repeat, find_repeats
from aupt.data.windows import FaceWindows
from aupt.errors import InputError, Problems, UsageError
from aupt.face import TrackingSettings
from aupt.facs import parse_target, sort_aus
from aupt.formats.clip import Clip
from aupt.metrics import assign_folds
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.runner import Runner
from aupt.pipeline.settings import FeatureSettings
from aupt.progress import SILENT, Progress
from aupt.threads import cores, one_thread

Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Part = Literal["train", "val", "test", "predict"]

_VALIDATION_FOLDS = 5
_CLIPS_PER_CORE = 8
"""In a batch of whole clips, which an ``AUModule`` deals out to the cores."""
_IMPORTED_NS = time.time_ns()
"""No cache entry that was used since then is evicted: another data module may be reading it."""


class ChunkConsumer(LightningModule, ABC):
    """A module that is fed whole clips, as ``TrackedClip``, instead of batches of windows."""

    @abstractmethod
    def stream_settings(self) -> tuple[FeatureSettings, float | None]:
        """Say how faces are tracked, and at what rate they are sampled. None is the median rate."""


@dataclass(eq=False)
class CorpusModule(LightningDataModule, ABC):
    """A labelled corpus as a Lightning data module. A subclass only says which clips it holds.

    One fold of subjects is kept for testing and predicting. An ``AUModule`` trains on all the
    others, as whole clips. Any other module gets a ``Batch`` of windows at a time, and a fifth of
    the other subjects to validate on.

    Args:
        root: Where the corpus lies.
        exclude: Subjects or clips to leave out, by name; ``*`` stands for anything.
        aus: The targets. By default the database's usual AUs, or all in the labels.
        folds: A number, or "loso" for one subject each. By default the corpus's own, or five.
        test_fold: The name of the fold to test on. By default the first.
        seed: Fixes how subjects are assigned to folds.
        window: The frames in a window of a ``Batch``.
        levels: The intensity levels of a ``Batch``, 3 or 5.
        augment: Whether training windows are moved, lit and mirrored at random.
        batch_size: The windows in a ``Batch``.
        num_workers: The worker processes of a loader of windows.

    Example:
        >>> from functools import partial
        >>> from aupt import DEMO_CLIP
        >>> from aupt.data import Clip, CorpusModule, open_video, read_labels
        >>> class Lab(CorpusModule):
        ...     def find_clips(self, problems):
        ...         for path in self.root.glob("*.mp4"):
        ...             labels = partial(read_labels, path.with_suffix(".csv"))
        ...             yield Clip(path.stem, open_video(path), subject=path.stem, labels=labels)
        >>> Lab(DEMO_CLIP.parent).labelled[0].coding.length
        200
    """

    root: Path
    _: KW_ONLY
    exclude: Sequence[str | int] | None = None
    aus: Sequence[str | int] | None = None
    folds: Annotated[int, Field(ge=2)] | Literal["loso"] | None = None
    test_fold: str | int | None = None
    seed: NonNegativeInt = 0
    window: PositiveInt = 11
    levels: Literal[3, 5] = 5
    augment: bool = False
    batch_size: PositiveInt = 32
    num_workers: NonNegativeInt = 0
    notes: set[str] = field(default_factory=set, init=False, repr=False)
    """Warnings about the corpus, collected while it is read."""

    usual_aus: ClassVar[tuple[str, ...] | None] = None
    """The AUs that published results use, if there is such a set."""

    def __post_init__(self) -> None:
        super().__init__()
        self._check_arguments()
        self.progress: Progress = SILENT
        self.runner: Runner | None = None
        """What tracks the faces. By default it uses all cores, and the trainer's GPUs."""
        self.tracking = TrackingSettings()
        """How faces are tracked, unless the trainer's module says."""
        self._split: Split | None = None
        self._caches: dict[object, FaceCache] = {}
        self._tracked: dict[object, list[TrackedClip]] = {}

    def _check_arguments(self) -> None:
        types = get_type_hints(CorpusModule, include_extras=True)
        for name in (own.name for own in fields(CorpusModule) if own.init):
            value = getattr(self, name)
            if name in ("aus", "exclude") and isinstance(value, str | int):
                raise UsageError(f"{name} must be a list, as [{value!r}]")
            # Any iterable will do as a list, such as a set or a column of a DataFrame.
            given = list(value) if name in ("aus", "exclude") and value is not None else value
            try:
                setattr(self, name, TypeAdapter(types[name]).validate_python(given))
            except ValidationError as error:
                wanted = error.errors()[0]["msg"].removeprefix("Input ").partition(",")[0]
                raise UsageError(f"{name} cannot be {value!r}; it {wanted}") from None
        try:
            self.aus = self.aus and [parse_target(au) for au in self.aus]
        except ValueError as error:
            raise UsageError(error) from None

    @abstractmethod
    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        """List every clip, with its labels and its subject. Append any faults to ``problems``."""

    @property
    def protocol(self) -> str | None:
        """How the corpus is read, in a line, for comparing with published results."""
        return None

    def remarks(self) -> list[str]:
        """Return what a user should know once the corpus has been read."""
        return [*filter(None, [self.protocol]), *sorted(self.notes)]

    # Clips and labels

    @property
    def clips(self) -> list[Clip]:
        """The clips, whose videos and labels have not been opened."""
        clips, faults = self._listing
        if faults:  # Reading finds the other problems, so that one run shows them all.
            self.read(problems := Problems())
            problems.raise_any()
        return clips

    @cached_property
    def labelled(self) -> list[LabelledClip]:
        """The clips with their labels. An ``InputError`` lists everything wrong with them."""
        clips = self.read(problems := Problems(), self._cache(self._stream[0].tracking))
        for remark in self.remarks():
            self.progress.note(remark)
        problems.raise_any()
        return clips

    @property
    def targets(self) -> tuple[str, ...]:
        """The AUs of a batch's columns."""
        if self.aus:
            return tuple(map(parse_target, self.aus))
        return self.usual_aus or sort_aus(au for clip in self.labelled for au in clip.coding.aus)

    def read(self, problems: Problems, cache: FaceCache | None = None) -> list[LabelledClip]:
        """Return the usable clips, and add the faults of the others to ``problems``."""
        (clips, unlisted), labelled, found = self._listing, [], Problems()
        for clip, time_s in zip(clips, read_timestamps(clips, cache, self.progress), strict=True):
            if isinstance(time_s, Problems):
                found += (f"{clip.place}: {fault}" if clip.place else fault for fault in time_s)
                continue
            with found.at(clip.video.path):
                if not clip.labels:
                    raise ValueError("the clip has no labels")
                subject = clip.subject or clip.name
                labelled.append(LabelledClip(clip, subject, time_s, clip.labels(time_s)))
        problems.extend(dict.fromkeys([*unlisted, *found]))
        return labelled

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

    # Folds

    @property
    def splits(self) -> list[Split]:
        """For each fold, the subjects that are trained on and those that are tested."""
        return split_by_fold(self.labelled, self.folds, self.seed, self.root)

    @property
    def current_split(self) -> Split:
        """The split that the loaders serve: that of ``test_fold``, or the one of ``with_split``."""
        if self._split:
            return self._split
        splits = {split.name: split for split in self.splits}
        name = next(iter(splits)) if self.test_fold is None else str(self.test_fold)
        if name not in splits:
            raise UsageError(f"there is no fold {name}; choose from {', '.join(splits)}")
        return splits[name]

    @property
    def subjects(self) -> dict[str, frozenset[str]]:
        """Whose windows are in the loaders "train", "val" and "test"."""
        if len(others := (split := self.current_split).train) < 2:
            raise InputError(f"{self.root}: training and validating need a subject each")
        dealt = assign_folds(others, _VALIDATION_FOLDS, self.seed)
        held = frozenset(subject for subject in others if dealt[subject] == 0)
        return {"train": others - held, "val": held, "test": split.test}

    def with_split(self, split: Split | None = None) -> Self:
        """Return a module that serves another split, and shares all that this one has read.

        Args:
            split: One of ``splits``, or your own. With None, all subjects are on both sides: use
                that to train a final model, or to test one that learned from another corpus.
        """
        everyone = frozenset(clip.subject for clip in self.labelled)
        other = copy.copy(self)
        other._split = split or Split("test", everyone, everyone)
        return other

    def detached(self) -> Self:
        """Return a copy that belongs to no trainer, and can be set up without changing this one."""
        other = copy.copy(self)
        other.trainer, other._caches, other._tracked = None, {}, {}
        return other

    def refuse_window_settings(self) -> None:
        """Raise ``UsageError`` for settings that training on whole clips would ignore."""
        if self.augment:
            raise UsageError("augment=True is for your own networks; aupt's models do not augment")
        if self.window != CorpusModule.window:
            raise UsageError(
                f"the data module's window={self.window} is for your own networks; for aupt's"
                f' models, move it to overrides=["window={self.window}"]'
            )

    # Lightning's hooks

    def prepare_data(self) -> None:
        """Check the videos, labels and folds, and then track the faces that the cache lacks."""
        if self._consumer and self.trainer and self.trainer.state.fn == "fit":
            self.refuse_window_settings()
        self.current_split  # noqa: B018 (it raises what is wrong)
        self.track_faces(self._stream[0].tracking)

    def setup(self, stage: str | None = None) -> None:
        """Make the folds, and read each clip's trajectory and resting face from the cache."""
        self.current_split  # noqa: B018 (it raises what is wrong)
        self.tracked_clips()

    def train_dataloader(self) -> DataLoader[Any]:
        """The training subjects: shuffled windows, or whole clips for an ``AUModule``."""
        return self._loader("train")

    def val_dataloader(self) -> DataLoader[Any] | list[DataLoader[Any]]:
        """The validation subjects' windows. An ``AUModule`` tunes itself, and gets no loader."""
        return [] if self._consumer else self._loader("val")

    def test_dataloader(self) -> DataLoader[Any]:
        """The test subjects: windows in order, or whole clips for an ``AUModule``."""
        return self._loader("test")

    def predict_dataloader(self) -> DataLoader[Any]:
        """The test subjects again, with windows also for the frames that are not coded."""
        return self._loader("predict")

    # Faces

    def track_faces(self, settings: TrackingSettings) -> None:
        """Fill the cache with the clips' faces, in a worker process per core."""
        fill_cache(self.clips, self._cache(settings), self._runner, self.progress)

    def tracked_clips(self) -> list[TrackedClip]:
        """Return all clips with their faces, as the trainer's module wants them tracked."""
        features, fps = self._stream
        fps, cache = fps or median_rate(self.labelled), self._cache(features.tracking)
        if (key := (features, fps, cache)) not in self._tracked:
            self.track_faces(features.tracking)
            with one_thread():
                clips = load_tracked(self.labelled, cache, features, fps, self.progress)
            self._tracked[key] = clips
        return self._tracked[key]

    def _loader(self, part: Part) -> DataLoader[Any]:
        clips = self.tracked_clips()
        if self._consumer:
            # It tunes itself by cross-validation, and so needs no subjects to validate on.
            own = self.current_split.train if part == "train" else self.current_split.test
            whole: Any = [clip for clip in clips if clip.subject in own and part != "val"]
            size = 1 if part == "predict" else _CLIPS_PER_CORE * cores()
            return DataLoader(whole, batch_size=size, collate_fn=list)
        own = self.current_split.test if part in ("test", "predict") else self.subjects[part]
        windows = FaceWindows(
            {index: clip for index, clip in enumerate(clips) if clip.subject in own},
            self.targets,
            self.window,
            self.levels,
            augment=self.augment and part == "train",
            only_coded=part != "predict",
        )
        return DataLoader(
            windows,
            batch_size=self.batch_size,
            shuffle=part == "train",
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
        )

    @property
    def device(self) -> torch.device:
        """The first of the devices that track the faces."""
        return self._runner.devices[0]

    @property
    def _consumer(self) -> ChunkConsumer | None:
        module = self.trainer and self.trainer.lightning_module
        return module if isinstance(module, ChunkConsumer) else None

    @property
    def _stream(self) -> tuple[FeatureSettings, float | None]:
        if self._consumer:
            return self._consumer.stream_settings()
        return FeatureSettings(tracking=self.tracking), None

    @property
    def _runner(self) -> Runner:
        if self.runner or not self.trainer:
            return self.runner or Runner.on("auto")
        if self.trainer.strategy.root_device.type != "cuda":
            return Runner()
        return Runner([torch.device("cuda", index) for index in self.trainer.device_ids])

    def _cache(self, settings: TrackingSettings) -> FaceCache:
        """Chunks are read onto the module's device, and windows onto the CPU."""
        device = self.trainer.strategy.root_device if self.trainer and self._consumer else "cpu"
        if (key := (settings, str(device))) not in self._caches:
            self._caches[key] = FaceCache(settings, device, _IMPORTED_NS)
        return self._caches[key]
