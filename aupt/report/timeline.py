"""The timeline picture: a lane per AU with its score and its phases, wrapped like lines of text."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox, Transform, TransformedBbox
from numpy.typing import NDArray

from aupt.facs import Phase, Phases, Times, describe_au, frame_edges, runs
from aupt.report.colours import COLOURS, INK

# In inches.
_WIDTH, _LEFT, _RIGHT, _HEAD, _AXIS, _LANE, _THIN_LANE = 11.0, 1.6, 0.3, 0.9, 0.4, 0.5, 0.22
_TEXT = 9 / 72
_SPAN = _WIDTH - _LEFT - _RIGHT
_DPI, _FILLED = 110, 0.8
_LINE_S = (60, 120, 300, 600, 1200, 1800, 3600, 7200)
_LINES = 12
"""A clip of more than 90 s is wrapped, at the first of ``_LINE_S`` that needs no more lines."""
_TICK_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200)
_KEY = {
    "onset": Phase.ONSET,
    "apex": Phase.APEX,
    "offset": Phase.OFFSET,
    "not observed": Phase.UNKNOWN,
}


def plot_timeline(
    title: str,
    frames: pd.DataFrame,
    aus: Sequence[str],
    unchecked: Sequence[str],
    portraits: Sequence[NDArray[np.uint8] | None],
) -> Figure:
    """A panel for each face of a frames table.

    It is drawn straight on the figure: axes with their ticks would take longer than predicting a
    short clip does.
    """
    faces = frames.groupby("face")
    edges = frame_edges(np.unique(frames["time_s"]))
    line_s = edges[-1]
    if line_s > 90:
        line_s = next((s for s in _LINE_S if s * _LINES >= edges[-1] - 1), line_s / _LINES)
    # A last frame or two past the full minute are not worth a line.
    starts = np.arange(0, max(edges[-1] - line_s / 200, line_s / 2), line_s)
    lane = _LANE if len(starts) == 1 else _THIN_LANE
    line = lane * len(aus) + _AXIS
    panel = _HEAD + line * len(starts)
    sheet = _Sheet(panel * len(faces) + 0.1)
    for index, (face, table) in enumerate(faces):
        portrait = portraits[index] if index < len(portraits) else None
        sheet.head(index * panel, f"{title}, face {face}" if len(faces) > 1 else title, portrait)
        for number, start in enumerate(starts):
            top = index * panel + _HEAD + number * line
            last = len(edges) if start == starts[-1] else np.searchsorted(edges, start + line_s)
            shown = slice(np.searchsorted(edges, start, "right") - 1, last)
            x = (_LEFT + _SPAN * (edges[shown.start : last + 1] - start) / line_s).clip(
                _LEFT, _WIDTH
            )
            for place, au in enumerate(aus):
                name = au + " (unchecked)" * (au in unchecked)
                name += f"\n{describe_au(au)}" if lane == _LANE else ""
                phases = table[f"{au}_phase"].cat.codes.to_numpy()[shown]
                score = table[f"{au}_score"].to_numpy()[shown]
                sheet.lane(top + place * lane, lane * _FILLED, name, x, phases, score)
            sheet.axis(top + lane * len(aus), start, min(start + line_s, edges[-1]), line_s)
    return sheet.figure


def draw_phases(axes: Axes, edges: Times, phases: Phases, bottom: float, height: float) -> None:
    """A band that is coloured wherever the phase is not neutral."""
    axes.add_collection(_band(edges, phases, bottom, height), autolim=False)


def _band(edges: Times, phases: Phases, bottom: float, height: float) -> PolyCollection:
    spans = [(first, last) for first, last in runs(phases) if phases[first] != Phase.NEUTRAL]
    # Apexes last and all with a hairline, so that a blink shows at any scale.
    spans.sort(key=lambda span: phases[span[0]] == Phase.APEX)
    top = bottom + height
    boxes = [
        [(edges[a], bottom), (edges[b + 1], bottom), (edges[b + 1], top), (edges[a], top)]
        for a, b in spans
    ]
    colours = [COLOURS[Phase(phases[first])] for first, _ in spans]
    return PolyCollection(boxes, facecolors=colours, edgecolors=colours, lw=0.4)


class _Sheet:
    """A figure whose coordinates are inches from its top left corner."""

    def __init__(self, height: float) -> None:
        self.figure = Figure((_WIDTH, height), dpi=_DPI)
        # Jupyter takes a figure without axes or lines for empty, and shows nothing.
        self.figure.lines.append(Line2D([], [], figure=self.figure))
        flip = Affine2D().scale(1 / _WIDTH, -1 / height).translate(0, 1)
        self._inches: Transform = flip + self.figure.transFigure

    def head(self, top: float, title: str, portrait: NDArray[np.uint8] | None) -> None:
        printable = title.encode(errors="replace").decode()
        style = {"size": 12, "weight": "bold", "va": "center", "parse_math": False}
        self.figure.text(_LEFT, top + 0.28, printable, style, transform=self._inches)
        for place, (name, phase) in enumerate(_KEY.items()):
            x = _LEFT + 0.95 * place
            self._add(Rectangle((x, top + 0.55), 0.25, 0.12, color=COLOURS[phase]))
            self._text(x + 0.32, top + 0.61, name)
        self._add(Line2D([_LEFT + 4.3, _LEFT + 4.55], [top + 0.61] * 2, color=INK, lw=0.8))
        self._text(_LEFT + 4.62, top + 0.61, "score, 0 to 1")
        if portrait is not None:
            box = Bbox.from_extents(_LEFT - 0.8, top + 0.8, _LEFT - 0.1, top + 0.1)
            image = BboxImage(TransformedBbox(box, self._inches))
            image.set_data(np.dstack([portrait[::-1]] * 3))  # The inches run downwards.
            self.figure.add_artist(image)

    def lane(
        self, top: float, height: float, name: str, x: Times, phases: Phases, score: NDArray
    ) -> None:
        self._text(_LEFT - 0.08, top + height / 2, name, align=1)
        self._add(_band(x, phases, top, height))
        middles, width = (x[:-1] + x[1:]) / 2, 0.8
        if (step := round(len(score) / (_DPI * (x[-1] - x[0])))) > 1:
            # Where frames share a pixel, their mean: a line through each would hide the phases.
            firsts = np.arange(0, len(score), step)
            middles, score, width = middles[firsts], np.add.reduceat(score, firsts) / step, 0.4
        self._add(Line2D(middles, top + height * (1 - score), color=INK, lw=width))

    def axis(self, top: float, start: float, end: float, line_s: float) -> None:
        step = next((s for s in _TICK_S if line_s / s <= 10), line_s / 10)
        ticks = start + step * np.arange(math.floor((end - start) / step + 1e-6) + 1)
        *places, right = _LEFT + _SPAN * (np.append(ticks, end) - start) / line_s
        strokes = [[(_LEFT, top), (right, top)], *([(x, top), (x, top + 0.05)] for x in places)]
        self._add(LineCollection(strokes, colors=INK, lw=0.8))
        by_clock = line_s >= 60
        for x, tick in zip(places, ticks, strict=True):
            label = f"{tick // 60:.0f}:{tick % 60:02.0f}" if by_clock else f"{tick:g}"
            self._text(x, top + 0.16, label, align=0.5)
        self._text(_LEFT - 0.3, top + 0.16, "min:s" if by_clock else "seconds", align=1)

    def _add(self, artist: Artist) -> None:
        artist.set_transform(self._inches)
        self.figure.add_artist(artist)

    def _text(self, x: float, y: float, text: str, align: float = 0) -> None:
        """Lines centred on ``y``, with the share ``align`` of each to the left of ``x``."""
        lines = text.splitlines()
        for number, line in enumerate(lines):
            outline, width = _outline(line)
            base = y + _TEXT * (0.36 + 1.2 * (number - (len(lines) - 1) / 2))
            placed = np.asarray(outline.vertices) * (1, -1) + (x - align * width, base)
            self._add(PathPatch(Path(placed, outline.codes), color="k", lw=0.1, label=line))


@lru_cache(1024)
def _outline(line: str) -> tuple[Path, float]:
    """With its width. Setting the same labels anew would be half the work of each picture."""
    outline = TextPath((0, 0), line, 1).transformed(Affine2D().scale(_TEXT))
    return outline, np.asarray(outline.vertices)[:, 0].max()
