"""The figures of a sweep: scores against the settings that were varied."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from aupt.metrics.counts import STATES

_COLUMNS = 4


def plot_sweep(
    table: pd.DataFrame, keys: Sequence[str], title: str, counts: pd.DataFrame | None = None
) -> Figure:
    """Plot a score against the window, or else the first swept setting, in a panel per AU.

    Args:
        table: A column per swept setting, then ``au`` and ``value``. The values of rows that
            share their settings and AU are averaged.
        keys: The swept settings. Each combination of those not on the x axis gets its own line.
        title: The name of the score, for the y axis.
        counts: Numbers of training frames to write above the points, laid out like ``table``.

    Returns:
        The figure, with the panel of the mean over the AUs last.
    """
    across = min(keys, key=lambda key: not key.endswith("window"), default="")
    others = [key for key in keys if key != across]
    table = table.groupby([*keys, "au"], sort=False, as_index=False)[["value"]].mean()
    if counts is not None:
        table = table.merge(counts[[*keys, "au", "value"]], on=[*keys, "au"], suffixes=("", "_n"))
    names = [" ".join(f"{key}={row[key]}" for key in others) for _, row in table.iterrows()]
    table = table.assign(x=table.get(across, ""), line=names)
    if numeric := table["x"].str.isdecimal().all():
        table = table.astype({"x": int})
    aus, lines = sorted(table["au"].unique(), key="mean".__eq__), table["line"].unique()
    columns, rows = min(len(aus), _COLUMNS), -(-len(aus) // _COLUMNS)
    legend_rows = -(-len(lines) // 2) * bool(others)
    figure = Figure(
        (3 * columns + 0.5, 2.5 * rows + 0.5 + 0.25 * legend_rows), layout="constrained"
    )
    figure.set_dpi(120)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for au, axes in zip(aus, panels, strict=False):
        for number, (line, marker) in enumerate(zip(lines, cycle("osD^vPX"))):
            own = table[(table["au"] == au) & (table["line"] == line)]
            own = own.sort_values("x") if numeric else own
            style = f"C{number % 10}{marker}" + "-" * bool(numeric)
            axes.plot(own["x"], own["value"], style, ms=5, label=line)
            for x, y, count in zip(own["x"], own["value"], own.get("value_n", ()), strict=False):
                axes.annotate(
                    f"{count:,.0f}", (x, y), (0, 5), textcoords="offset points", ha="center", size=8
                )
        axes.set_title(au, loc="left", weight="bold", size=11)
        axes.set_xticks(table["x"].unique())
        axes.tick_params(axis="x", labelrotation=0 if numeric else 30)
        axes.margins(x=0.15, y=0.15)
        axes.grid(axis="y", color="#eeeeee")
        axes.spines[["right", "top"]].set_visible(False)
        axes.set_xlabel(f"{across}, frames" if across.endswith("window") else across)
    for axes in panels[len(aus) :]:
        axes.remove()
    figure.supylabel(title, size=10)
    if counts is not None:
        figure.supxlabel("Above each point: the number of training frames", size=9)
    if others:
        handles, labels = panels[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=2, frameon=False)
    return figure


def plot_phase_f1(table: pd.DataFrame, keys: Sequence[str]) -> Figure:
    """Plot each phase's F1, averaged over the AUs, with a bar per job (Jiang et al., Fig. 12).

    Args:
        table: ``job``, a column per swept setting, then ``au``, ``metric`` and ``value``.
        keys: The swept settings, which name the bars.

    Returns:
        A figure with one group of bars for each of neutral, onset, apex and offset.
    """
    jobs = table[table["au"] == "mean"].groupby("job")
    figure = Figure((8, max(3.5, 0.6 + 0.23 * len(jobs))), dpi=120, layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(jobs)
    for place, (number, job) in enumerate(jobs):
        f1 = job.set_index("metric")["value"][[f"f1_{state}" for state in STATES]]
        label = " ".join(f"{key}={job[key].iloc[0]}" for key in keys) or f"job {number}"
        colour = f"C{place}" if len(jobs) <= 10 else colormaps["turbo"](place / len(jobs))
        x = np.arange(len(STATES)) - 0.4 + (place + 0.5) * width
        axes.bar(x, f1, width, color=colour, label=label)
    axes.set_xticks(range(len(STATES)), STATES)
    axes.set(ylim=(0, 1), ylabel="F1, mean over the AUs", axisbelow=True)
    axes.grid(axis="y", color="#eeeeee")
    axes.spines[["right", "top"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure
