"""``aupt evaluate``."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from aupt.cli.importing import importing
from aupt.cli.options import RESULTS, Data, OutputFolder, Overrides
from aupt.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = ["auc", "f1", "f1_onset", "f1_apex", "f1_offset", "event_f1", "auc_level"]


def evaluate(
    data: Data,
    overrides: Overrides = None,
    output: OutputFolder = RESULTS,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Train on all of the first DATA; test on this.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="FILE", help="Test this model, or starter, and train nothing.")
    ] = None,
    multirun: Annotated[
        bool, Option("--multirun", "-m", help="Run every combination of values, as window=3,7,11.")
    ] = False,
) -> None:
    """Measure a detector on people it has not seen.

    By default this cross-validates by subject. It writes metrics.csv, the predictions and
    report.html, in the place of those of the folder's last evaluation.
    """
    if model and (test or multirun):
        raise UsageError("--model trains nothing, so it excludes --test and --multirun")
    with importing():
        from aupt.cli.terminal import Terminal
        from aupt.jobs.evaluating import TESTING, Sources, evaluate_files
        from aupt.jobs.evaluation_folder import EvaluationFolder
        from aupt.jobs.sweeping import sweep_files
        from aupt.model.storage import model_path
        from aupt.training.config import load_settings
        from aupt.training.sweep import plan_sweep

    overrides, folder, terminal = overrides or [], EvaluationFolder(output), Terminal()
    sources = Sources(data, test, model_path(model) if model else None)
    if not model and (sweep := plan_sweep(overrides, multirun)):
        findings = sweep_files(sources, sweep, folder, terminal)
        print("The mean over the AUs:")
        _print_scores(findings.table.query("au == 'mean'"), ["job", *sweep.keys])
        print(f"\nEach AU's figures are in {output / 'sweep.csv'} and {output / 'sweep.png'}")
        print("The best of these is optimistic: it was picked on the people it is tested on.")
        findings.failures.raise_any()
        return

    settings = load_settings(overrides)
    unused = [text for text in overrides if re.split("[.=]", text)[0] not in TESTING]
    if model and unused:
        terminal.note(f"The model is used as it was trained, whatever {' '.join(unused)} says")
    verdict = evaluate_files(sources, settings, folder, terminal)
    print(f"{verdict.protocol}:")
    _print_scores(verdict.scores.pooled, ["au"])
    print(f"\nOpen {output / 'report.html'}; every measure is in {output / 'metrics.csv'}")


def _print_scores(table: "pd.DataFrame", rows: list[str]) -> None:
    from aupt.cli.terminal import print_table

    wide = table.pivot_table("value", rows, "metric", sort=False)
    print_table(wide.filter(_SHOWN).reset_index().rename_axis(columns=None), digits=3)
