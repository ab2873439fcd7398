"""``aupt predict``: many clips to a folder of tables and pictures."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from aupt import __version__
from aupt.errors import InputError, UsageError
from aupt.formats.clip import Clip, Neutral, Side
from aupt.formats.inputs import gather_clips
from aupt.jobs.analysis import Analyser
from aupt.jobs.report import Report
from aupt.jobs.sharding import Shard, size_on_disk
from aupt.jobs.study import Study
from aupt.model.events import EventRules
from aupt.model.storage import load_model, model_hash, model_path
from aupt.pipeline.devices import choose_device
from aupt.pipeline.processes import on_all_cores
from aupt.pipeline.progress import Advance, Progress
from aupt.video import open_video
from aupt.video.finding import check_fps


@dataclass(frozen=True)
class Options:
    model: str = "starter"
    aus: str | None = None
    faces: int = 1
    face: Side | None = None
    neutral: Neutral | None = None
    """Like ``face``, for the clips whose manifest row does not say."""
    fps: float | None = None
    rules: EventRules = field(default_factory=EventRules)
    device: str = "auto"
    shard: Shard = field(default_factory=Shard)
    elan: bool = False
    overlay: bool = False


def predict_files(
    inputs: Sequence[Path], output: Path, options: Options, progress: Progress
) -> Report:
    """A clip that fails is listed in the report, and the others are finished."""
    check_fps(options.fps)
    job, report = _Job(output, options), Report()
    clips = [
        replace(clip, face=clip.face or options.face, neutral=clip.neutral or options.neutral)
        for clip in gather_clips(inputs, options.fps, report.failures)
    ]
    for clip in clips:
        job.analyser.check(clip)
    job.study.enrol(clips, inputs, options.faces, job.aus, job.unchecked)
    groups = options.shard.of(_by_person(clips, options.faces), lambda group: size_on_disk(*group))
    # The largest first, so that no core is left with a long video when the others have ended.
    groups = sorted(groups, key=lambda group: size_on_disk(*group), reverse=True)
    task = progress.task("Predicting", sum(map(len, groups)))
    for done in on_all_cores(job.run, groups, task, job.device):
        report.add(done)
        for note in done.notes:
            progress.note(note)
    if options.shard.count > 1:
        progress.note(f"When all shards have ended, run: aupt summarize {output}")
    job.study.finish(report, job.recipe, progress, tables=options.shard.count == 1)
    return report


def _by_person(clips: Sequence[Clip], faces: int) -> list[list[Clip]]:
    """The clips that share a resting face. Of several faces, nothing says which is the subject."""
    groups = defaultdict(list)
    for index, clip in enumerate(clips):
        groups[(faces == 1 and clip.subject) or index].append(clip)
    return list(groups.values())


class _Job:
    def __init__(self, output: Path, options: Options) -> None:
        self._arguments = output, options
        path, self.device = model_path(options.model), choose_device(options.device)
        model = load_model(path, self.device).select(options.aus)
        if options.elan and (combined := [au for au in model.aus if "+" in au]):
            raise UsageError(
                f"--elan writes a tier per single AU; leave {combined[0]} out of --aus"
            )
        self.study = Study(output, options.elan, options.overlay)
        self.analyser = Analyser(model, options.rules, options.faces)
        self.aus, self.unchecked = model.aus, [au for au in model.aus if au in model.unchecked]
        self.recipe = {
            "aupt_version": __version__,
            "model": {"name": path.name, "sha256": model_hash(path)},
            "aus": model.aus,
            "unchecked_aus": self.unchecked,
            "settings": {"faces": options.faces, **asdict(options.rules)},
        }

    def __reduce__(self) -> tuple[object, ...]:
        """Another process loads the model for itself."""
        return _Job, self._arguments

    def run(self, group: list[Clip], advance: Advance) -> Report:
        report, signatures = Report(), {}
        for clip in group:
            with report.failures.at(clip.video.path):
                signatures[clip.name] = _signature(clip)
        readable, recipes = [clip for clip in group if clip.name in signatures], {}
        for clip in readable:
            # The resting face depends on all of the person's clips, so each result does.
            recipe = self.recipe | {"face": clip.face, "inputs": _digest(signatures)}
            with report.failures.at(clip.video.path):
                if self.study.is_finished(clip, recipe):
                    report.skipped.append(clip.name)
                else:
                    recipes[clip.name] = recipe
        needed = readable if recipes else []
        advance(len(group) - len(needed))
        for clip, result in zip(needed, self.analyser.analyse(needed, advance), strict=True):
            if clip.name not in recipes:
                continue
            if isinstance(result, InputError):
                report.failures.extend(result.args)
                continue
            with report.failures.at(clip.video.path):
                report.notes.extend(self.study.write(clip, result, recipes[clip.name]))
                report.written.append(clip.name)
        for clip in group:
            if clip.name in report.written or clip.name in report.skipped:
                with report.failures.at(clip.video.path):
                    self.study.add_views(clip.name, clip.video, self.unchecked)
        return report


def _signature(clip: Clip) -> tuple[object, ...]:
    neutral = (
        open_video(clip.neutral).signature() if isinstance(clip.neutral, Path) else clip.neutral
    )
    return clip.video.signature(), clip.face, neutral


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
