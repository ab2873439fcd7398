"""``aupt train``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aupt.cli.importing import importing
from aupt.cli.options import Overrides

if TYPE_CHECKING:
    from aupt.model.model import Model

_DATA = "A manifest, a folder of reviewed results, or a database's root with data=NAME."
_FROM = "Adapt this model instead of starting from nothing: starter, or a .aupt file."
_PHASES = {
    "movement": "the face's movement",
    "learned": "the Markov model",
    "from_score": "the score, as the labels have none",
}


def train(
    data: Annotated[Path, Argument(metavar="DATA", help=_DATA)],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    overrides: Overrides = None,
    base: Annotated[str | None, Option("--from", metavar="MODEL", help=_FROM)] = None,
) -> None:
    """Train a model on labelled videos, or adapt one to them."""
    with importing():
        from aupt import train

    model = train(data, output, base=base, overrides=overrides or (), progress=True)
    source = model.provenance
    counts = {"subject": source.subjects, "clip": source.clips, "frame": source.frames}
    size = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    print(f"Wrote {output}: {', '.join(model.aus)} at {model.fps:g} frames/s")
    if base is not None:
        print(f"Adapted from {base} on {size}")
        _print_changes(model)
        return
    print(f"Trained on {size}")
    for method, words in _PHASES.items():
        if aus := [detector.au for detector in model.detectors if detector.phases == method]:
            print(f"The phases of {', '.join(aus)} come from {words}")


def _print_changes(model: "Model") -> None:
    import pandas as pd

    from aupt.cli.tables import print_table
    from aupt.training.choice import CHECKED_F1, LEAST_PEOPLE

    table = pd.DataFrame(model.provenance.settings["changes"])
    table = table.astype({"before": float, "after": float})
    left_out = "people" if model.provenance.subjects >= LEAST_PEOPLE else "stretches of video"
    print(f"\nF1 of the frames within events, on {left_out} left out in turn:")
    print_table(table)
    if unmeasured := table["au"][table["after"].isna()].tolist():
        print(f"Not measured, as the change rests on too little: {', '.join(unmeasured)}")
    if (table["detector"] == "kept").all():
        print("No change was clearly better, so all detectors are the old ones")
    if unchecked := [au for au in table["au"] if au in model.unchecked]:
        print(
            f"Unchecked, so predict reports them only with --aus: {', '.join(unchecked)}."
            f" A default AU needs an F1 of {CHECKED_F1} on {LEAST_PEOPLE} people"
        )
