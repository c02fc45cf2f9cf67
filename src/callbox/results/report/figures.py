"""The plots as SVG, told apart by line and marker as well as by colour."""

import io
from collections.abc import Sequence

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from callbox.project.plots import Plot

# Okabe and Ito's colours, which hold with every common kind of colour blindness.
COLOURS = ["#000000", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"]
LINES = ["-", "--", "-.", ":"]
MARKERS = "os^Dv"
STYLE = {
    "svg.hashsalt": "callbox",
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw(plot: Plot, models: Sequence[str]) -> bytes | None:
    """None if there is nothing to show. A model has the same look in every plot."""
    table = pd.read_csv(plot.file, converters={"model": str}).dropna(subset=plot.y)
    if table.empty:
        return None
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(4.4, 3.3))
        axes = figure.add_axes((0.15, 0.15, 0.82, 0.81), xlabel=plot.x_label, ylabel=plot.y_label)
        if plot.x == "model":
            axes.bar_label(axes.bar(table["model"], table[plot.y], color=COLOURS[2]), fmt="%.3f")
            axes.margins(y=0.1)
        else:
            for k, model in enumerate(models):
                if len(rows := table[table["model"] == model]):
                    axes.plot(
                        rows[plot.x],
                        rows[plot.y],
                        LINES[k % len(LINES)] + MARKERS[k % len(MARKERS)],
                        color=COLOURS[k % len(COLOURS)],
                        label=model,
                        markevery=max(len(rows) // 6, 1),
                        markersize=4,
                    )
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=plot.x == "epoch"))
            axes.legend(frameon=False)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()
