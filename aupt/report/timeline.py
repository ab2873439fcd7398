"""The timeline: a lane per AU with its score and its phases, wrapped like lines of text."""

import pickle
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation, Transform, TransformedBbox
from numpy.typing import NDArray

from aupt.facs import Phase, Phases, Times, describe_au, frame_edges
from aupt.report.colours import COLOURS, INK
from aupt.report.lettering import CachedText

# In inches.
_WIDTH, _LEFT, _RIGHT, _HEAD, _AXIS, _LANE, _THIN_LANE = 11.0, 1.6, 0.3, 0.9, 0.4, 0.5, 0.22
_SPAN = _WIDTH - _LEFT - _RIGHT
_DPI, _FONT_SIZE = 100, 9
_REMARK_POINTS = 1250
"""A line of n letters fits the width at a font size of this over n."""
_FILLED = 0.8
"""The share of a lane's height that a score of 1 reaches."""
_ROW_S = (60, 120, 300, 600, 1200, 1800, 3600, 7200)
_MAX_ROWS = 12
"""A clip of more than 90 s is wrapped, at the first of ``_ROW_S`` that needs no more rows."""
_KEY = {
    "onset": Phase.ONSET,
    "apex": Phase.APEX,
    "offset": Phase.OFFSET,
    "not observed": Phase.UNKNOWN,
}
_GREY = mpl.colormaps["gray"]
_RGBA = to_rgba_array([COLOURS.get(phase, "none") for phase in sorted(Phase)])


def plot_timeline(
    title: str,
    frames: pd.DataFrame,
    aus: Sequence[str],
    unchecked: Sequence[str],
    portraits: Sequence[NDArray[np.uint8] | None],
    remarks: Sequence[str],
) -> Figure:
    """Plot each AU's score over time, on a band coloured by phase.

    Args:
        title: The clip's name.
        frames: A table with the columns of ``frames.csv``.
        aus: The AUs to show, from top to bottom.
        unchecked: Those of them to mark as not checked on real people.
        portraits: For each face, a grey image (H, W) of who was followed, or None.
        remarks: For each face, a line on what was not observed. It can be empty.

    Returns:
        A figure with an ``Axes`` for each face or, if the clip is longer than 90 s, for each face
        and row. Their x is in seconds, and their y ticks are the AUs.
    """
    faces = frames.groupby("face")
    edges = frame_edges(np.unique(frames["time_s"]))
    row_s = edges[-1]
    if row_s > 90:
        row_s = next((s for s in _ROW_S if s * _MAX_ROWS >= edges[-1] - 1), row_s / _MAX_ROWS)
    # A last frame or two past the full minute are not worth a row.
    starts = np.arange(0, max(edges[-1] - row_s / 200, row_s / 2), row_s)
    names = tuple(
        au + " (unchecked)" * (au in unchecked) + f"\n{describe_au(au)}" * (len(starts) == 1)
        for au in aus
    )
    style = str([*dict.values(mpl.rcParams)])
    figure = pickle.loads(_pickled_layout(names, len(faces), len(starts), style))

    for index, (face, table) in enumerate(faces):
        rows = figure.axes[index * len(starts) :][: len(starts)]
        heading = f"{title}, face {face}" if len(faces) > 1 else title
        _draw_heading(rows[0], heading, portraits[index] if index < len(portraits) else None)
        if index < len(remarks) and remarks[index]:
            _draw_remark(rows[0], remarks[index])
        phases = np.array([table[f"{au}_phase"].array.codes for au in aus])
        scores = np.array([table[f"{au}_score"].to_numpy() for au in aus])
        for axes, start in zip(rows, starts, strict=True):
            first = np.searchsorted(edges, start, "right") - 1
            stop = len(table) if start == starts[-1] else np.searchsorted(edges, start + row_s)
            axes.set_xlim(start, start + row_s)
            if len(starts) > 1:
                steps = 5 if row_s in (300, 600, 1200) else 6  # Round numbers on a clock.
                axes.set_xticks(np.linspace(start, start + row_s, steps + 1))
            _draw_lanes(axes, edges[first : stop + 1], phases[:, first:stop], scores[:, first:stop])
    return figure


def draw_phases(axes: Axes, edges: Times, phases: Phases, bottom: float, height: float) -> None:
    """Draw a band that is coloured wherever the phase is not neutral.

    Args:
        axes: Where to draw. Its limits stay as they are.
        edges: (T + 1,) the times at which the frames begin, and the last one ends.
        phases: (T,) each frame's phase, or (lanes, T) for several bands, each 1 below the last.
        bottom: The y of the first band's lower edge.
        height: Each band's height.
    """
    phases = np.atleast_2d(phases)
    changes = phases[:, 1:] != phases[:, :-1]
    always = np.ones((len(phases), 1), bool)
    coloured = phases != Phase.NEUTRAL
    lane, first = np.nonzero(np.hstack([always, changes]) & coloured)
    _, last = np.nonzero(np.hstack([changes, always]) & coloured)
    x = edges[np.stack([first, last + 1, last + 1, first], 1)]
    y = bottom - lane[:, None] + [0, 0, height, height]
    # Apexes last and all with a hairline, so that a blink shows at any scale.
    order = np.argsort(phases[lane, first] == Phase.APEX, kind="stable")
    colours = _RGBA[phases[lane, first][order] - min(Phase)]
    corners: Any = np.dstack([x, y])[order]  # The stubs want a list, which is slower to take in.
    boxes = PolyCollection(corners, facecolors=colours, edgecolors=colours, lw=0.4)
    axes.add_collection(boxes, autolim=False)


