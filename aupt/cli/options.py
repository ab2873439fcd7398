"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RESULTS = Path("aupt-results")

Inputs = Annotated[
    list[Path],
    Argument(metavar="INPUT...", help="Videos, folders of videos or of frames, or manifests."),
]
Data = Annotated[
    Path, Argument(metavar="DATA", help="A manifest, or a database's root with data=NAME.")
]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="[OVERRIDE]...", help="Settings as KEY=VALUE, such as window=11 aus=[12,45]."),
]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where results go.")]
Fps = Annotated[float | None, Option(metavar="F", help="The frame rate of folders of frames.")]
ShardText = Annotated[
    str, Option("--shard", metavar="I/N", help="Do only part I of N, counted from 0.")
]
Threshold = Annotated[float, Option(metavar="X", help="Higher gives fewer events.")]
MinDuration = Annotated[float, Option(metavar="S", help="Drop events shorter than S seconds.")]
MergeGap = Annotated[float, Option(metavar="S", help="Join events at most S seconds apart.")]
