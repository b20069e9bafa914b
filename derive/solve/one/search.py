"""The minimum of an objective in one variable."""

from msgspec.structs import replace

from derive.notation.tree import Call, Relation, walk
from derive.problem.model import Bounds, Problem
from derive.solve.formula import Undecided
from derive.solve.one.chart import Chart
from derive.solve.one.reading import Reading
from derive.solve.one.table import SignTable
from derive.solve.one.waves import Oscillation, one_period, period_of
from derive.solve.page import Page
from derive.solve.result import Answer, Solution


def by_sign_table(problem: Problem) -> Solution:
    (x,), page = problem.variables, Page(problem)
    bounds = problem.domain.get(x, Bounds())
    if bounds.low and bounds.high:
        return _tabulated(page, bounds)
    if period := period_of(problem):
        window = one_period(problem, period, bounds)
        assert window.low and window.high
        span = Relation((window.low.written, x, window.high.written), ("≤", "≤"))
        page.say("waves.period", period=page.brief(period).side, span=span)
        return _tabulated(page, window, period)
    try:
        return _tabulated(page, bounds)
    except Undecided:
        waves = (part for part in walk(problem.inlined) if isinstance(part, Call))
        if problem.columns or not any(part.function in ("sin", "cos", "tan") for part in waves):
            raise
    oscillation = Oscillation(problem, bounds)
    return oscillation.escape() or _tabulated(oscillation.page, oscillation.window(), whole_line=False)


def _tabulated(page: Page, bounds: Bounds, period: Answer | None = None, whole_line: bool = True) -> Solution:
    table = SignTable(page, Reading(Chart(page.problem, bounds), wraps=period is not None), period)
    if not whole_line:
        # The window's own ends are no feature of the objective.
        for place, end in ((0, bounds.low), (len(table.chart.cells), bounds.high)):
            given = page.problem.domain.get(table.x, Bounds())
            if end not in (given.low, given.high):
                table.reading.roles.pop(place, None)
    table.write_roots(whole_line)
    table.write_table()
    stray = any(not level.is_best for level in table.reading.levels)
    has_other_end = period is not None and bool(page.problem.domain)
    return replace(table.conclude(), complete=whole_line and not stray and not has_other_end)