def _draw_lanes(axes: Axes, edges: Times, phases: Phases, scores: NDArray) -> None:
    draw_phases(axes, edges, phases, -_FILLED / 2, _FILLED)
    times, width = (edges[:-1] + edges[1:]) / 2, 0.8
    pixels = _DPI * _SPAN * (edges[-1] - edges[0]) / np.ptp(axes.get_xlim())
    if (step := round(len(times) / pixels)) > 1:
        # Where frames share a pixel, their mean: a line through each would hide the phases.
        firsts = np.arange(0, len(times), step)
        times, scores, width = times[firsts], np.add.reduceat(scores, firsts, 1) / step, 0.4
    for lane, (line, score) in enumerate(zip(axes.lines, scores, strict=True)):
        line.set_data(times, _FILLED * (score - 0.5) - lane)
        line.set_linewidth(width)


def _draw_heading(axes: Axes, title: str, portrait: NDArray[np.uint8] | None) -> None:
    axes.title.set_text(title.encode(errors="replace").decode())
    if portrait is not None:
        place = TransformedBbox(Bbox.from_bounds(-0.8, 0.1, 0.7, 0.7), _from_top_left(axes))
        image = BboxImage(place, cmap=_GREY, clim=(0, 255), interpolation_stage="data")
        image.set_data(portrait)
        axes.figure.add_artist(image)


def _draw_remark(axes: Axes, remark: str) -> None:
    size = min(_FONT_SIZE - 1, _REMARK_POINTS / len(remark))
    axes.figure.text(0, 0.07, remark, size=size, color=INK, transform=_from_top_left(axes))


@lru_cache(8)
def _pickled_layout(names: tuple[str, ...], faces: int, rows: int, style: str) -> bytes:
    """Clips share a layout, and copying it takes a fraction of the time of building it.

    ``style`` is only part of the cache's key, so that a change of Matplotlib's style takes effect.
    """
    return pickle.dumps(_layout(names, faces, rows))


def _layout(names: Sequence[str], faces: int, rows: int) -> Figure:
    """The figure without any data."""
    lanes = len(names) * (_LANE if rows == 1 else _THIN_LANE)
    panel = _HEAD + rows * (lanes + _AXIS)
    height = faces * panel + 0.1
    figure = Figure((_WIDTH, height), dpi=_DPI)
    for face, row in np.ndindex(faces, rows):
        bottom = height - face * panel - _HEAD - row * (lanes + _AXIS) - lanes
        axes = figure.add_axes((_LEFT / _WIDTH, bottom / height, _SPAN / _WIDTH, lanes / height))
        axes.set_facecolor("none")
        axes.spines[["left", "top", "right"]].set_visible(False)
        axes.tick_params(left=False, labelsize=_FONT_SIZE)
        axes.set_ylim(0.4 - len(names), 0.4)
        axes.set_yticks(-np.arange(len(names)), names)
        axes.yaxis.set_label_coords(-_LEFT / _SPAN + 0.02, 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(_clock if rows > 1 else _seconds)
        axes.set_xlabel("time, min:s" if rows > 1 else "time, seconds", size=_FONT_SIZE, ha="right")
        axes.xaxis.set_label_coords(-0.3 / _SPAN, -7 / 72 / lanes)
        axes.set_title("", x=0, y=1 + 0.47 / lanes, ha="left", weight="bold", parse_math=False)
        ticks = axes.xaxis.get_major_ticks(7) + axes.yaxis.get_major_ticks()
        for axis in (axes.xaxis, axes.yaxis):
            axis.get_minor_ticks(1)  # Or each copy would make one when it is drawn.
        for text in (axes.xaxis.label, *(tick.label1 for tick in ticks)):
            CachedText.convert(text)
        for name in names:
            axes.add_line(Line2D([], [], color=INK, label=name.partition("\n")[0]))
        if row == 0:
            _draw_key(axes)
    return figure


def _draw_key(axes: Axes) -> None:
    """Placed in inches, as a legend's layout would take a third of the figure's time."""
    figure, inches = axes.figure, _from_top_left(axes)
    lefts, y = [0, 0.95, 1.9, 2.85, 4.3], 0.29
    swatch = np.array([(0, -0.06), (0.25, -0.06), (0.25, 0.06), (0, 0.06)])
    shapes = [*[swatch] * len(_KEY), swatch * (1, 0.1)]  # The last is the score's line.
    swatches = [shape + np.array([x, y]) for shape, x in zip(shapes, lefts, strict=True)]
    colours = [*(COLOURS[phase] for phase in _KEY.values()), INK]
    figure.add_artist(PolyCollection(swatches, facecolors=colours, lw=0, transform=inches))
    for x, name in zip(lefts, [*_KEY, "score, 0 to 1"], strict=True):
        text = figure.text(x + 0.32, y, name, size=_FONT_SIZE, va="center", transform=inches)
        CachedText.convert(text)


def _from_top_left(axes: Axes) -> Transform:
    """Inches from that corner, which stay right when the figure is cropped, as Jupyter does."""
    corner = ScaledTranslation(0, 1, axes.transAxes)  # type: ignore[arg-type]
    return axes.figure.dpi_scale_trans + corner


def _seconds(seconds: float, _position: float) -> str:
    return f"{seconds:g}"


def _clock(seconds: float, _position: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
