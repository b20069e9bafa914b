"""A plot as SVG, drawn once with matplotlib for every format.

Lines, ticks and text go straight to matplotlib's renderer. The layout is fixed, and an `Axes` would
spend four times as long working it out. Shape and dash tell series apart, so colour is never needed.
"""

import io
import math
import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
from contourpy import contour_generator
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, IdentityTransform
from numpy.typing import ArrayLike

from derive.report.plots import Array, Plot, Series

WIDTH, HEIGHT, LEGEND_ROW = 410, 205, 14
"""In points."""
LEFT, RIGHT, BOTTOM, TOP = 50, 12, 32, 8
SHAPE = (WIDTH - LEFT - RIGHT) / (HEIGHT - BOTTOM - TOP)
KEY_LINE, KEY_GAP = 18, 14
FARTHEST = 1e7
INK, GREY = "#1a1a1a", "#8c8c8c"
_COLOURS = ("#0b5cad", "#c2410c", "#15803d", "#7e22ce", "#a16207", "#be185d")
_MARKERS = ("o", "s", "^", "D", "v", "P", "<")
_DASHES = ("-", "--", ":", "-.")
_STYLES: dict[str, dict[str, Any]] = {
    "curve": {"color": INK, "linewidth": 1.2},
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
# The user's own matplotlibrc must not change the bytes.
_SETTINGS: dict[Any, Any] = {
    key: value
    for key, value in dict.items(matplotlib.rcParamsDefault)
    if key.startswith(
        ("lines.", "markers.", "path.", "svg.", "text.", "font.enable", "axes.autolimit", "_internal.")
    )
} | {"svg.hashsalt": "derive", "lines.markeredgewidth": 0.8, "path.simplify_threshold": 0.05}
_FONT_FILE = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
_FONT = FontProperties(fname=_FONT_FILE, size=8.5)
# matplotlib's settings and glyphs are shared by all threads.
_ONE_AT_A_TIME = Lock()
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
Marks = dict[int, dict[int, tuple[float, float]]]


def draw(plot: Plot, name: str) -> tuple[str, Marks]:
    """The SVG, and where each run's iterations lie in it."""
    with _ONE_AT_A_TIME, matplotlib.rc_context(_SETTINGS):
        sheet = _Sheet(plot)
        sheet.axes()
        if plot.contours:
            sheet.contours(*plot.contours)
        for series in plot.series:
            sheet.series(series)
        sheet.legend()
        svg = sheet.svg()
    marks: Marks = {}
    for series in (each for each in plot.series if each.iterations):
        across, up = sheet.placed(series.x, series.y)
        places = zip(across.round(1).tolist(), (sheet.height - up).round(1).tolist(), strict=True)
        marks[series.run] = dict(zip(series.iterations, places, strict=True))
    return _tidied(svg, name), marks


def can_draw(words: str) -> bool:
    """Whether the font has every character, and none runs from right to left or joins its neighbours."""
    font = get_font(_FONT_FILE)
    return all(font.get_char_index(ord(c)) and unicodedata.bidirectional(c) not in ("R", "AL") for c in words)


class _Sheet:
    """Places are in points, from the lower left."""

    def __init__(self, plot: Plot) -> None:
        self.plot, self.out = plot, io.StringIO()
        keyed = [series for series in plot.series if series.label]
        self.key_rows: list[list[Series]] = []
        for series in keyed if len(keyed) > 1 else ():
            if not self.key_rows or sum(map(_key_width, [*self.key_rows[-1], series])) > WIDTH:
                self.key_rows.append([])
            self.key_rows[-1].append(series)
        self.height = HEIGHT + LEGEND_ROW * len(self.key_rows)
        self.ticks = [_ticks(plot.x_range, 7, plot.logarithmic), _ticks(plot.y_range, 6, plot.logarithmic)]
        if plot.logarithmic:
            self.ticks[1] = _log_ticks(*plot.y_range)
        widest = max(map(len, self.ticks[1].values()), default=0)
        self.box = Bbox.from_extents(LEFT + 5 * max(widest - 4, 0), BOTTOM, WIDTH - RIGHT, HEIGHT - TOP)
        self.renderer = RendererSVG(WIDTH, self.height, self.out, metadata=_NO_METADATA)
        self.glyphs: dict[str, None] = {}
        self.labels: list[str] = []

    def placed(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        (left, right), (low, high) = self.plot.x_range, self.plot.y_range
        across, up = (
            (np.asarray(x, float) - left) / (right - left),
            (np.asarray(y, float) - low) / (high - low),
        )
        box = self.box
        return (box.x0 + box.width * across).round(2), (box.y0 + box.height * up).round(2)

    def series(self, series: Series) -> None:
        x, y = self.placed(series.x, series.y)
        # A far point is pulled in along its own direction, so that the step to it keeps its slope.
        excess = np.maximum(np.maximum(abs(x), abs(y)) / FARTHEST, 1)
        x, y, style = x / excess, y / excess, _style(series)
        if not len(series.breaks):
            self.line(x, y, clipped=True, **style)
            return
        across, up = (np.insert(values, series.breaks, np.nan) for values in (x, y))
        self.line(across, up, clipped=True, **style | {"marker": ""})
        edges = [0, *series.breaks, len(x)]
        alone = [start for start, end in pairwise(edges) if end == start + 1]
        dots = {"linestyle": "", "markersize": 1.6, "markeredgewidth": 0, "markevery": None}
        self.line(x[alone], y[alone], clipped=True, **style | dots)
        self.line(x, y, clipped=True, **style | {"linestyle": ""})

    def line(self, x: ArrayLike, y: ArrayLike, clipped: bool = False, **style: Any) -> None:
        line = Line2D(x, y, transform=IdentityTransform(), snap=False, **style)
        line.set_clip_box(self.box if clipped else None)
        line.draw(self.renderer)

    def text(self, words: str, x: float, y: float, anchor: float = 0.5, upright: bool = False) -> None:
        """`anchor` is the share of the text's length that comes before the place."""
        shift = anchor * _length(words) if anchor else 0
        x, y = (x, y - shift) if upright else (x - shift, y)
        glyphs, lettering = _lettering(words)
        self.glyphs |= dict.fromkeys(glyphs)
        turn = " rotate(-90)" * upright
        self.labels.append(f'<g transform="translate({x:.2f} {self.height - y:.2f}){turn}">{lettering}</g>')

    def svg(self) -> str:
        self.renderer.finalize()
        text = f"<defs>{''.join(self.glyphs)}</defs>{''.join(self.labels)}"
        return self.out.getvalue().replace("</svg>", f"{text}</svg>")

    def axes(self) -> None:
        box, (x_ticks, y_ticks) = self.box, self.ticks
        across, up = self.placed(list(x_ticks), list(y_ticks))
        if self.plot.logarithmic:
            self.line(
                np.tile([box.x0, box.x1, np.nan], len(up)), up.repeat(3), color="#dddddd", linewidth=0.5
            )
        x = [
            box.x0,
            box.x0,
            box.x1,
            np.nan,
            *across.repeat(3),
            *np.tile([box.x0, box.x0 - 3, np.nan], len(up)),
        ]
        y = [
            box.y1,
            box.y0,
            box.y0,
            np.nan,
            *np.tile([box.y0, box.y0 - 3, np.nan], len(across)),
            *up.repeat(3),
        ]
        self.line(x, y, color=INK, linewidth=0.7)
        for at, label in zip(across, x_ticks.values(), strict=True):
            self.text(label, at, box.y0 - 13)
        for at, label in zip(up, y_ticks.values(), strict=True):
            self.text(label, box.x0 - 6, at - 3, anchor=1)
        self.text(self.plot.x_label, (box.x0 + box.x1) / 2, 6)
        # A name of a letter or two reads better unturned.
        self.text(self.plot.y_label, 12, (box.y0 + box.y1) / 2, upright=len(self.plot.y_label) > 3)

    def contours(self, x: Array, y: Array, heights: Array) -> None:
        finite = heights[np.isfinite(heights)]
        # Levels at quantiles spread the lines over the picture, however steep its edges are.
        levels: Any = np.unique(np.quantile(finite, np.linspace(0.12, 0.98, 12) ** 2)) if finite.size else []
        tracer = contour_generator(x, y, np.ma.masked_invalid(heights), line_type="ChunkCombinedNan")
        traced: list[Any] = [tracer.lines(level)[0][0] for level in levels]
        if lines := [
            part for points in traced if points is not None for part in (points, [[np.nan, np.nan]])
        ]:
            self.line(*self.placed(*np.concatenate(lines).T), color=GREY, linewidth=0.6)

    def legend(self) -> None:
        for number, row in enumerate(self.key_rows):
            x, y = (
                max(WIDTH - sum(map(_key_width, row)) + KEY_GAP, 0) / 2,
                self.height - 8 - LEGEND_ROW * number,
            )
            for series in row:
                self.line(
                    [x, x + KEY_LINE / 2, x + KEY_LINE], [y] * 3, False, **_style(series) | {"markevery": [1]}
                )
                self.text(_key_label(series), x + KEY_LINE + 4, y - 3, anchor=0)
                x += _key_width(series)


@lru_cache(maxsize=1024)
def _lettering(words: str) -> tuple[list[str], str]:
    """The outlines of a label's glyphs, and the label at the origin. Most labels come up again."""
    out = io.StringIO()
    renderer = RendererSVG(1, 1, out, metadata=_NO_METADATA)
    renderer.draw_text(renderer.new_gc(), 0, 0, words, _FONT, 0)
    renderer.finalize()
    svg = re.sub(r"(?s)<!--.*?-->", "", out.getvalue())
    drawn = re.sub(r"(?s)<defs>.*?</defs>", "", svg)
    return re.findall(r"<path [^>]*>", svg), drawn[drawn.index("<g") : drawn.rindex("</svg>")]


@lru_cache(maxsize=1024)
def _length(words: str) -> float:
    return float(text_to_path.get_text_width_height_descent(words, _FONT, False)[0])


def _key_label(series: Series) -> str:
    return series.label if len(series.label) <= 70 else series.label[:69] + "…"


def _key_width(series: Series) -> float:
    return KEY_LINE + 4 + _length(_key_label(series)) + KEY_GAP


def _ticks(shown: tuple[float, float], most: int, whole: bool) -> dict[float, str]:
    places = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(*shown)
    step, size = float(places[1] - places[0]), max(map(abs, shown))
    digits = math.floor(math.log10(size)) - math.floor(math.log10(step) + 1e-9) + 1
    # Long labels need more room between them.
    if digits > 5 and most > 3:
        return _ticks(shown, 3, whole)
    inside = [float(round(at / step) * step) for at in places if shown[0] <= at <= shown[1]]
    return {at: _label(at, max(digits, 6)) for at in inside}


def _log_ticks(low: float, high: float) -> dict[float, str]:
    """Powers of ten, or over a short range the numbers between them too."""
    if high - low > 2.5:
        return {at: "10" + f"{at:.0f}".translate(_RAISED) for at in _ticks((low, high), 6, whole=True)}
    if high - low < 0.9:
        return {math.log10(at): label for at, label in _ticks((10**low, 10**high), 8, whole=False).items()}
    sizes = (lead * 10.0**power for power in range(math.floor(low), math.ceil(high)) for lead in (1, 2, 5))
    return {math.log10(size): _label(size, 6) for size in sizes if low <= math.log10(size) <= high}


def _label(number: float, digits: int) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{number:.{digits}g}").replace("-", "−")


def _style(series: Series) -> dict[str, Any]:
    if series.kind not in ("run", "fit"):
        return _STYLES[series.kind]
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
    } | marker


def _tidied(svg: str, name: str) -> str:
    """Ready to stand in a page beside other figures: no prologue, and ids of its own."""
    svg = re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", svg[svg.index("<svg") :])
    return " ".join(svg.split()).replace("> <", "><")
