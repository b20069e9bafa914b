"""What is drawn is the run's own numbers."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from derive.report import figures
from derive.report.drawing import draw
from derive.report.phrases import as_plain
from derive.report.plots import Plot, Series, padded, padded_on_log_scale
from tests.report.runs import Case
from tests.support import LINE, document_of, text_of


@pytest.fixture
def drawn(monkeypatch):
    """Each figure of a problem by name, as its plot, its run's series and its caption."""

    def figures_of(toml):
        plots = {}
        monkeypatch.setattr(figures, "draw", lambda plot, name: draw(plots.setdefault(name, plot), name))
        found = {}
        for figure in document_of(toml, figures=True).figures:
            plot = plots[figure.name]
            run = next((each for each in plot.series if each.kind == "run"), None)
            found[figure.name] = plot, run, as_plain(figure.caption)
        return found

    return figures_of


@pytest.fixture
def saved(monkeypatch):
    """matplotlib's own figures, as they were when saved."""
    found, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        found.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    return found


def lines_in(svg):
    """The corners of each unbroken line in the first run's colour."""
    clipped = ElementTree.fromstring(svg).iterfind(".//{*}path[@clip-path]")
    paths = [path.get("d") for path in clipped if "stroke: #0b5cad" in path.get("style")]
    strokes = (stroke for path in paths for stroke in path.split("M")[1:])
    corners = (np.array(re.findall(r"-?[\d.]+", stroke), float).reshape(-1, 2) for stroke in strokes)
    return [each for each in corners if len(each) > 1]


@pytest.mark.parametrize(
    "case",
    [
        Case("x*cos(0.15*pi*x)", (10,), "newton", 1, 3),
        Case("x**2 + 100*y**2", (9, 1), rate=0.00999, steps=900),
        Case("(1 - x)**2 + 10*(y - x**2)**2", (-1.2, 1), "momentum", 0.0002, 2500),
        Case("x**4 - 2*x**2", (0.2,), "adam", 0.3, 40, maximize=True),
    ],
)
def test_a_path_is_drawn_whole(drawn, case):
    plot, run, caption = next(iter(drawn(case.toml).values()))
    points, ks = case.points(case.steps), list(run.iterations)
    if len(case.start) == 1:
        heights = [case.compiled(0)(point) * (-1 if case.maximize else 1) for point in points]
        points = np.column_stack([points, heights])
    assert ks[:1001] == list(range(min(case.steps, 1000) + 1)) and ks[-1] == case.steps
    np.testing.assert_allclose(np.column_stack([run.x, run.y]), points[ks], rtol=1e-7, atol=1e-12)
    for values, (low, high) in zip(points.T, (plot.x_range, plot.y_range), strict=True):
        assert low < values.min() and values.max() < high
    assert ("only a sample" in caption) == (case.steps > 1000)


def test_a_path_that_leaves_the_picture_is_drawn_until_it_does(drawn):
    case = Case("x**2 + 10*y**2", (3, 0.01), rate=0.11, steps=200)
    plot, run, caption = drawn(case.toml)["contours"]
    points = case.points(200)
    gone = int(np.argmax((points[:, 1] < plot.y_range[0]) | (points[:, 1] > plot.y_range[1])))
    assert f"leaves the picture in iteration {gone}." in caption
    np.testing.assert_allclose(run.y[: gone + 1], points[: gone + 1, 1])


