"""Each objective in objectives.txt gets the expected verdict, and SciPy finds nothing better."""

from pathlib import Path

import pytest

from derive.solve.search import find_minimum
from derive.solve.techniques import TECHNIQUES

LINES = (Path(__file__).parent / "objectives.txt").read_text("utf-8").splitlines()
CASES = [[part.strip() for part in line.rsplit("|", 2)] for line in LINES if line and line[0] != "#"]


@pytest.mark.parametrize(("objective", "expected", "technique"), CASES, ids=[case[0][:60] for case in CASES])
def test_verdict(objective, expected, technique, load, text, lowest_found):
    problem = load(objective)
    solution = find_minimum(problem)
    page = text(problem, solution)
    assert solution.technique == technique
    sense = "maximum" if problem.maximize else "minimum"
    if expected == "none":
        assert (solution.kind, solution.best) == ("none", ())
        assert f"no {sense}" in page
        return
    value, count = expected.split()
    assert solution.kind == "global"
    assert f"global {sense}" in page
    assert ("many" if solution.infinite else str(len(solution.best))) == count
    for point in solution.best:
        assert float(point.value.value.amount) == pytest.approx(float(value), abs=2e-6)
    assert lowest_found(problem) >= (-1 if problem.maximize else 1) * float(value) - 2e-6


def test_every_technique_decides_some_objective():
    assert {technique for *_, technique in CASES} == {technique.name for technique in TECHNIQUES}
