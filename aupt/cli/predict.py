"""``aupt demo`` and ``aupt predict``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Argument, Option

from aupt import DEMO_CLIP
from aupt.cli.importing import importing
from aupt.cli.options import (
    RESULTS,
    Fps,
    MergeGap,
    MinDuration,
    OutputFolder,
    ShardText,
    Threshold,
)


class Side(StrEnum):
    left = "left"
    right = "right"


def demo(output: OutputFolder = RESULTS) -> None:
    """Predict on the bundled clip, and show its events."""
    predict([DEMO_CLIP], output)
    import pandas as pd

    from aupt.cli.tables import print_table

    shown = ["au", "start_s", "apex_start_s", "apex_end_s", "end_s", "peak_intensity", "peak_level"]
    events = pd.read_csv(output / "demo.events.csv")
    print()
    print_table(events[events.columns.intersection(shown)])
    print(f"\nThe clip is {DEMO_CLIP}\nIts timeline is {output / 'demo.timeline.png'}")


def predict(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="Videos, photographs, folders of them or of frames, or manifests.",
        ),
    ],
    output: OutputFolder = RESULTS,
    model: Annotated[str, Option(metavar="FILE", help="A model from aupt train.")] = "starter",
    aus: Annotated[
        str | None,
        Option(metavar="LIST|all", help="As 12,45, or combined as 6+12. By default, the checked."),
    ] = None,
    faces: Annotated[int, Option(metavar="N", help="How many faces to follow.")] = 1,
    face: Annotated[Side | None, Option(help="Which of two people to follow.")] = None,
    neutral: Annotated[
        str | None,
        Option(metavar="IMAGE|START-END", help="The resting face: an image, or seconds as 0-2.5."),
    ] = None,
    elan: Annotated[
        bool, Option("--elan", help="Also write NAME.eaf, to correct the events in ELAN.")
    ] = False,
    overlay: Annotated[
        bool, Option("--overlay", help="Also write NAME.overlay.mp4, to watch the phases.")
    ] = False,
    fps: Fps = None,
    threshold: Threshold = 0.5,
    min_duration: MinDuration = 0.0,
    merge_gap: MergeGap = 0.0,
    score_hidden: Annotated[
        bool, Option("--score-hidden", help="Also score what is covered, frozen or too dark.")
    ] = False,
    device: Annotated[str, Option(metavar="D", help="auto, cpu, cuda or cuda:N.")] = "auto",
    shard: ShardText = "0/1",
) -> None:
    """Find AU events in videos, or AUs in photographs.

    Writes NAME.events.csv, NAME.frames.csv and NAME.timeline.png for each video, and for a folder
    or a manifest also events.csv and summary.csv. Photographs give one photos.csv. Running it
    again skips what is finished, and never overwrites a result that you have edited.
    """
    with importing():
        from aupt import predict_files

    predict_files(
        inputs,
        output,
        model=model,
        aus=aus,
        faces=faces,
        face=cast("Literal['left', 'right'] | None", face and face.value),
        neutral=neutral,
        fps=fps,
        threshold=threshold,
        min_duration=min_duration,
        merge_gap=merge_gap,
        score_hidden=score_hidden,
        elan=elan,
        overlay=overlay,
        device=device,
        shard=shard,
        progress=True,
    )
