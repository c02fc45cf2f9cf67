"""The plots as SVG, told apart by line and marker as well as by colour."""

import io
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from callbox.project.plots import PLOTS, Plot
from callbox.results.analysis.ranking import best_first

# Okabe and Ito's colours, which hold with every common kind of colour blindness.
COLOURS = ["#000000", "#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"]
LINES = ["-", "--", "-.", ":"]
MARKERS = "os^Dv"
OTHER_BARS = "#A9B4C0"
STYLE = {
    "svg.hashsalt": "callbox",
    "svg.fonttype": "none",
    "legend.frameon": False,
    "legend.handlelength": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    svg: bytes


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def bars(standings: pd.DataFrame) -> Chart:
    """Each model's F1 with its interval, from `ranking.standings`."""
    axes, best = _axes("F1", ""), best_first(standings["f1"])[0]
    names, f1 = list(map(_wrapped, standings.index)), standings["f1"]
    axes.barh(names, f1, 0.6, color=[COLOURS[2] if name == best else OTHER_BARS for name in f1.index])
    low, high = standings["f1_low"], standings["f1_high"]
    if has_intervals := high.notna().all():
        axes.errorbar(f1, names, xerr=[f1 - low, high - f1], fmt="none", color="black", capsize=4)
    for k, (value, end) in enumerate(zip(f1, high.fillna(f1), strict=True)):
        axes.annotate(f"{value:.3f}", (end, k), (5, 0), textcoords="offset points", va="center")
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
    note = "Each line is a 95% interval over that site's recordings." if has_intervals else ""
    return Chart("F1 on the unseen site", note, _svg(axes))


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def precision_recall(standings: pd.DataFrame, thresholds: Mapping[str, float]) -> Chart:
    """Each model's curve, marked where its threshold puts it. `standings` are `ranking.standings`."""
    plot = PLOTS["precision_recall"]
    axes, table = _axes(plot.x_label, plot.y_label), _read(plot, list(standings.index))
    for k, (model, used) in enumerate(standings.iterrows()):
        rows = table[table["model"] == model]
        # The threshold's point is drawn as the last, after a gap in the line.
        x, y = (np.append(rows[key], [np.nan, used[key]]) for key in (plot.x, plot.y))
        label = f"{_wrapped(str(model))} at {thresholds[str(model)]:.2f}"
        _line(
            axes,
            k,
            x,
            y,
            label=label,
            markevery=[len(x) - 1],
            markersize=9,
            markeredgecolor="white",
            clip_on=False,
        )
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend()
    return Chart(
        plot.title, "Each curve runs through all thresholds. Its mark is the one in use.", _svg(axes)
    )


def curves(notes: Mapping[str, str], models: Sequence[str]) -> Iterator[Chart]:
    """The plots that have something to show.

    Args:
        notes: A note for each wanted key of `PLOTS`.
        models: The models to draw. A model's place here gives it the same look in every plot.
    """
    for key, note in notes.items():
        if len(table := _read(PLOTS[key], models)):
            yield Chart(PLOTS[key].title, note, _curve(PLOTS[key], table, models))


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def _curve(plot: Plot, table: pd.DataFrame, models: Sequence[str]) -> bytes:
    axes = _axes(plot.x_label, plot.y_label)
    for k, model in enumerate(models):
        if len(rows := table[table["model"] == model]):
            _line(
                axes,
                k,
                rows[plot.x],
                rows[plot.y],
                label=_wrapped(model),
                markevery=max(len(rows) // 6, 1),
                markersize=4,
            )
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=plot.x == "epoch"))
    axes.legend()
    return _svg(axes)


def _read(plot: Plot, models: Sequence[str]) -> pd.DataFrame:
    table = pd.read_csv(plot.file, converters={"model": str}).dropna(subset=plot.y)
    return table[table["model"].isin(models)]


def _wrapped(name: str) -> str:
    """A long name in several lines, or it would leave no room for the plot."""
    return textwrap.fill(name, 16)


def _axes(x_label: str, y_label: str) -> Axes:
    return Figure(figsize=(3.9, 3), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def _line(axes: Axes, k: int, x: ArrayLike, y: ArrayLike, **looks: Any) -> None:
    axes.plot(
        x, y, LINES[k % len(LINES)] + MARKERS[k % len(MARKERS)], color=COLOURS[k % len(COLOURS)], **looks
    )


def _svg(axes: Axes) -> bytes:
    svg, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()
