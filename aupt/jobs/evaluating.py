"""``aupt evaluate``: from a labelled corpus to a folder of measures, predictions and a report."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from aupt import __version__
from aupt.data import CorpusModule
from aupt.errors import UsageError
from aupt.formats.results import events_table, frames_table, write_csv
from aupt.jobs.evaluation_folder import EvaluationFolder
from aupt.metrics import Scores
from aupt.model.storage import STARTER, load_model, model_hash
from aupt.pipeline.devices import choose_device
from aupt.pipeline.ledger import Writer
from aupt.pipeline.progress import Progress
from aupt.report.page import render_report
from aupt.training.config import open_corpus
from aupt.training.evaluation import (
    Evaluation,
    Tested,
    cross_validate,
    evaluate_across,
    evaluate_model,
)
from aupt.training.settings import Settings

_FILES = ("metrics.csv", "intervals.csv", "folds.csv", "settings.yaml", "report.html")
_TABLES = ("frames", "events")
TESTING = ("data", "aus", "seed", "protocol", "trainer")
"""The settings that bear on a finished model."""


@dataclass(frozen=True)
class Sources:
    """What is evaluated. With neither ``test`` nor ``model``, ``data`` is cross-validated."""

    data: Path
    test: Path | None = None
    model: Path | None = None

    def corpora(self, settings: Settings) -> list[CorpusModule]:
        """The last is the one that is tested."""
        if not (self.test or self.model) and "Manifest" not in settings.test_data["_target_"]:
            raise UsageError("these settings test on a second database; give it with --test DATA")
        other = [open_corpus(settings.test_data, self.test)] if self.test else []
        return [open_corpus(settings.data, self.data), *other]

    def record(self) -> dict[str, object]:
        """How ``run.json`` begins."""
        record: dict[str, object] = {"command": "evaluate", "aupt_version": __version__}
        record["data"] = str(self.data.resolve())
        if self.test:
            record["test"] = str(self.test.resolve())
        if self.model:
            record["model"] = {"name": self.model.name, "sha256": model_hash(self.model)}
        return record


@dataclass(frozen=True)
class Verdict:
    protocol: str
    scores: Scores


def evaluate_files(
    sources: Sources, settings: Settings, folder: EvaluationFolder, progress: Progress
) -> Verdict:
    """Evaluate, and put the results in the place of the folder's last ones."""
    corpora = sources.corpora(settings)
    folder.check([folder.run_name, *file_names(corpora[-1])])
    readings = [corpus.protocol for corpus in corpora if corpus.protocol]
    evaluation = _evaluate(sources, settings, progress)
    warnings = list(_doubts(evaluation, sources))
    for warning in warnings:
        progress.note(f"Warning: {warning}")
    with progress.task("Writing the results", None):
        scores, used = evaluation.scores(), _used(settings, sources)
        resolved = OmegaConf.to_yaml(used)
        run = sources.record() | {"protocol": [evaluation.protocol, *readings]}
        run |= {"warnings": warnings, "aus": evaluation.aus, "settings": used, **_facts(evaluation)}
        tables = (scores.pooled, scores.intervals, scores.folds)
        writers: list[Writer] = [
            *(partial(write_csv, table.round(6)) for table in tables),
            text_writer(resolved),
            text_writer(render_report(evaluation, scores, resolved, readings, warnings)),
        ]
        files = dict(zip(_FILES, writers, strict=True)) | dict(_predictions(evaluation))
        folder.write(files | {folder.run_name: json_writer(run)})
        folder.clear_jobs()
    return Verdict(evaluation.protocol, scores)


def file_names(tested: CorpusModule) -> list[str]:
    """All that an evaluation may write, beside its ``run.json``."""
    return [*_FILES, *(_name(clip.name, table) for clip in tested.clips for table in _TABLES)]


def text_writer(text: str) -> Writer:
    return lambda path: path.write_text(text, "utf-8", errors="replace", newline="\n")


def json_writer(record: Mapping[str, object]) -> Writer:
    return text_writer(json.dumps(record, indent=2) + "\n")


def _evaluate(sources: Sources, settings: Settings, progress: Progress) -> Evaluation:
    if sources.model:
        model = load_model(sources.model, choose_device(settings.trainer.accelerator))
        name = f"The model {sources.model.name}"
        if sources.model == STARTER:
            # Its file says "manifest.csv", which a reader would take for the corpus being tested.
            source = replace(model.provenance, corpus="aupt's own rendered faces")
            model, name = replace(model, provenance=source), "The starter model"
        return evaluate_model(model, sources.data, settings, progress, name)
    if sources.test:
        return evaluate_across(sources.data, sources.test, settings, progress)
    return cross_validate(sources.data, settings, progress)


def _doubts(evaluation: Evaluation, sources: Sources) -> Iterator[str]:
    """A model names no person, so its corpus can be recognised only by its size or its name."""
    if not sources.model:
        return
    (model,) = evaluation.models.values()
    source = model.provenance
    lengths = [tested.recording.coded.coding.length for tested in evaluation.tested]
    if (source.clips, source.frames) == (len(lengths), sum(lengths)):
        yield (
            f"The model seems to have been trained on this corpus: both have {source.clips} clips"
            f" and {source.frames} frames. If so, these figures are too good for new people."
        )
    elif source.corpus == sources.data.name:
        yield (
            f"The model was trained on a corpus that is also named {source.corpus}."
            " If the two share people, these figures are too good for new people."
        )


def _used(settings: Settings, sources: Sources) -> dict[str, Any]:
    values = asdict(settings)
    if sources.model:
        return {key: values[key] for key in TESTING}
    return {key: value for key, value in values.items() if sources.test or key != "test_data"}


def _facts(evaluation: Evaluation) -> dict[str, object]:
    return {
        "windows": {
            fold: {d.au: [one.window for one in d.classifiers] for d in model.detectors}
            for fold, model in evaluation.models.items()
        },
        "training_frames": evaluation.training_frames,
        "videos": {
            tested.recording.coded.clip.name: {
                "subject": tested.recording.coded.subject,
                "fold": tested.fold,
                "baseline": tested.recording.baseline,
                "tracked": round(float(tested.recording.trace.tracked.mean()), 4),
            }
            for tested in evaluation.tested
        },
    }


def _predictions(evaluation: Evaluation) -> Iterator[tuple[str, Writer]]:
    """Each table is made when it is written, so that only one is in memory."""

    def write_frames(tested: Tested, path: Path) -> None:
        trace = tested.recording.trace
        table = frames_table(0, trace.time_s, trace.tracked, trace.placement, tested.estimates)
        write_csv(table, path)

    def write_events(tested: Tested, path: Path) -> None:
        write_csv(events_table(0, tested.recording.trace.time_s, tested.estimates), path)

    # A folder with its own .aupt is no part of the study around it, so summarize leaves it out.
    yield "predictions/.aupt/origin.txt", text_writer(f"{evaluation.protocol}\n")
    for tested in evaluation.tested:
        for table, write in zip(_TABLES, (write_frames, write_events), strict=True):
            yield _name(tested.recording.coded.clip.name, table), partial(write, tested)


def _name(clip: str, table: str) -> str:
    return f"predictions/{clip}.{table}.csv"
