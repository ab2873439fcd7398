"""``aupt extract``: many clips to a folder of feature files."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from rich.filesize import decimal

from aupt import __version__
from aupt.errors import InputError
from aupt.face import FaceTracker
from aupt.face.threads import one_thread
from aupt.formats.clip import Clip
from aupt.formats.feature_file import FORMAT_VERSION
from aupt.formats.inputs import gather_clips
from aupt.jobs.report import Report
from aupt.jobs.sharding import Shard, size_on_disk
from aupt.pipeline.extraction import bytes_per_frame, extract, stored_settings
from aupt.pipeline.layout import lay_out
from aupt.pipeline.outputs import Outputs
from aupt.pipeline.processes import on_all_cores
from aupt.pipeline.progress import SILENT, Advance, Progress, paced
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.sides import face_on_side
from aupt.pipeline.space import make_descriptor
from aupt.pipeline.staging import nearest_existing
from aupt.training.settings import Trainer
from aupt.video import Frame

_SUFFIX = ".h5"
_SAMPLED_CLIPS = 50


def extract_files(
    inputs: Sequence[Path],
    output: Path,
    features: FeatureSettings,
    trainer: Trainer,
    fps: float | None = None,
    shard: Shard = Shard(),  # noqa: B008 (it is frozen)
    progress: Progress = SILENT,
) -> Report | None:
    """A clip that fails is listed, and the others are finished. Of srun's tasks, one reports."""
    layout = lay_out(trainer.accelerator, trainer.devices, trainer.num_nodes)
    progress = SILENT if layout.rank else progress
    outputs, report = _outputs(output), Report()
    clips = []
    for clip in shard.of(gather_clips(inputs, fps, report.failures), size_on_disk):
        with report.failures.at(clip.video.path):
            if outputs.is_finished(clip.name, clip.video, _recipe(features, clip), [_SUFFIX]):
                report.skipped.append(clip.name)
            else:
                clips.append(Clip(clip.name, clip.video, face=clip.face))
    frames = _expected_frames(clips)
    if frames:
        _tell_disk(frames * bytes_per_frame(make_descriptor(features)), output, progress)

    start, task = partial(_Extractor, output, features), progress.task("Extracting", len(clips))
    ours = layout.rank is None and trainer.devices == "auto"
    if ours and (layout.accelerator == "cpu" or layout.devices == 1):
        extractor = start(device := torch.device(layout.accelerator))
        clips.sort(key=size_on_disk, reverse=True)
        for done in on_all_cores(extractor.whole, clips, task, device):
            report.add(done)
    # A task of srun's must meet the others even if it sees nothing to do.
    elif clips or layout.rank is not None:
        from aupt.data.extraction import Work, run_on_devices  # Lightning takes seconds to import.

        layout = replace(layout, devices=min(layout.devices, len(clips))) if ours else layout
        with task as advance:
            for done in run_on_devices(Work(clips, _share, start), layout, advance):
                if isinstance(done, OSError):
                    raise done
                report.add(done)
    if layout.rank:
        return None
    for note in report.notes:
        progress.note(note)
    if report.written or report.skipped:
        outputs.write_run(_recipe(features))
    return report


class _Extractor:
    """A tracker and a descriptor on one device, ready for any number of clips."""

    def __init__(self, output: Path, features: FeatureSettings, device: torch.device) -> None:
        self._arguments = output, features, device
        self._outputs, self._features = _outputs(output), features
        self._tracker = FaceTracker(features.tracking, device)
        self._descriptor = make_descriptor(features).to(device)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process loads the networks for itself."""
        return _Extractor, self._arguments

    def whole(self, clip: Clip, advance: Advance) -> Report:
        return self(clip, clip.video, advance)

    @torch.no_grad()
    def __call__(self, clip: Clip, frames: Iterable[Frame], advance: Advance) -> Report:
        report, facts = Report(), {}

        def write(path: Path) -> None:
            stretches = paced(self._tracker.track(frames, clip.faces), clip.video, advance)
            choose = partial(face_on_side, clip) if clip.face else None
            with one_thread():
                share = extract(stretches, choose, self._descriptor, self._features, path)
            facts["tracked"] = round(share, 4)
            if share < 0.5:
                report.notes.append(f"{clip.video.path}: found a face in {share:.0%} of frames")

        with report.failures.at(clip.video.path):
            recipe = _recipe(self._features, clip)
            self._outputs.write(clip.name, clip.video, recipe, facts, {_SUFFIX: write})
            report.written.append(clip.name)
        return report


def _share(clips: Sequence[Clip], rank: int, processes: int) -> list[Clip]:
    return Shard(rank, processes).of(clips, size_on_disk)


def _outputs(output: Path) -> Outputs:
    return Outputs(output, command="extract")


def _recipe(features: FeatureSettings, clip: Clip | None = None) -> dict[str, Any]:
    return {
        "aupt_version": __version__,
        "format_version": FORMAT_VERSION,
        "settings": stored_settings(features),
        "face": clip and clip.face,
    }


def _expected_frames(clips: Sequence[Clip]) -> float:
    """From the headers of the largest clips and of an even sample of the rest."""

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


def _tell_disk(needed: float, output: Path, progress: Progress) -> None:
    """It is no refusal, as headers can be wrong and frames without a face take no room."""
    free = shutil.disk_usage(nearest_existing(output)).free
    progress.note(f"The files will take about {decimal(int(needed))}; {decimal(free)} is free")
    if needed > free:
        progress.note(
            "That will not fit. The job stops when the disk is full, and goes on when run again."
            " Fewer blocks take less room, as with features.blocks=[5,5]"
        )
