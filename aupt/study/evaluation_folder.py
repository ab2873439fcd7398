"""The folder of an evaluation, in which aupt replaces its own files and no others."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aupt.formats.atomic import check_writable
from aupt.formats.results.stored import EVENTS, FRAMES
from aupt.formats.results.tables import events_table, frames_table, write_csv
from aupt.report.evaluation import Evaluation, TestedClip
from aupt.study.fileset import FileSet, Writer

_FILES = ("metrics.csv", "intervals.csv", "folds.csv", "settings.yaml", "report.html")


@dataclass(frozen=True)
class EvaluationFolder:
    """Names are relative paths with ``/``. Each job of a sweep has such a folder inside."""

    root: Path

    @property
    def launcher(self) -> Path:
        """Where Hydra keeps a sweep's config and logs."""
        return self.root / ".aupt" / "hydra"

    @property
    def run_name(self) -> str:
        """The name of ``run.json``, which gets a prefix if another command has taken it."""
        taken = (self.root / "run.json").exists() and "run.json" not in self._files.read().files
        return "evaluate.run.json" if taken else "run.json"

    def job(self, number: int) -> "EvaluationFolder":
        return EvaluationFolder(self.root / "jobs" / str(number))

    def check(self, names: Iterable[str]) -> None:
        """Make sure that writing these files, and removing the last run's, loses nobody's work."""
        check_writable(self.root)
        self._files.check(names)
        for job in self._jobs():
            job.check(())

    def check_evaluation(self, clips: Iterable[str]) -> None:
        """Check for all the files of an evaluation that tests these clips."""
        predictions = (f"predictions/{clip}{end}" for clip in clips for end in (FRAMES, EVENTS))
        self.check([self.run_name, *_FILES, *predictions])

    def write_evaluation(
        self, evaluation: Evaluation, run: Mapping[str, object], settings: str, report: str
    ) -> None:
        """Write an evaluation's measures and predictions, with these three documents."""
        tables = (evaluation.metrics, evaluation.intervals, evaluation.folds)
        writers: list[Writer] = [partial(write_csv, table.round(6)) for table in tables]
        writers += [text_writer(settings), text_writer(report)]
        files = dict(zip(_FILES, writers, strict=True)) | dict(_predictions(evaluation))
        self.write(files | {self.run_name: json_writer({**run, **_facts(evaluation)})})
        self.clear_jobs()

    def write(self, writers: Mapping[str, Writer]) -> None:
        """Put these files in the place of the last ones, once all of them are complete."""
        for job in self._jobs():
            job.check(())
        self._files.write(writers)

    def clear_jobs(self) -> None:
        for job in self._jobs():
            job.clear()
        shutil.rmtree(self.launcher, ignore_errors=True)

    @property
    def _files(self) -> FileSet:
        return FileSet(self.root / ".aupt" / "evaluation.ledger", self.root)

    def _jobs(self) -> list[FileSet]:
        paths = self.root.glob("jobs/*/.aupt/evaluation.ledger")
        return [FileSet(path, self.root, f"jobs/{path.parents[1].name}/") for path in paths]


def text_writer(text: str) -> Writer:
    return lambda path: path.write_text(text, "utf-8", errors="replace", newline="\n")


def json_writer(record: Mapping[str, object]) -> Writer:
    return text_writer(json.dumps(record, indent=2) + "\n")


def _facts(evaluation: Evaluation) -> dict[str, object]:
    return {
        "windows": {
            fold: {d.au: [one.window for one in d.classifiers] for d in model.detectors}
            for fold, model in evaluation.models.items()
        },
        "training_frames": evaluation.training_frames,
        "videos": {
            clip.name: {
                "subject": clip.subject,
                "fold": clip.fold,
                "baseline": clip.face.baseline,
                "tracked": round(float(clip.face.tracked.mean()), 4),
            }
            for clip in evaluation.tested
        },
    }


def _predictions(evaluation: Evaluation) -> Iterator[tuple[str, Writer]]:
    """Each table is made when it is written, so that only one is in memory."""

    def write_frames(clip: TestedClip, path: Path) -> None:
        face = clip.face
        write_csv(frames_table(0, clip.time_s, face.tracked, face.placement, face.estimates), path)

    def write_events(clip: TestedClip, path: Path) -> None:
        write_csv(events_table(0, clip.time_s, clip.face.estimates), path)

    # A folder with its own .aupt is no part of the study around it, so summarize leaves it out.
    yield "predictions/.aupt/origin.txt", text_writer(f"{evaluation.protocol}\n")
    for clip in evaluation.tested:
        yield f"predictions/{clip.name}{FRAMES}", partial(write_frames, clip)
        yield f"predictions/{clip.name}{EVENTS}", partial(write_events, clip)
