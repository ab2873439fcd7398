"""``aupt train``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from aupt.cli.importing import importing
from aupt.cli.options import Data, Overrides


def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    overrides: Overrides = None,
) -> None:
    """Train a model on labelled videos."""
    with importing():
        from aupt.cli.terminal import Terminal
        from aupt.model.storage import check_replaceable, save_model
        from aupt.training import evaluation
        from aupt.training.config import load_settings

    settings = load_settings(overrides or ())
    check_replaceable(output)
    model = evaluation.train(data, settings, Terminal())
    save_model(model, output)
    source = model.provenance
    print(f"Wrote {output}: {', '.join(model.aus)} at {model.fps:g} frames/s")
    print(f"Trained on {source.subjects} subjects, {source.clips} clips, {source.frames} frames")
    if plain := [detector.au for detector in model.detectors if detector.phases == "from_score"]:
        print(f"Without phases in the labels, {', '.join(plain)} take theirs from the score")
