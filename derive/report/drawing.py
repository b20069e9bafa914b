"""A plot as SVG, drawn once with matplotlib for every format.

Shape and dash tell series apart, so that colour is never needed.
"""

import io
import re
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from derive.report.plots import Array, Plot, Series

WIDTH, HEIGHT, LEGEND_ROW = 410, 205, 14
"""In points."""
LEFT, RIGHT, BOTTOM, TOP = 54, 10, 36, 8
INK, GREY = "#1a1a1a", "#8c8c8c"
_COLOURS = ("#0b5cad", "#c2410c", "#15803d", "#7e22ce", "#a16207", "#be185d")
_MARKERS = ("o", "s", "^", "D", "v", "P", "<")
_DASHES = ("-", "--", ":", "-.")
_STYLES: dict[str, dict[str, Any]] = {
    "curve": {"color": INK, "linewidth": 1.2, "zorder": 2},
    "data": {"linestyle": "", "marker": "o", "markersize": 4, "color": "#555555", "markeredgewidth": 0},
    "start": {"linestyle": "", "marker": "o", "markersize": 9, "color": INK, "markerfacecolor": "none"},
    "global": {"linestyle": "", "marker": "*", "markersize": 13, "color": INK, "markerfacecolor": "#facc15"},
    "local": {"linestyle": "", "marker": "v", "markersize": 8, "color": INK, "markerfacecolor": "white"},
    "opposite": {"linestyle": "", "marker": "^", "markersize": 8, "color": INK, "markerfacecolor": GREY},
    "saddle": {"linestyle": "", "marker": "X", "markersize": 8, "color": INK, "markerfacecolor": "white"},
    "unclassified": {
        "linestyle": "",
        "marker": "D",
        "markersize": 6,
        "color": INK,
        "markerfacecolor": "white",
    },
}
_SETTINGS: dict[Any, Any] = {
    "font.size": 8.5,
    "text.parse_math": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "derive",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.7,
    "lines.markeredgewidth": 0.8,
    "contour.negative_linestyle": "solid",
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
Marks = dict[int, dict[int, tuple[float, float]]]


def draw(plot: Plot, name: str) -> tuple[str, Marks]:
    """The SVG, and where each run's iterations lie in it."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", message="No contour levels")
        labels = [series.label for series in plot.series if series.label]
        labels = labels if len(labels) > 1 else []
        columns = max(1, min(len(labels), int((WIDTH - 20) / (4.8 * max(map(len, labels), default=0) + 38))))
        top = TOP + LEGEND_ROW * -(-len(labels) // columns)
        height = HEIGHT + top - TOP
        figure = Figure((WIDTH / 72, height / 72), dpi=72, frameon=False)
        axes = figure.add_axes(
            (LEFT / WIDTH, BOTTOM / height, 1 - (LEFT + RIGHT) / WIDTH, 1 - (BOTTOM + top) / height)
        )
        _frame(axes, plot)
        if plot.contours:
            _contours(axes, *plot.contours)
        for series in plot.series:
            axes.plot(series.x, series.y, label=series.label, scalex=False, scaley=False, **_style(series))
        if labels:
            lines = [line for line, series in zip(axes.lines, plot.series, strict=True) if series.label]
            figure.legend(lines, labels, loc="upper center", ncols=columns, frameon=False, borderaxespad=0)
        out = io.StringIO()
        FigureCanvasSVG(figure).print_svg(out, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    marks: Marks = {}
    for series in plot.series:
        if series.iterations:
            places = axes.transData.transform(np.column_stack([series.x, series.y]))
            marks[series.run] = {
                k: (round(x, 1), round(height - y, 1))
                for k, (x, y) in zip(series.iterations, places.tolist(), strict=True)
            }
    return _tidied(out.getvalue(), name), marks


def _frame(axes: Axes, plot: Plot) -> None:
    axes.set(xlim=plot.x_range, ylim=plot.y_range, facecolor="none")
    # Fixed places save the passes in which matplotlib would measure every tick label.
    axes.set_title("", y=1)
    axes.set_xlabel(plot.x_label)
    axes.set_ylabel(plot.y_label)
    axes.xaxis.set_label_coords(0.5, -0.125)
    axes.yaxis.set_label_coords(-0.115, 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=plot.logarithmic))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=plot.logarithmic))
    if plot.logarithmic:
        axes.yaxis.set_major_formatter(
            FuncFormatter(lambda power, _: "10" + f"{power:.0f}".translate(_RAISED))
        )
        axes.grid(axis="y", color="#dddddd", linewidth=0.5)
    else:
        axes.ticklabel_format(scilimits=(-3, 5))


def _contours(axes: Axes, x: Array, y: Array, heights: Array) -> None:
    finite = heights[np.isfinite(heights)]
    if finite.size:
        # Levels at quantiles spread the lines over the picture, however steep its edges are.
        levels = np.unique(np.quantile(finite, np.linspace(0.12, 0.98, 12) ** 2))
        axes.contour(x, y, heights, levels=levels, colors=GREY, linewidths=0.6, zorder=1)


def _style(series: Series) -> dict[str, Any]:
    if series.kind not in ("run", "fit"):
        return {"zorder": 4} | _STYLES[series.kind]
    colour = _COLOURS[series.run % len(_COLOURS)]
    if series.kind == "fit":
        return {"color": colour, "linewidth": 1.3, "linestyle": _DASHES[1 + series.run % 3]}
    marker = {
        "marker": _MARKERS[series.run % len(_MARKERS)],
        "markersize": 3.6,
        "markevery": len(series.x) // 70 + 1,
    }
    return {
        "color": colour,
        "linewidth": 1.0,
        "linestyle": _DASHES[series.run % len(_DASHES)],
        "zorder": 3,
    } | marker


def _tidied(svg: str, name: str) -> str:
    """Ready to stand in a page beside other figures: no prologue, no comments, and ids of its own."""
    svg = re.sub(r"(?s)<!--.*?-->", "", svg[svg.index("<svg") :])
    svg = re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", svg)
    return " ".join(svg.split()).replace("> <", "><")
