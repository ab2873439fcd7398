"""What ``aupt.predict_files`` does with photographs: from many images to one table."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from aupt.api.predictor import Predictor
from aupt.errors import InputError
from aupt.formats.clip import Clip
from aupt.formats.results.photos import photo_rows
from aupt.pipeline.runner import Runner
from aupt.progress import Advance, Progress
from aupt.study.outputs import JobReport
from aupt.study.photos import PhotoResult, planned_photo_run
from aupt.study.scheduling import Group
from aupt.study.tables import some_names

_BATCH = 8
"""A worker gets about so many photographs at a time, since one is hardly worth sending."""


def predict_photos(
    root: Path,
    clips: Sequence[Clip],
    inputs: Sequence[Path],
    recipe: Mapping[str, Any],
    load: Callable[..., Predictor],
    runner: Runner,
    report: JobReport,
    progress: Progress,
    default_aus: bool,
) -> pd.DataFrame:
    """Predict the photographs that are not finished yet, and write ``photos.csv``.

    Args:
        root: The folder of results.
        clips: The photographs that ``inputs`` hold.
        inputs: The files, folders and manifests that the user gave.
        recipe: The model and the settings, as ``run.json`` records them.
        load: Makes the predictor of that recipe, given ``device=``.
        runner: Does the work.
        report: Holds the inputs that have failed already.
        progress: Receives the notes and the last line.
        default_aus: Whether the user left the choice of AUs to the model.

    Returns:
        The table of ``photos.csv``, which also covers the folder's earlier photographs.

    Raises:
        InputError: Some inputs failed, and the others are finished. Or the folder cannot be used.
    """
    with planned_photo_run(root, clips, inputs, recipe, default_aus) as (study, plan):
        for note in plan.notes:
            progress.note(note)
        report.failures.extend(plan.failures)
        for group in plan.groups:
            report.add(group.report)
        groups = [group for group in plan.groups if group.pending]
        bar = progress.task("Predicting", sum(len(group.clips) for group in groups))
        noted = defaultdict(list)
        for results, done in runner.map(partial(_Worker, load), _batches(groups), bar):
            study.add(results)
            report.add(done)
            for origin in (result.origin for result in results):
                for note in origin.facts["notes"]:
                    noted[note].append(origin.name)
        table = study.write_table() if study.members else pd.DataFrame()
    for note, names in noted.items():
        progress.note(f"{some_names(sorted(names))}: {note}")
    progress.conclude(report.describe(root))
    report.failures.raise_any()
    return table


def _batches(groups: Sequence[Group]) -> list[list[Group]]:
    """Whole subjects, the largest first so that no core is left alone with a large one."""
    batches: list[list[Group]] = []
    for group in sorted(groups, key=lambda group: -len(group.clips)):
        if not batches or sum(len(other.clips) for other in batches[-1]) >= _BATCH:
            batches.append([])
        batches[-1].append(group)
    return batches


class _Worker:
    """Predicts a batch of photographs, and returns their rows to the process that stores them."""

    def __init__(self, load: Callable[..., Predictor], device: torch.device) -> None:
        self._predictor = load(device=device)

    def __call__(self, batch: list[Group], advance: Advance) -> tuple[list[PhotoResult], JobReport]:
        done, report = [], JobReport()
        for group in batch:
            results = self._predictor.predict_subject(group.clips, advance)
            for clip, result in zip(group.clips, results, strict=True):
                if isinstance(result, InputError):
                    report.failures.extend(result.args)
                elif origin := group.pending.get(clip.name):
                    rows, notes = photo_rows(result.frames), list(result.notes)
                    facts = {"baseline": result.baselines, "notes": notes}
                    done.append(PhotoResult(replace(origin, facts=facts), rows))
                    report.written.append(clip.name)
        return done, report
