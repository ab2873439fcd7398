"""``aupt evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from aupt.cli.importing import importing
from aupt.cli.options import RESULTS, Data, OutputFolder, Overrides

if TYPE_CHECKING:
    import pandas as pd

_COUNT = "training_frames"
_SHOWN = ["auc", "f1", "f1_onset", "f1_apex", "f1_offset", "event_f1", "auc_level", _COUNT]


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
    with importing():
        from aupt import Evaluation, evaluate

    found = evaluate(
        data, output, overrides or (), test=test, model=model, multirun=multirun, progress=True
    )
    if isinstance(found, Evaluation):
        print(f"{found.protocol}:")
        _print_scores(found.metrics, ["au"])
        print(f"\nOpen {output / 'report.html'}; every measure is in {output / 'metrics.csv'}")
    else:
        print("The mean over the AUs:")
        _print_scores(found.metrics.query("au == 'mean'"), ["job", *found.keys])
        print(f"\nEach AU's figures are in {output / 'sweep.csv'} and {output / 'sweep.png'}")
        print("The best of these is optimistic: it was picked on the people it is tested on.")


def _print_scores(table: "pd.DataFrame", rows: list[str]) -> None:
    from aupt.cli.tables import print_table

    wide = table.pivot_table("value", rows, "metric", sort=False)
    wide = wide.filter(_SHOWN).astype(dict.fromkeys(wide.filter([_COUNT]), "Int64"))
    print_table(wide.reset_index().rename_axis(columns=None), digits=3)
