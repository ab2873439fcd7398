"""``aupt train``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from aupt.cli.importing import importing
from aupt.cli.options import Data, Overrides

_PHASES = {
    "movement": "the face's movement",
    "learned": "the Markov model",
    "from_score": "the score, as the labels have none",
}


def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    overrides: Overrides = None,
) -> None:
    """Train a model on labelled videos."""
    with importing():
        from aupt import train

    model = train(data, output, overrides=overrides or (), progress=True)
    source = model.provenance
    print(f"Wrote {output}: {', '.join(model.aus)} at {model.fps:g} frames/s")
    print(f"Trained on {source.subjects} subjects, {source.clips} clips, {source.frames} frames")
    for method, words in _PHASES.items():
        if aus := [detector.au for detector in model.detectors if detector.phases == method]:
            print(f"The phases of {', '.join(aus)} come from {words}")
