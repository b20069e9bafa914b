"""What is drawn is the run's own numbers."""

import re

import numpy as np
import pytest

from derive.report import figures
from derive.report.drawing import draw
from derive.report.phrases import as_plain
from derive.report.plots import Plot, Series
from tests.report.runs import Case
from tests.support import document_of, text_of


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


def lines_in(svg):
    """The corners of each unbroken line in the first run's colour."""
    paths = re.findall(r'<path d="([^"]*)" clip-path[^>]*stroke: #0b5cad', svg)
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


def test_a_step_to_a_far_point_keeps_its_slope():
    step = Series("run", np.array([0.0, 4e90]), np.array([0.0, 1e90]), iterations=(0, 1))
    short = Series("run", np.array([0.0, 0.8]), np.array([0.0, 0.2]), iterations=(0, 1))
    lines = [lines_in(draw(Plot("x", "y", (-1, 1), (-1, 1), [each]), "a")[0])[0] for each in (step, short)]
    far, near = (np.arctan2(*(line[-1] - line[0])) for line in lines)
    assert far == pytest.approx(near, abs=1e-3)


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
    np.testing.assert_allclose(10**run.y, changes[ks - 1], rtol=1e-4)
    assert np.count_nonzero((ks > 2000) & (ks < 4000)) > 50 and "only a sample" in caption


def test_the_distance_is_the_runs_own(drawn):
    case = Case("x**2 + 100*y**2", (9, 1), "momentum", 0.00005, 3000)
    _, run, _ = drawn(case.toml)["error"]
    distances = np.linalg.norm(case.points(3000), axis=1)
    np.testing.assert_allclose(10**run.y, distances[list(run.iterations)], rtol=1e-7)


def test_a_table_calls_a_run_settled_only_once_it_is():
    case = Case("(x - 2)**2", (0,), rate=0.004, steps=9000)
    first = re.search(r"Iterations ([\d,]+) to 9,000 are left out: the point moves", text_of(case.toml))[1]
    steps = abs(np.diff(case.points(9000)[:, 0]))
    assert steps[int(first.replace(",", "")) - 1 :].max() < 1e-11