@pytest.mark.parametrize("order", [1, -1], ids=["leaving", "returning"])
def test_a_step_to_a_far_point_keeps_its_slope(order):
    step = Series("run", np.array([0.0, 4e90])[::order], np.array([0.0, 1e90])[::order], iterations=(0, 1))
    short = Series("run", np.array([0.0, 0.8])[::order], np.array([0.0, 0.2])[::order], iterations=(0, 1))
    lines = [lines_in(draw(Plot("x", "y", (-1, 1), (-1, 1), [each]), "a")[0])[0] for each in (step, short)]
    far, near = (np.arctan2(*(line[-1] - line[0])) for line in lines)
    assert far == pytest.approx(near, abs=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize(
    "heights",
    [
        (1e-300, 1, 1e300),
        (5e-324, 1, 1.7e308),
        (1e-300, 2e-300, 3e-300),
        (1e300, 2e301, 3e301),
        (1e6, 1e6 + 0.01, 1e6 + 0.03),
        (0.002, 0.03, 0.1),
        (7, 7, 7),
    ],
)
def test_an_axis_of_any_size_has_true_ticks(saved, heights, logarithmic):
    x, y = np.arange(3.0), np.array(heights, float)
    with np.errstate(over="ignore"):
        low, high = padded_on_log_scale(y) if logarithmic else padded(y, 0.1)
    run = Series("run", x, y, iterations=(0, 1, 2))
    _, places = draw(Plot("k", "y", (-1, 3), (low, high), [run], logarithmic=logarithmic), "a")
    (axes,) = saved[0].axes
    assert axes.get_ylim() == (low, high) and np.isfinite([*places[0].values()]).all()
    with np.errstate(all="ignore"):
        ticks = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    shown = {at: label for at, label in ticks.items() if low <= at <= high}
    assert 2 <= len(shown) <= 9
    for at, label in shown.items():
        typed = re.sub("^10(?=[⁻⁰¹²³⁴-⁹])", "1e", label).translate(
            str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")
        )
        assert float(typed) == pytest.approx(at, rel=1e-13, abs=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("height", [0, 1e-300, 1.7e308, np.inf, np.nan])
def test_contours_of_any_height_are_drawn_without_a_warning(height):
    x = np.linspace(-1, 1, 10)
    svg, _ = draw(Plot("x", "y", (-1, 1), (-1, 1), contours=(x, x, height * np.outer(x, x))), "a")
    lines = [path for path in ElementTree.fromstring(svg).iterfind(".//{*}path[@clip-path]") if path.get("d")]
    assert bool(lines) == (0 < height < np.inf)


def test_labels_stay_text_and_the_legend_holds_them_all(saved):
    labels = [r"$\nonsense{$", "_first", "--> <b>&", "$5 or $10", "W" * 200]
    series = [Series("run", np.zeros(1), np.zeros(1), label, run) for run, label in enumerate(labels)]
    draw(Plot(labels[0], labels[0], (-1, 1), (-1, 1), series), "a")
    (figure,) = saved
    *whole, cut = (text.get_text() for text in figure.legends[0].get_texts())
    assert whole == labels[:-1] and cut.endswith("W…")
    legend = figure.legends[0].get_window_extent(RendererSVG(1, 1, io.StringIO()))
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1 and legend.y0 >= figure.axes[0].bbox.y1


@pytest.mark.parametrize("x_range", [(9e299, 1.1e300), (1e6, 1e6 + 0.0201), (-2e-7, -0.99e-7)])
def test_no_tick_label_is_cut_short(saved, x_range):
    draw(Plot("x", "y", x_range, x_range), "a")
    (figure,) = saved
    for label in figure.axes[0].get_xticklabels() + figure.axes[0].get_yticklabels():
        box = label.get_window_extent(RendererSVG(1, 1, io.StringIO()))
        assert 0 <= box.x0 < box.x1 <= figure.bbox.x1


def test_figures_on_one_page_share_no_id_and_no_style():
    seen = set()
    for figure in document_of(LINE, figures=True).figures:
        root = ElementTree.fromstring(figure.svg)
        ids = [element.get("id") for element in root.iterfind(".//*[@id]")]
        assert len(ids) == len(set(ids) - seen) and root.find(".//{*}style") is None
        assert set() < set(re.findall(r'(?:href="|url\()#([^")]+)', figure.svg)) <= set(ids)
        seen |= set(ids)


def test_only_neighbours_are_joined():
    ks = (0, 1, 2, 5, 8, 9)
    series = Series("run", np.array(ks, float), np.array([0.0, 3, 1, 2, 0, 3]), iterations=ks)
    svg, _ = draw(Plot("k", "y", (-1, 10), (-1, 4), [series]), "a")
    assert [len(line) for line in lines_in(svg)] == [3, 2]


@pytest.mark.parametrize("batch", [4, 1])
def test_the_change_is_that_of_one_iteration_however_long_the_run(drawn, batch):
    x, y = np.array([-2, -1, 1, 3.0]), np.array([-1, -1, 1, 1])
    toml = 'objective = "mean(log(1 + exp(-y_i*w x_i)))"\nstart = { w = 0 }\n'
    toml += f"data = {{ x = {x.tolist()}, y = {y.tolist()} }}\ndescent = {{ steps = 5000, batch = {batch} }}"
    w = [0.0]
    for k in range(5000):
        margins = (x * y)[k * batch % 4 :][:batch]
        w.append(w[-1] + 0.1 * np.mean(margins / (1 + np.exp(margins * w[-1]))))
    changes = abs(np.diff(np.log1p(np.exp(-np.outer(w, x * y))).mean(axis=1)))
    _, run, caption = drawn(toml)["error"]
    ks = np.array(run.iterations)
    np.testing.assert_allclose(run.y, changes[ks - 1], rtol=1e-4)
    assert np.count_nonzero((ks > 2000) & (ks < 4000)) > 50 and "only a sample" in caption


def test_the_distance_is_the_runs_own(drawn):
    case = Case("x**2 + 100*y**2", (9, 1), "momentum", 0.00005, 3000)
    _, run, _ = drawn(case.toml)["error"]
    distances = np.linalg.norm(case.points(3000), axis=1)
    np.testing.assert_allclose(run.y, distances[list(run.iterations)], rtol=1e-7)


def test_a_table_calls_a_run_settled_only_once_it_is():
    case = Case("(x - 2)**2", (0,), rate=0.004, steps=9000)
    first = re.search(r"Iterations ([\d,]+) to 9,000 are left out: the point moves", text_of(case.toml))[1]
    steps = abs(np.diff(case.points(9000)[:, 0]))
    assert steps[int(first.replace(",", "")) - 1 :].max() < 1e-11


@pytest.mark.parametrize(
    ("case", "poles"),
    [
        (Case("tan(x)**2", (1.4,), steps=30), np.pi * (np.arange(-99, 99) + 0.5)),
        (Case("x**2 + 0.00001/(x - 1)**2", (3,), steps=3), [1]),
        (Case("x**2 + 0.001/(x - 1)", (3,), steps=3), [1]),
        (Case("x**2 - log(abs(x - 1))/100", (3,), steps=30), [1]),
    ],
)
def test_a_curve_leaves_the_frame_at_each_pole_and_is_true_between_them(drawn, case, poles):
    plot, _, _ = drawn(case.toml)["curve"]
    x, y, (low, high) = plot.series[0].x, plot.series[0].y, plot.y_range
    in_view = [pole for pole in poles if x[0] < pole < x[-1]]
    assert in_view
    for pole in in_view:
        left, right = (np.flatnonzero(side & np.isfinite(y)) for side in (x < pole, x > pole))
        assert np.isnan(y[left[-1] : right[0]]).any()
        assert not any(low <= each <= high for each in y[[left[-1], right[0]]])
    middles, drawn_at = (x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2
    is_tested = (low < drawn_at) & (drawn_at < high) & (np.diff(x) > 1e-4 * np.ptp(x))
    assert drawn_at[is_tested] == pytest.approx(
        case.compiled(0)([middles[is_tested]]), abs=0.02 * (high - low)
    )


def test_a_hole_is_not_drawn_as_a_pole(drawn):
    plot, _, _ = drawn(Case("(cos(x) - 1)/x**2", (2,), rate=3, steps=9).toml)["curve"]
    near = plot.series[0].y[abs(plot.series[0].x) < 0.2]
    assert [np.nanmin(near), np.nanmax(near)] == pytest.approx([-0.5, -0.5], abs=0.01)


@pytest.mark.parametrize("formula", ["x**2 + tan(3000*x)**2", "x**2 + sin(30000*x)"])
def test_a_curve_that_is_too_fine_to_sample_is_left_out(drawn, formula):
    plot, _, caption = drawn(Case(formula, (3,), rate=1e-9, steps=1).toml)["curve"]
    x, y = plot.series[0].x, plot.series[0].y
    assert np.diff(x)[np.isfinite(np.diff(y))].sum() < 0.1 * np.ptp(x)
    assert "too fast" in caption
