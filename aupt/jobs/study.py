"""The folder that ``predict`` and ``segment`` fill: each clip's files, and the tables of all."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from aupt.formats.clip import Clip
from aupt.formats.corrections import read_corrected
from aupt.formats.recorded import ELAN, EVENTS, FRAMES, OVERLAY, TIMELINE
from aupt.formats.results import write_csv
from aupt.jobs.report import Report
from aupt.jobs.roster import Member, enrol, members_of
from aupt.jobs.summarizing import SUMMARY, summarize_folder
from aupt.pipeline.ledger import Writer
from aupt.pipeline.outputs import Outputs, Receipt
from aupt.pipeline.progress import Progress
from aupt.report.overlay import write_overlay
from aupt.report.result import Result
from aupt.video import Video


class Study:
    def __init__(self, root: Path, elan: bool = False, overlay: bool = False) -> None:
        self._outputs = Outputs(root)
        self._elan, self._overlay = elan, overlay
        self._has_tables, self._names = False, set[str]()

    def enrol(
        self,
        clips: Sequence[Clip],
        inputs: Sequence[Path],
        faces: int = 1,
        aus: Sequence[str] = (),
        unchecked: Sequence[str] = (),
    ) -> None:
        """Before the work, so that a clip that fails or is never reached has its empty rows."""
        receipts = {receipt.name.casefold(): receipt for receipt in self._outputs.receipts()}
        clips = [c for c in clips if not self._is_taken(c, receipts.get(c.name.casefold()))]
        if not clips:
            return
        members = [
            Member(c.name, str(c.video.path.resolve()), (), dict(c.extra), faces, aus, unchecked)
            for c in clips
        ]
        enrol(self._outputs.root, members, inputs)
        self._names = {clip.name for clip in clips}
        by_itself = len(clips) == 1 and clips[0].video.path == inputs[0] and not clips[0].place
        self._has_tables = not by_itself or (self._outputs.root / SUMMARY).exists()

    def _is_taken(self, clip: Clip, receipt: Receipt | None) -> bool:
        """Then the clip is refused, and its subject must not be put to the other video's result."""
        if not receipt or receipt.is_of(clip.video):
            return False
        return self._outputs.path(clip.name, FRAMES).exists()

    def is_finished(self, clip: Clip, recipe: Mapping[str, Any]) -> bool:
        return self._outputs.is_finished(clip.name, clip.video, recipe, (FRAMES, EVENTS, TIMELINE))

    def write(self, clip: Clip, result: Result, recipe: Mapping[str, Any]) -> list[str]:
        """Gives what the user should know of the clip."""
        tracked = result.frames.groupby("face")["tracked"].mean().round(4)
        notes = list(result.notes)
        for face, share in tracked[tracked < 0.5].items():
            whose = f"face {face}" if len(tracked) > 1 else "a face"
            notes.append(f"found {whose} in {share:.0%} of frames")
        facts = {"baseline": result.baselines, "tracked": tracked.tolist(), "notes": notes}
        writers: dict[str, Writer] = {
            FRAMES: partial(write_csv, result.frames),
            EVENTS: partial(write_csv, result.events),
            TIMELINE: lambda path: result.plot().savefig(path, pil_kwargs={"compress_level": 3}),
        }
        self._outputs.write(clip.name, clip.video, recipe, facts, writers)
        return [f"{clip.video.path}: {note}" for note in notes]

    def add_views(self, name: str, video: Video, unchecked: Sequence[str]) -> None:
        """They are made from the files, so they show any corrections and need no new prediction."""
        read = partial(read_corrected, self._outputs.root / name)
        if self._elan:
            linked = None if video.path.is_dir() else video.path
            self._outputs.add(name, ELAN, lambda path: read().write_elan(path, linked))
        if self._overlay:
            self._outputs.add(
                name, OVERLAY, lambda path: write_overlay(path, video, read(), unchecked)
            )

    def finish(
        self, report: Report, recipe: Mapping[str, Any], progress: Progress, tables: bool = True
    ) -> None:
        if report.written or report.skipped:
            self._outputs.write_run(recipe)
        if tables and self._has_tables:
            with report.failures.at(root := self._outputs.root):
                summarize_folder(root, progress)
                if earlier := sum(m.listed and m.name not in self._names for m in members_of(root)):
                    progress.note(f"{SUMMARY} also covers {earlier} of an earlier run's videos")
