"""The picture of a photograph's result: a bar for each AU's score."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from aupt.facs import Phase, describe_au
from aupt.report.colours import COLOURS


def plot_bars(
    title: str, frames: pd.DataFrame, aus: Sequence[str], unchecked: Sequence[str]
) -> Figure:
    """Plot each AU's score as a bar, which is coloured if the AU is active.

    Args:
        title: The photograph's name.
        frames: A row per face, with the columns of ``frames.csv``.
        aus: The AUs to show, from top to bottom.
        unchecked: Those of them to mark as not checked on real people.

    Returns:
        A figure with an ``Axes`` for each face.
    """
    figure = Figure((6, len(frames) * (1 + 0.3 * len(aus))), layout="constrained")
    names = [f"{au} {describe_au(au)}" + " (unchecked)" * (au in unchecked) for au in aus]
    for index, face in enumerate(frames.to_dict("records")):
        axes = figure.add_subplot(len(frames), 1, index + 1)
        colours = [COLOURS[Phase.APEX] if face[f"{au}_active"] else "grey" for au in aus]
        axes.barh(range(len(aus)), [face[f"{au}_score"] for au in aus], color=colours)
        for row, au in enumerate(aus):
            if pd.isna(face[f"{au}_score"]):
                axes.text(0.01, row, "not observed", va="center", color="grey")
        axes.set_yticks(range(len(aus)), names)
        axes.set(xlim=(0, 1), ylim=(len(aus) - 0.5, -0.5), xlabel="score")
        heading = f"{title}, face {face['face']}" if len(frames) > 1 else title
        axes.set_title(heading.encode(errors="replace").decode(), parse_math=False)
    return figure
