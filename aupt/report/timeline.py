"""The timeline picture: a lane per AU with its score and its phases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from aupt.facs import Phase, Phases, Times, describe_au, frame_edges, runs

COLOURS = {
    Phase.ONSET: "#f2b84b",
    Phase.APEX: "#d9603b",
    Phase.OFFSET: "#6aaed6",
    Phase.ACTIVE: "#b08fc7",
    Phase.UNKNOWN: "#e2e2e2",
}
_INK = "#222222"
# In inches. A fixed layout draws several times faster than an automatic one.
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM, _LANE = 11.0, 1.6, 0.25, 0.85, 0.55, 0.5
_FILLED = 0.8


def plot_timeline(
    title: str,
    frames: pd.DataFrame,
    aus: Sequence[str],
    unchecked: Sequence[str],
    portraits: Sequence[NDArray[np.uint8] | None],
) -> Figure:
    """A panel for each face of a frames table."""
    faces = frames.groupby("face")
    panel = _TOP + _LANE * len(aus) + _BOTTOM
    height = panel * len(faces)
    figure = Figure((_WIDTH, height), dpi=110)

    def add_axes(left: float, top: float, width: float, tall: float) -> Axes:
        return figure.add_axes(
            (left / _WIDTH, 1 - (top + tall) / height, width / _WIDTH, tall / height)
        )

    for index, (face, table) in enumerate(faces):
        axes = add_axes(_LEFT, index * panel + _TOP, _WIDTH - _LEFT - _RIGHT, _LANE * len(aus))
        edges = frame_edges(table["time_s"].to_numpy())
        for lane, au in enumerate(aus):
            draw_phases(axes, edges, table[f"{au}_phase"].cat.codes.to_numpy(), -lane, _FILLED)
            axes.plot(
                (edges[:-1] + edges[1:]) / 2,
                _FILLED * table[f"{au}_score"].to_numpy() - lane,
                _INK,
                lw=0.8,
            )
        names = [f"{au}{' (unchecked)' * (au in unchecked)}\n{describe_au(au)}" for au in aus]
        axes.set_yticks(_FILLED / 2 - np.arange(len(aus)), names)
        axes.set(xlim=(0, edges[-1]), ylim=(0.9 - len(aus), 0.9), xlabel="seconds")
        axes.tick_params(axis="y", length=0, labelsize=9)
        axes.spines[["left", "right", "top"]].set_visible(False)
        name = f"{title}, face {face}" if len(faces) > 1 else title
        axes.set_title(name, loc="left", y=1, pad=28, weight="bold", parse_math=False)
        axes.legend(
            handles=_legend(),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=5,
            frameon=False,
            borderaxespad=0,
            borderpad=0.2,
            fontsize=9,
        )
        if index < len(portraits) and (portrait := portraits[index]) is not None:
            inset = add_axes(_LEFT - 0.8, index * panel + 0.1, 0.7, 0.7)
            inset.imshow(portrait, cmap="gray", vmin=0, vmax=255)
            inset.set_axis_off()
    return figure


def draw_phases(axes: Axes, edges: Times, phases: Phases, bottom: float, height: float) -> None:
    """A band that is coloured wherever the phase is not neutral."""
    spans = [(first, last) for first, last in runs(phases) if phases[first] != Phase.NEUTRAL]
    top = bottom + height
    boxes = [
        [(edges[a], bottom), (edges[b + 1], bottom), (edges[b + 1], top), (edges[a], top)]
        for a, b in spans
    ]
    colours = [COLOURS[Phase(phases[first])] for first, _ in spans]
    axes.add_collection(PolyCollection(boxes, facecolors=colours, lw=0), autolim=False)


def _legend() -> list[Patch | Line2D]:
    names = {phase: phase.name.lower() for phase in (Phase.ONSET, Phase.APEX, Phase.OFFSET)}
    names[Phase.UNKNOWN] = "not observed"
    patches = [Patch(color=COLOURS[phase], label=name) for phase, name in names.items()]
    return [*patches, Line2D([], [], color=_INK, lw=0.8, label="score, 0 to 1")]
