"""``aupt predict``: many clips to a folder of tables and pictures."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from aupt import __version__
from aupt.errors import InputError
from aupt.formats.clip import Clip, Neutral, Side
from aupt.formats.inputs import gather_clips
from aupt.formats.results import write_csv
from aupt.jobs.analysis import Analyser
from aupt.jobs.report import Report
from aupt.jobs.sharding import Shard
from aupt.model.events import EventRules
from aupt.model.storage import load_model, model_hash, model_path
from aupt.pipeline.devices import choose_device
from aupt.pipeline.outputs import Outputs, Writer
from aupt.pipeline.parallel import in_threads
from aupt.pipeline.progress import Advance, Progress
from aupt.report.result import Result
from aupt.video import open_video

_SUFFIXES = (".frames.csv", ".events.csv", ".timeline.png")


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


def predict_files(
    inputs: Sequence[Path], output: Path, options: Options, progress: Progress
) -> Report:
    """A clip that fails is listed in the report, and the others are finished."""
    job, report = _Job(output, options, progress), Report()
    clips = [
        replace(clip, face=clip.face or options.face, neutral=clip.neutral or options.neutral)
        for clip in gather_clips(inputs, options.fps, report.failures)
    ]
    groups = options.shard.of(_by_person(clips, options.faces))
    with progress.task("Predicting", sum(map(len, groups))) as advance:
        for done in in_threads(partial(job.run, advance=advance), groups):
            report.add(done)
    if report.written or report.skipped:
        job.outputs.write_run(job.recipe)
    return report


def _by_person(clips: Sequence[Clip], faces: int) -> list[list[Clip]]:
    """The clips that share a resting face. Of several faces, nothing says which is the subject."""
    groups = defaultdict(list)
    for index, clip in enumerate(clips):
        groups[(faces == 1 and clip.subject) or index].append(clip)
    return list(groups.values())


class _Job:
    def __init__(self, output: Path, options: Options, progress: Progress) -> None:
        path = model_path(options.model)
        model = load_model(path, choose_device(options.device)).select(options.aus)
        self.outputs, self._progress = Outputs(output), progress
        self._analyser = Analyser(model, options.rules, options.faces)
        self.recipe = {
            "aupt_version": __version__,
            "model": {"name": path.name, "sha256": model_hash(path)},
            "aus": model.aus,
            "unchecked_aus": [au for au in model.aus if au in model.unchecked],
            "settings": {"faces": options.faces, **asdict(options.rules)},
        }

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
                if self.outputs.is_finished(clip.name, clip.video, recipe, _SUFFIXES):
                    report.skipped.append(clip.name)
                else:
                    recipes[clip.name] = recipe
        needed = readable if recipes else []
        advance(len(group) - len(needed))
        for clip, result in zip(needed, self._analyser.analyse(needed, advance), strict=True):
            if clip.name not in recipes:
                continue
            if isinstance(result, InputError):
                report.failures.extend(result.args)
                continue
            with report.failures.at(clip.video.path):
                self._write(clip, result, recipes[clip.name])
                report.written.append(clip.name)
        return report

    def _write(self, clip: Clip, result: Result, recipe: dict[str, Any]) -> None:
        tracked = result.frames.groupby("face")["tracked"].mean().round(4).tolist()
        if max(tracked) < 0.5:
            self._progress.note(f"{clip.video.path}: found a face in {max(tracked):.0%} of frames")
        facts = {"baseline": result.baselines, "tracked": tracked}
        writers = dict(zip(_SUFFIXES, _writers(result), strict=True))
        self.outputs.write(clip.name, clip.video, recipe, facts, writers)


def _writers(result: Result) -> Iterator[Writer]:
    yield partial(write_csv, result.frames)
    yield partial(write_csv, result.events)
    yield lambda path: result.plot().savefig(path, pil_kwargs={"compress_level": 3})


def _signature(clip: Clip) -> tuple[object, ...]:
    neutral = (
        open_video(clip.neutral).signature() if isinstance(clip.neutral, Path) else clip.neutral
    )
    return clip.video.signature(), clip.face, neutral


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
