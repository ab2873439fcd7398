"""``aupt.extract``: feature files for a large corpus."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from rich.filesize import decimal

from aupt import __version__
from aupt.api.arguments import PathLike, Paths, as_paths, checked
from aupt.errors import InputError, UsageError
from aupt.face import FaceTracker
from aupt.formats.atomic import check_writable, nearest_existing
from aupt.formats.clip import Clip
from aupt.formats.feature_file import FORMAT_VERSION
from aupt.formats.inputs import find_clips
from aupt.pipeline.extraction import bytes_per_frame, stored_settings, write_feature_file
from aupt.pipeline.feature_space import make_descriptor
from aupt.pipeline.runner import Runner
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.sharding import Share, SlurmTask, size_on_disk
from aupt.pipeline.sides import face_on_side
from aupt.pipeline.stream import with_progress
from aupt.progress import Advance, Progress, as_progress
from aupt.study.outputs import JobReport, Origin, OutputFolder, as_json
from aupt.training.config import keys_of, load_settings
from aupt.training.settings import TrainerSettings
from aupt.video.finding import check_fps

_SUFFIX = ".h5"
_SAMPLED_CLIPS = 50
_KEYS = ("features", "trainer", "experiment")
_ADVICE = {
    "window": "the file serves every window, so choose it in aupt.load_features",
    "fps": "extract keeps the video's own rate; for folders of frames give --fps",
}


@checked
def extract(
    inputs: Paths,
    output: PathLike = "aupt-results",
    overrides: Sequence[str] = (),
    *,
    fps: float | None = None,
    shard: str = "0/1",
    progress: bool | Progress = False,
) -> list[Path]:
    """Write each video's histogram counts and landmarks to a file ``NAME.h5``, on all cores.

    This is ``aupt extract``. A second call skips what is finished. Under ``srun``, each task
    takes its share of the videos.

    Args:
        inputs: One or several videos, folders of videos or of frames, or manifests.
        output: The folder for the files.
        overrides: Settings of ``features`` and ``trainer``, as ``["features=lbp_top"]``.
        fps: The frame rate of folders of frames.
        shard: "I/N" does part I of N, counted from 0.
        progress: Whether to show a progress bar and notes.

    Returns:
        The files of these videos, in their order. ``aupt.load_features`` opens one.

    Raises:
        InputError: Some inputs failed, and the others are finished.
        UsageError: An argument or a setting is wrong.

    Example:
        >>> import tempfile, aupt
        >>> (path,) = aupt.extract(aupt.DEMO_CLIP, tempfile.mkdtemp(), ["features.blocks=[5,5]"])
        >>> aupt.load_features(path, window=7).shape
        (200, 19200)
    """
    check_fps(fps)
    for override in overrides:
        if not keys_of([override], among=_KEYS):
            advice = f"it is no file, and extract's settings are {', '.join(_KEYS)}"
            raise UsageError(f"{override}: {_ADVICE.get(override.partition('=')[0], advice)}")
    share, settings = Share.current(shard), load_settings(overrides)
    features, trainer, progress = settings.features, settings.trainer, as_progress(progress)
    _check_against_slurm(trainer, share.task)
    runner = Runner.on(trainer.accelerator, None if trainer.devices == "auto" else trainer.devices)
    outputs, report = OutputFolder(Path(output), [_SUFFIX], "extract"), JobReport()
    clips = share.of(find_clips(as_paths(inputs), fps, report.failures), size_on_disk)
    for note in share.notes():
        progress.note(note)

    recipe = as_json({"format_version": FORMAT_VERSION, "settings": stored_settings(features)})
    pending = _pending(clips, recipe, outputs, report)
    if pending:
        check_writable(outputs.root)
    if frames := _expected_frames([clip for clip, _ in pending]):
        _note_disk_space(
            frames * bytes_per_frame(make_descriptor(features)), outputs.root, progress
        )
    pending.sort(key=lambda pair: size_on_disk(pair[0]), reverse=True)
    bar = progress.task("Extracting", len(pending))
    for done in runner.map(partial(_Worker, outputs, features), pending, bar):
        report.add(done)
        for note in done.notes:
            progress.note(note)
    if report.written or report.skipped:
        outputs.write_run({"aupt_version": __version__} | recipe, outputs.origins)
    progress.conclude(report.describe(outputs.root))
    report.failures.raise_any()
    return [outputs.root / f"{clip.name}{_SUFFIX}" for clip in clips]


def _check_against_slurm(trainer: TrainerSettings, task: SlurmTask | None) -> None:
    """Raise ``UsageError`` if the settings name other nodes or tasks than srun has started."""
    if not task and trainer.num_nodes > 1:
        raise UsageError("trainer.num_nodes above 1 needs Slurm: start the command with srun")
    if task and (
        trainer.num_nodes not in (1, task.nodes)
        or trainer.devices not in ("auto", task.local_count)
    ):
        raise UsageError(
            f"srun started {task.shard.count} tasks on {task.nodes} nodes, which trainer.num_nodes"
            " and trainer.devices contradict; under srun they can be left out"
        )


def _pending(
    clips: Sequence[Clip], recipe: dict[str, object], outputs: OutputFolder, report: JobReport
) -> list[tuple[Clip, Origin]]:
    """The clips whose files must be written. The others go to the report."""
    pending = []
    for clip in clips:
        with report.failures.at(path := clip.video.path):
            # The format's version says what a feature means, so a new aupt redoes no file.
            old = outputs.origin(clip.name)
            own = {"aupt_version": old.recipe["aupt_version"] if old else __version__}
            own |= recipe | {"face": clip.face}
            origin = Origin(clip.name, str(path.resolve()), clip.video.signature(), own)
            if outputs.is_finished(origin):
                report.skipped.append(clip.name)
                continue
            outputs.check_unedited(clip.name)
            outputs.check_owner(origin)
            origin = replace(origin, recipe=own | {"aupt_version": __version__})
            pending.append((replace(clip, labels=None), origin))
    return pending


class _Worker:
    """A tracker and a descriptor on one device, which write one clip's file at a time."""

    def __init__(
        self, outputs: OutputFolder, features: FeatureSettings, device: torch.device
    ) -> None:
        self._outputs, self._features = outputs, features
        self._tracker = FaceTracker(features.tracking, device)
        self._descriptor = make_descriptor(features).to(device)

    def __call__(self, item: tuple[Clip, Origin], advance: Advance) -> JobReport:
        (clip, origin), report, facts = item, JobReport(), {}

        def write(path: Path) -> None:
            tracks = with_progress(self._tracker.track(clip.video, clip.faces), clip.video, advance)
            choose_face = partial(face_on_side, clip) if clip.face else None
            share = write_feature_file(path, tracks, self._descriptor, self._features, choose_face)
            facts["tracked"] = round(share, 4)
            if share < 0.5:
                report.notes.append(f"{clip.video.path}: found a face in {share:.0%} of frames")

        with report.failures.at(clip.video.path):
            self._outputs.write(replace(origin, facts=facts), {_SUFFIX: write})
            report.written.append(clip.name)
        return report


def _expected_frames(clips: Sequence[Clip]) -> float:
    """Estimate the frames from the headers of the largest clips and of a sample of the rest."""

    def count(clip: Clip) -> int:
        with suppress(InputError):
            return clip.video.expected_frames() or 0
        return 0

    by_size = sorted(clips, key=size_on_disk, reverse=True)
    largest, rest = by_size[:_SAMPLED_CLIPS], by_size[_SAMPLED_CLIPS:]
    step = 1 + len(rest) // _SAMPLED_CLIPS
    return sum(map(count, largest)) + len(rest) * fmean(
        map(count, rest[step // 2 :: step]) if rest else [0]
    )


def _note_disk_space(needed: float, output: Path, progress: Progress) -> None:
    """Too little space is no error yet, as headers can be wrong and lost faces take no room."""
    free = shutil.disk_usage(nearest_existing(output)).free
    progress.note(f"The files will take about {decimal(int(needed))}; {decimal(free)} is free")
    if needed > free:
        progress.note(
            "That will not fit. The job stops when the disk is full, and goes on when run again."
            " Fewer blocks take less room, as with features.blocks=[5,5]"
        )
