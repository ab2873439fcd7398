"""The pictures of a sweep: each AU's score against the window."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

_COLUMNS = 4


def plot_sweep(table: pd.DataFrame, keys: Sequence[str], title: str) -> Figure:
    """The mean ``value`` in a panel per AU, with a line per combination of the other ``keys``.

    If no window is swept, the first key takes its place.
    """
    across = min(keys, key=lambda key: not key.endswith("window"), default="")
    others = [key for key in keys if key != across]
    table = table.groupby([*keys, "au"], sort=False, as_index=False)[["value"]].mean()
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
        axes.set_title(au, loc="left", weight="bold", size=11)
        axes.set_xticks(table["x"].unique())
        axes.tick_params(axis="x", labelrotation=0 if numeric else 30)
        axes.margins(x=0.1)
        axes.grid(axis="y", color="#eeeeee")
        axes.spines[["right", "top"]].set_visible(False)
        axes.set_xlabel(f"{across}, frames" if across.endswith("window") else across)
    for axes in panels[len(aus) :]:
        axes.remove()
    figure.supylabel(title, size=10)
    if others:
        handles, labels = panels[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=2, frameon=False)
    return figure
