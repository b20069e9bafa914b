"""The search for a minimum: which techniques suit the formula, and in what order."""

from derive.problem.model import Problem
from derive.solve.forms import read_quadratic
from derive.solve.page import remark
from derive.solve.quadratic import solve_quadratic
from derive.solve.result import Solution


def quick_minimum(problem: Problem) -> Solution | None:
    """The solution, if it takes only exact linear algebra."""
    quadratic = read_quadratic(problem)
    return solve_quadratic(problem, quadratic) if quadratic else None


def find_minimum(problem: Problem) -> Solution:
    if solution := quick_minimum(problem):
        return solution
    from derive.solve.techniques import decide

    return decide(problem)


def undecided(key: str, **values: str) -> Solution:
    verdict = remark(key, **values)
    return Solution("undecided", verdict=verdict, working=(verdict,))
