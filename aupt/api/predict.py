"""``aupt.predict_files``: from many videos or photographs to a folder of tables and pictures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import pandas as pd
import torch

import aupt.report.timeline  # noqa: F401 (imported once here, and not in each worker)
from aupt import __version__
from aupt.api.arguments import PathLike, Paths, as_paths, checked
from aupt.api.photos import predict_photos
from aupt.api.predictor import AUs, Predictor, as_neutral, check_faces, check_photo_options
from aupt.errors import InputError, UsageError
from aupt.facs.parts import needs_time
from aupt.formats.clip import Clip, Neutral, Side
from aupt.formats.inputs import find_clips, select_photos
from aupt.model.events import EventRules
from aupt.model.model import Model
from aupt.model.storage import identify_model, open_model
from aupt.pipeline.runner import Runner
from aupt.pipeline.sharding import Share, size_on_disk
from aupt.progress import Advance, Progress, as_progress
from aupt.study.outputs import JobReport, OutputFolder
from aupt.study.run import add_elan, add_overlay, finish_run, planned_run, write_result
from aupt.study.scheduling import Group
from aupt.video.finding import check_fps


@checked
def predict_files(
    inputs: Paths,
    output: PathLike = "aupt-results",
    *,
    model: PathLike | Model = "starter",
    aus: AUs | None = None,
    faces: int = 1,
    face: Side | None = None,
    neutral: PathLike | tuple[float, float] | None = None,
    fps: float | None = None,
    threshold: float = 0.5,
    min_duration: float = 0.0,
    merge_gap: float = 0.0,
    score_hidden: bool = False,
    elan: bool = False,
    overlay: bool = False,
    device: str | torch.device = "auto",
    shard: str = "0/1",
    progress: bool | Progress = False,
) -> pd.DataFrame | None:
    """Find the AU events in many videos, on all cores, and write them to a folder.

    This is ``aupt predict``. A second call skips what is finished, and never overwrites a
    correction. A folder has one model and one set of settings: with others, all of it is redone.

    Photographs give one ``photos.csv`` instead, with scores and no events. The arguments that
    concern time or a video's own files are refused for them, and so is ``shard``.

    Args:
        inputs: One or several videos or photographs, folders of them or of frames, or manifests.
        output: The folder of results.
        model: "starter" for the bundled model, a ``.aupt`` file, or what ``aupt.train`` returned.
        aus: A list such as ``[12, 45]``, or "all". By default, the model's checked AUs. A
            combination such as "6+12" is active where all of its parts are, and adds those too.
        faces: How many faces to follow in each video.
        face: "left" or "right", for the videos whose manifest names no side.
        neutral: The resting face, for the videos whose manifest names none: the seconds that
            show it, as ``(0, 2.5)``, or an image if all these videos show one person.
        fps: The frame rate of folders of frames.
        threshold: From 0 to 1. Raise it for fewer events, lower it for more.
        min_duration: Drop events that are shorter, in seconds.
        merge_gap: Join events of one AU that are at most so many seconds apart.
        score_hidden: Also score hidden parts of a face, and frozen, dark or choppy video.
        elan: Also write ``NAME.eaf``, to correct the events in ELAN.
        overlay: Also write ``NAME.overlay.mp4``, to watch the phases.
        device: "auto", "cpu", "cuda" for all GPUs, or "cuda:N" for one.
        shard: "I/N" does part I of N, counted from 0. Call ``aupt.summarize`` after the last.
        progress: Whether to show progress bars and notes.

    Returns:
        The table of ``summary.csv``, with a row per video, face and AU. A shard returns None.
        For photographs it is the table of ``photos.csv``, with a row per photograph and face.

    Raises:
        InputError: Some inputs failed, and the others are finished. Or the folder has other
            settings and cannot be redone, and then nothing has changed.
        UsageError: An argument is wrong.

    Example:
        >>> import tempfile, aupt
        >>> summary = aupt.predict_files(aupt.DEMO_CLIP, tempfile.mkdtemp(), aus=[12])
        >>> summary[["video", "au", "events"]].to_numpy().tolist()
        [['demo', 'AU12', 2]]
    """
    check_fps(fps)
    root, paths = Path(output), as_paths(inputs)
    progress, report = as_progress(progress), JobReport()
    rules, share = EventRules(threshold, min_duration, merge_gap), Share.current(shard)
    runner, selected = Runner.on(device), open_model(model).select(aus)
    found = find_clips(paths, fps, report.failures, photos=True, progress=progress)
    photos = select_photos(found, report.failures)
    kind = "photographs" if photos else "videos"
    clips = _with_options(photos or found, kind, face, as_neutral(neutral), progress)
    check_faces(faces, clips)
    settings = {"faces": faces, **asdict(rules)} | ({"score_hidden": True} if score_hidden else {})
    recipe = {
        "aupt_version": __version__,
        "model": identify_model(model),
        "aus": selected.aus,
        "unchecked_aus": [au for au in selected.aus if au in selected.unchecked],
        "settings": settings,
    }
    load = partial(
        Predictor,
        selected,
        aus="all",
        faces=faces,
        threshold=threshold,
        min_duration=min_duration,
        merge_gap=merge_gap,
        score_hidden=score_hidden,
    )
    if photos:
        check_photo_options(clips, rules, fps, elan=elan, overlay=overlay)
        if share.task or share.shard.count > 1:
            raise UsageError(
                "photographs go into one table, so they cannot be divided by --shard or over"
                " srun's tasks; one run uses all of a machine's cores"
            )
        if unseen := [au for au in selected.aus if needs_time(au)]:
            progress.note(
                f"A photograph cannot show a blink or a wink, so the cells of {', '.join(unseen)}"
                " are empty. Closed eyes are AU43"
            )
        return predict_photos(
            root, clips, paths, recipe, load, runner, report, progress, default_aus=aus is None
        )
    for note in share.notes():
        progress.note(note)

    with planned_run(root, clips, paths, recipe, progress, default_aus=aus is None) as plan:
        groups = _own_groups(plan.groups, share)
        for group in groups:
            report.add(group.report)
        groups = [g for g in groups if g.pending or ((elan or overlay) and g.report.skipped)]
        unchecked = plan.study.recipe.get("unchecked_aus", ())
        start = partial(_Worker, load, plan.study.outputs, unchecked, elan, overlay)
        bar = progress.task("Predicting", sum(len(group.clips) for group in groups))
        for done in runner.map(start, groups, bar):
            report.add(done)
            for note in done.notes:
                progress.note(note)
    if is_shard := share.shard.count > 1:
        progress.note(f"When all shards have ended, run: aupt summarize {root}")
    return finish_run(plan, report, progress, tables=not is_shard, only_if_last=bool(share.task))


def _with_options(
    clips: Sequence[Clip], kind: str, face: Side | None, neutral: Neutral | None, progress: Progress
) -> list[Clip]:
    """Give the options to the clips whose manifest does not say. ``kind`` is for messages."""
    lacking = [clip for clip in clips if not clip.neutral]
    if isinstance(neutral, Path) and len(lacking) > 1:
        if len(people := {clip.subject or clip.face or face for clip in lacking}) > 1:
            raise UsageError(
                f"{neutral} shows one person's resting face, but the {kind} are of {len(people)};"
                " name each one's image in the manifest's neutral column"
            )
        if not lacking[0].subject:
            progress.note(f"All {len(lacking)} {kind} are taken to show the person in {neutral}")
    return [replace(c, face=c.face or face, neutral=c.neutral or neutral) for c in clips]


def _own_groups(groups: Iterable[Group], share: Share) -> list[Group]:
    """This process's groups, the largest first so that no core is left alone with a long video."""
    groups = list(groups)
    # Dealt apart, as shards that start later see less left to do among the earlier videos.
    own = share.of([group for group in groups if group.requested], _size)
    earlier = share.of([group for group in groups if not group.requested])
    return sorted(own + earlier, key=_size, reverse=True)


def _size(group: Group) -> int:
    return size_on_disk(*group.clips)


@dataclass
class _Worker:
    """Predicts one subject's clips at a time, and writes their files."""

    load: Callable[..., Predictor]
    outputs: OutputFolder
    unchecked: Sequence[str]
    elan: bool
    overlay: bool
    device: torch.device

    @cached_property
    def predictor(self) -> Predictor:
        return self.load(device=self.device)

    def __call__(self, group: Group, advance: Advance) -> JobReport:
        report = JobReport()
        if group.pending:
            results = self.predictor.predict_subject(group.clips, advance)
            for clip, result in zip(group.clips, results, strict=True):
                with report.failures.at(clip.video.path):
                    if isinstance(result, InputError):
                        raise result
                    if origin := group.pending.get(clip.name):
                        report.add(write_result(self.outputs, origin, clip, result))
        else:
            advance(len(group.clips))
        for clip in group.clips:
            if clip.name in group.requested and clip.name in report.written + group.report.skipped:
                with report.failures.at(clip.video.path):
                    if self.elan:
                        add_elan(self.outputs, clip)
                    if self.overlay:
                        add_overlay(self.outputs, clip, self.unchecked)
        return report
