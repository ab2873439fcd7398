"""The pictures of an evaluation's report."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from aupt.facs import SCALES, Phase, frame_edges
from aupt.metrics import ClipPrediction, auc
from aupt.metrics.counts import DURATIONS
from aupt.metrics.ranking import Bools, Floats
from aupt.report.colours import COLOURS, INK
from aupt.report.selection import SelectedFeatures
from aupt.report.timeline import draw_phases

LONGEST_TIMELINE_S = 40
_DPI = 130


def plot_roc(predictions: Sequence[ClipPrediction]) -> Figure | None:
    """Plot the ROC curve of one AU's activation.

    Args:
        predictions: The AU's labels and predictions, one for each clip.

    Returns:
        The figure, or None if there are not both active and neutral frames.
    """
    truth, score = map(np.concatenate, zip(*(o.activation() for o in predictions), strict=True))
    return _roc("ROC of activation", {"2AFC": (truth, score, INK)})


def plot_level_roc(true: np.ndarray, scores: Floats) -> Figure | None:
    """Plot each intensity level's ROC curve against the others (Reilly Delannoy, Fig. 6).

    Args:
        true: (N,) each graded frame's level, from 0.
        scores: (N, levels) each level's score.

    Returns:
        The figure, or None if only one level occurs.
    """
    steps = scores.shape[1]
    curves = {
        name: (true == rank, scores[:, rank], _shade(rank, steps))
        for rank, name in enumerate(SCALES[steps])
    }
    return _roc("ROC of each level", curves)


def plot_levels(predictions: Sequence[ClipPrediction], steps: int) -> Figure:
    """Plot the estimated intensity at each labelled level (Reilly Delannoy, Figs. 4 and 5).

    Args:
        predictions: One AU's labels and predictions, one for each clip.
        steps: The number of levels: 3 or 5.

    Returns:
        A histogram for each level, with a Gaussian fitted to it.
    """
    ranks = np.concatenate([prediction.ranks(steps) for prediction in predictions])
    intensity = np.concatenate([prediction.estimate.intensity for prediction in predictions])
    figure, axes = _panel("Intensity by coded level")
    edges, grid = np.linspace(0, 1, 21), np.linspace(0, 1, 200)
    for rank in np.unique(ranks[ranks >= 0]):
        values, colour = intensity[ranks == rank].clip(0, 1), _shade(rank, steps)
        density, _ = np.histogram(values, edges, density=True)
        label = f"{SCALES[steps][rank]} ({len(values)})"
        axes.stairs(density, edges, fill=True, color=colour, alpha=0.3, lw=0, label=label)
        if (spread := values.std()) > 0.01:
            bell = np.exp(-0.5 * ((grid - values.mean()) / spread) ** 2) / spread
            axes.plot(grid, bell / np.sqrt(2 * np.pi), color=colour)
    axes.set(xlim=(0, 1), ylim=(0, 1.35 * axes.get_ylim()[1]), yticks=[])
    axes.set(xlabel="estimated intensity", ylabel="density")
    axes.legend(frameon=False, fontsize=8, loc="upper center", ncols=2, columnspacing=1)
    return figure


def plot_duration_errors(metrics: pd.DataFrame) -> Figure | None:
    """Plot each AU's mean error in the duration of its phases and events (Jiang et al., Fig. 11).

    Args:
        metrics: A row per AU and a column per metric, as ``Scores.wide`` gives them.

    Returns:
        A group of bars per AU, or None if no duration could be measured.
    """
    errors = metrics[[f"{part}_duration_error_frames" for part in DURATIONS]]
    if errors.isna().all(axis=None):
        return None
    figure = Figure((10, 2.8), dpi=_DPI, layout="constrained")
    axes, places = figure.subplots(), np.arange(len(errors))
    colours = [COLOURS[Phase.ONSET], COLOURS[Phase.APEX], COLOURS[Phase.OFFSET], "#666666"]
    for rank, (part, column, colour) in enumerate(zip(DURATIONS, errors, colours, strict=True)):
        axes.bar(places + 0.2 * (rank - 1.5), errors[column], 0.2, color=colour, label=part)
    axes.set_xticks(places, errors.index, rotation=90 * (len(errors) > 16))
    axes.set_xlim(-0.6, max(len(errors), 6) - 0.4)  # The bars of a few AUs would be slabs.
    axes.set_ylabel("duration error, frames", size=9)
    axes.set_axisbelow(True)
    axes.grid(axis="y", color="#eeeeee")
    axes.tick_params(labelsize=9)
    axes.spines[["right", "top"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=len(DURATIONS), frameon=False, fontsize=9)
    return figure


def plot_selected(title: str, selected: SelectedFeatures) -> Figure:
    """Plot how many selected features lie in each block of the face (Jiang et al., Fig. 7).

    Args:
        title: The figure's heading.
        selected: The counts.

    Returns:
        A square figure.
    """
    figure = Figure((3, 3), dpi=_DPI)
    selected.draw(axes := figure.add_axes((0.06, 0.02, 0.88, 0.88)))
    axes.set_title(title, loc="left", size=10)
    return figure


def plot_against_labels(predictions: Mapping[str, ClipPrediction]) -> Figure:
    """Plot one clip's labelled phases above its predicted phases and scores.

    Args:
        predictions: The clip's labels and predictions, by AU.

    Returns:
        Two bands for each AU. Of a long clip, it shows the 40 s with the most active labels.
    """
    edges = frame_edges(next(iter(predictions.values())).time_s)
    labelled = np.append(
        0, sum(prediction.truth > 0 for prediction in predictions.values())
    ).cumsum()
    stops = (edges.searchsorted(edges[:-1] + LONGEST_TIMELINE_S, "right") - 1).clip(1)
    held = (labelled[stops] - labelled[:-1])[: stops.argmax() + 1]  # Up to the last full stretch.
    start = int(np.quantile(np.flatnonzero(held == held.max()), 0.5, method="lower"))
    shown, edges = slice(start, stops[start]), edges[start : stops[start] + 1]

    height = 0.55 * len(predictions) + 0.5
    figure = Figure((10, height), dpi=_DPI)
    axes = figure.add_axes((0.13, 0.45 / height, 0.85, 1 - 0.5 / height))
    ticks: dict[float, str] = {}
    for lane, (au, prediction) in enumerate(predictions.items()):
        draw_phases(axes, edges, prediction.truth[shown], 0.6 - lane, 0.22)
        draw_phases(axes, edges, prediction.estimate.phases[shown], -lane, 0.55)
        score = 0.55 * prediction.estimate.score[shown] - lane
        axes.plot((edges[:-1] + edges[1:]) / 2, score, INK, lw=0.8)
        ticks |= {0.71 - lane: f"{au} labels", 0.3 - lane: "predicted"}
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0.9 - len(predictions), 0.9))
    axes.set_xlabel("seconds", size=9, labelpad=1)
    axes.tick_params(labelsize=9)
    axes.tick_params(axis="y", length=0)
    axes.spines[["left", "right", "top"]].set_visible(False)
    return figure


def _roc(title: str, curves: Mapping[str, tuple[Bools, Floats, object]]) -> Figure | None:
    if not (defined := {name: c for name, c in curves.items() if c[0].any() and not c[0].all()}):
        return None
    figure, axes = _panel(title)
    axes.plot([0, 1], [0, 1], color="#cccccc", lw=0.8)
    for name, (truth, score, colour) in defined.items():
        label = f"{name} {auc(truth, score):.3f}"
        false, true, _ = roc_curve(truth, score)
        axes.plot(false, true, color=colour, label=label, clip_on=False)
    axes.set(xlim=(0, 1), xlabel="false positive rate", ylim=(0, 1), ylabel="true positive rate")
    axes.set_yticks([0, 0.5, 1])
    axes.legend(fontsize=8, loc="lower right", edgecolor="none", framealpha=0.9)
    return figure


def _panel(title: str) -> tuple[Figure, Axes]:
    figure = Figure((3, 3), dpi=_DPI)
    axes = figure.add_axes((0.19, 0.16, 0.75, 0.74), xticks=[0, 0.5, 1])
    axes.set_title(title, loc="left", size=10)
    axes.tick_params(labelsize=9)
    axes.spines[["right", "top"]].set_visible(False)
    return figure, axes


def _shade(rank: int, steps: int) -> tuple[float, ...]:
    return colormaps["viridis"](0.8 - 0.8 * rank / (steps - 1))
