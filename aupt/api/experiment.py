"""One evaluation, by itself or as a job of a sweep: its protocol, and the record of it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from warnings import warn

from omegaconf import OmegaConf

from aupt import __version__
from aupt.api.arguments import PathLike
from aupt.api.data import Data, open_data
from aupt.data import CorpusModule
from aupt.errors import UsageError
from aupt.model.model import Model
from aupt.model.storage import identify_model, open_model
from aupt.progress import SILENT, Progress
from aupt.report.evaluation import Evaluation
from aupt.report.page import render_report
from aupt.study.evaluation_folder import EvaluationFolder
from aupt.training.networks import Networks, evaluate_networks
from aupt.training.protocols import Protocol, across_corpora, cross_validation, finished_model
from aupt.training.settings import Settings

TESTING_SETTINGS = ("data", "aus", "seed", "protocol", "trainer")
"""The settings that bear on a finished model."""


@dataclass(frozen=True)
class Experiment:
    """What is evaluated. With neither ``test`` nor ``model``, ``data`` is cross-validated."""

    data: Data
    test: Data | None = None
    model: PathLike | Model | Networks | None = None

    def open(self, settings: Settings, progress: Progress) -> list[CorpusModule]:
        """Return the data modules. The last is the one that is tested."""
        is_alone = self.test is None and self.model is None
        if is_alone and "Manifest" not in settings.test_data["_target_"]:
            raise UsageError("these settings test on a second database; give it with --test DATA")
        pairs = ((self.data, settings.data), (self.test, settings.test_data))
        return [
            open_data(data, config, settings, progress)
            for data, config in pairs
            if data is not None
        ]

    def plan(self, corpora: Sequence[CorpusModule], settings: Settings) -> Protocol:
        """Check the labels, folds and AUs for one of aupt's own models. No face is tracked."""
        data = corpora[0]
        if isinstance(self.model, str | os.PathLike | Model):
            model, name = open_model(self.model), f"The model {identify_model(self.model)['name']}"
            if self.model == "starter":
                # Its file says "manifest.csv", which a reader would take for the corpus at hand.
                source = replace(model.provenance, corpus="aupt's own rendered faces")
                model, name = replace(model, provenance=source), "The starter model"
            return finished_model(model, name, data, settings)
        data.refuse_window_settings()
        if self.test is None:
            return cross_validation(data, settings)
        return across_corpora(data, corpora[1], settings)

    def run(
        self,
        settings: Settings,
        folder: EvaluationFolder | None,
        progress: Progress,
        corpora: Sequence[CorpusModule] = (),
    ) -> Evaluation:
        """Evaluate, and put the results in the place of the folder's last ones."""
        corpora = corpora or self.open(settings, progress)
        if folder:
            folder.check_evaluation(clip.name for clip in corpora[-1].clips)
        if isinstance(self.model, str | os.PathLike | Model | None):
            evaluation = self.plan(corpora, settings).run(settings, corpora[0].device)
        else:
            corpora[0].aus = settings.aus or corpora[0].aus
            evaluation = evaluate_networks(self.model, corpora[0], settings, corpora[0].device)
        warnings = list(self._leaks(evaluation, corpora[0]))
        for warning in warnings:
            if progress is SILENT:  # A caller who asked for no notes must still learn of this.
                warn(warning, stacklevel=4)
            progress.note(f"Warning: {warning}")
        if folder:
            with progress.task("Writing the results", None):
                readings = [corpus.protocol for corpus in corpora if corpus.protocol]
                resolved = OmegaConf.to_yaml(used := self._used(settings))
                run = self.record() | {"protocol": [evaluation.protocol, *readings]}
                run |= {"warnings": warnings, "aus": evaluation.aus, "settings": used}
                page = render_report(evaluation, resolved, readings, warnings)
                folder.write_evaluation(evaluation, run, resolved, page)
        return evaluation

    def record(self) -> dict[str, object]:
        """Return the beginning of ``run.json``."""
        record: dict[str, object] = {"command": "evaluate", "aupt_version": __version__}
        for key, data in (("data", self.data), ("test", self.test)):
            if data:
                path = data.root if isinstance(data, CorpusModule) else Path(data)
                record[key] = str(path.resolve())
        if isinstance(self.model, str | os.PathLike | Model):
            record["model"] = identify_model(self.model)
        return record

    def _leaks(self, evaluation: Evaluation, data: CorpusModule) -> Iterator[str]:
        """A model names no person, so its corpus can be recognised only by its size or its name."""
        lengths = [clip.coding.length for clip in evaluation.tested]
        for model in evaluation.models.values() if self.model is not None else ():
            source = model.provenance
            if (source.clips, source.frames) == (len(lengths), sum(lengths)):
                yield (
                    f"The model seems to have been trained on this corpus: both have {source.clips}"
                    f" clips and {source.frames} frames. If so, these figures are too good for new"
                    " people."
                )
            elif source.corpus == data.root.name:
                yield (
                    f"The model was trained on a corpus that is also named {source.corpus}."
                    " If the two share people, these figures are too good for new people."
                )

    def _used(self, settings: Settings) -> dict[str, Any]:
        """The settings that had an effect. A data module that was given stands for its own."""
        values = asdict(settings)
        for key, data in (("data", self.data), ("test_data", self.test)):
            if isinstance(data, CorpusModule):
                values[key] = {"class": type(data).__name__, "folds": data.folds, "seed": data.seed}
        if self.model is not None:
            return {key: values[key] for key in TESTING_SETTINGS}
        return {key: value for key, value in values.items() if self.test or key != "test_data"}
