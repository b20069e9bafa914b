import numpy as np
import pytest
from scipy.optimize import minimize

from derive.problem.load import problem_from
from derive.problem.source import Source, read_toml
from derive.report.phrases import as_plain, phrase
from derive.solve.numeric.objective import SearchObjective
from derive.steps.working import Chain, Deduction, Gap, Given, Grid, Heading, Stack


def _load(line):
    objective, *keys = line.split(";")
    source = Source("problem.toml", "\n".join([f"objective = '{objective.strip()}'", *keys]))
    return problem_from(read_toml(source), source)


def _lines(item):
    match item:
        case Heading(title):
            return [(title,)]
        case Stack(chains):
            return [(chain,) for chain in chains]
        case Given(lines) | Deduction(lines):
            return [(line.statement, line.reason or "") for line in lines]
        case Grid(caption, header, rows, footer):
            return [(caption,), header, *((r.notice,) if isinstance(r, Gap) else r for r in rows), footer]
        case Chain():
            return [(item, *(link.reason or "" for link in item.links))]
    return [(item,)]


def _text(problem, solution):
    items = [*solution.working, *filter(None, (solution.family, solution.verdict))]
    rows = (row for item in items for row in _lines(item))
    return "\n".join(" | ".join(as_plain(phrase(cell, problem.maximize)) for cell in row) for row in rows)


def _lowest_found(problem):
    """The least value that dense sampling and SciPy find, negated under `maximize`."""
    land, draw = SearchObjective(problem), np.random.default_rng(1)
    points = draw.normal(size=(6000, len(problem.variables))) * draw.choice([0.3, 1, 3, 10, 100], (6000, 1))
    points = np.clip(points, land.low + 1e-9, land.high - 1e-9)
    values = land.values(points)
    with np.errstate(all="ignore"):
        polished = [
            minimize(lambda x: land.values(x[None])[0], start, method="Nelder-Mead", tol=1e-8).fun
            for start in points[values.argsort()[:2]]
        ]
    return min(values.min(), *polished)


@pytest.fixture
def load():
    """A problem from `objective; key = value; ...`."""
    return _load


@pytest.fixture
def text():
    """A solution's working in plain text, which also shows that every sentence exists."""
    return _text


@pytest.fixture
def lowest_found():
    return _lowest_found
