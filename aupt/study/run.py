"""One run of ``predict`` or ``segment`` on a folder of results, from its plan to its tables."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd
from filelock import FileLock, Timeout

from aupt.errors import InputError
from aupt.formats.atomic import check_writable
from aupt.formats.clip import Clip
from aupt.formats.results.corrections import read_corrected
from aupt.formats.results.stored import ELAN, EVENTS, FRAMES, OVERLAY, TIMELINE
from aupt.formats.results.tables import write_csv
from aupt.progress import Progress
from aupt.report.result import Result
from aupt.study.fileset import Writer
from aupt.study.members import STUDY_FILE, Study
from aupt.study.outputs import HIDDEN, JobReport, Origin, OutputFolder, as_json
from aupt.study.plan import Plan, plan_run
from aupt.study.tables import SUMMARY, build_tables, write_tables


@contextmanager
def planned_run(
    root: Path,
    clips: Sequence[Clip],
    inputs: Sequence[Path],
    recipe: Mapping[str, Any],
    progress: Progress,
    default_aus: bool = True,
) -> Iterator[Plan]:
    """Enter the clips into the folder's study, and mark the run as live until the block ends.

    The study is saved before the work, so a video that fails or is never reached has empty rows.
    Runs may overlap, as shards do, but none may outdate a result that another is making.
    """
    if not clips:
        yield Plan(Study(root))
        return
    check_writable(root)
    (root / HIDDEN).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with FileLock((root / STUDY_FILE).with_suffix(".lock")):
            plan = plan_run(Study.read(root), clips, inputs, as_json(recipe), default_aus)
            if _other_run_is_live(root) and plan.outdates_results:
                raise InputError(
                    f"{root}: another run is writing to this folder with other settings or videos;"
                    " wait until it has ended, or choose another folder with -o"
                )
            plan.study.save()
            marker = root / HIDDEN / f"{uuid4().hex}.live"
            stack.callback(marker.unlink, missing_ok=True)
            stack.enter_context(FileLock(marker))
        for note in plan.notes:
            progress.note(note)
        yield plan


def write_result(outputs: OutputFolder, origin: Origin, clip: Clip, result: Result) -> JobReport:
    """Write a clip's two tables and its timeline."""
    tracked = result.frames.groupby("face")["tracked"].mean().round(4)
    notes = list(result.notes)
    facts = {"baseline": result.baselines, "tracked": tracked.tolist(), "notes": notes}
    writers: dict[str, Writer] = {
        FRAMES: partial(write_csv, result.frames),
        EVENTS: partial(write_csv, result.events),
        TIMELINE: lambda path: result.plot().savefig(path, pil_kwargs={"compress_level": 3}),
    }
    outputs.write(replace(origin, facts=facts), writers)
    return JobReport([clip.name], notes=[f"{clip.video.path}: {note}" for note in notes])


def add_elan(outputs: OutputFolder, clip: Clip) -> None:
    """Write ``NAME.eaf`` from the stored result, with its corrections, unless it exists."""
    stem, video = outputs.root / clip.name, None if clip.video.path.is_dir() else clip.video.path
    outputs.add(clip.name, ELAN, lambda path: read_corrected(stem).write_elan(path, video))


def add_overlay(outputs: OutputFolder, clip: Clip, unchecked: Sequence[str]) -> None:
    """Write ``NAME.overlay.mp4`` from the stored result, with its corrections, unless it exists."""
    from aupt.report.overlay import write_overlay

    def write(path: Path) -> None:
        write_overlay(path, clip.video, read_corrected(outputs.root / clip.name), unchecked)

    outputs.add(clip.name, OVERLAY, write)


def finish_run(
    plan: Plan,
    report: JobReport,
    progress: Progress,
    tables: bool = True,
    only_if_last: bool = False,
) -> pd.DataFrame | None:
    """Write ``run.json`` and the tables, and then raise the run's failures as one ``InputError``.

    A single video by itself gets no ``summary.csv``, unless the folder has one already.

    Args:
        plan: The plan of the run, which has ended.
        report: How its videos ended.
        progress: Receives the notes and the last line.
        tables: False for a shard, which leaves the tables to ``aupt summarize``.
        only_if_last: Leave the tables to another run, if one is still live.

    Returns:
        The summary of the whole study, or None if it was left to others.
    """
    root, summary = plan.study.root, None
    requested = {name for group in plan.groups for name in group.requested}
    report.add(JobReport(failures=plan.failures))
    if report.written or report.skipped:
        plan.study.outputs.write_run(plan.study.recipe, partial(_current_origins, root))
    if tables and requested and not (only_if_last and _other_run_is_live(root)):
        own = [member for member in plan.study.members if member.name in requested]
        by_itself = len(requested) == 1 and all(m.listed_in == [m.source] for m in own)
        with report.failures.at(root):
            if by_itself and not (root / SUMMARY).exists():
                summary = build_tables(replace(plan.study, members=own), progress).summary
            else:
                summary = write_tables(root, progress).summary
                if earlier := len({*summary["video"]} - requested):
                    progress.note(f"{SUMMARY} also covers {earlier} of an earlier run's videos")
    progress.conclude(report.describe(root))
    report.failures.raise_any()
    return summary


def _current_origins(root: Path) -> Iterator[Origin]:
    study = Study.read(root)
    names = sorted(member.name for member in study.members if study.has_result(member))
    yield from filter(None, map(study.outputs.origin, names))


def _other_run_is_live(root: Path) -> bool:
    """A live run holds the lock on its marker. The marker of a killed one is removed here."""
    for marker in (root / HIDDEN).glob("*.live"):
        with suppress(Timeout):
            FileLock(marker, timeout=0).acquire().lock.release()
            marker.unlink(missing_ok=True)
            continue
        return True
    return False
