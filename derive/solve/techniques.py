"""Beyond quadratics: each technique in turn, chosen by the formula's structure, until one gives a proof."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from derive.errors import InputError
from derive.notation.tree import Call, Node, rewrite, walk
from derive.problem.model import Problem
from derive.solve.formula import BEYOND, Undecided, has_jumps
from derive.solve.numeric.newton import location
from derive.solve.numeric.scouting import is_refuted, local_minima
from derive.solve.page import remark
from derive.solve.result import Solution
from derive.solve.search import quick_minimum
from derive.solve.several import convex, kinks, logarithms, orthants, reduce, symmetry
from derive.solve.several.study import Study
from derive.steps.verifier import FalseStep
from derive.steps.working import Grid

Technique = Callable[[Study], Solution]
MOST_SMALLER_PROBLEMS, DEEPEST = 150, 6
MOST_ROWS_TABULATED, LONGEST_TABULATED = 8, 150


def _techniques(study: Study) -> Iterator[Technique]:
    """The proofs that make the best page come first. For data, so do those that need no SymPy."""
    problem, size = study.problem, len(study.variables)
    if has_jumps(study.formula):
        return
    if problem.columns:
        yield logarithms.by_splitting_logarithms
    for_data = (kinks.by_subgradient, convex.by_convexity, orthants.by_orthants, convex.by_separation)
    if problem.columns and (size > 1 or problem.rows > MOST_ROWS_TABULATED or study.is_smooth):
        yield from for_data
        if problem.rows >= size:
            yield symmetry.by_level_direction

    from derive.solve.one.search import by_sign_table
    from derive.solve.several import boxes, compose, decay, escape, fit, lowest, parts, rational, squares

    if study.is_deep:
        yield from (convex.by_convexity, parts.by_separate_variables, fit.by_exact_fit)
        yield from (escape.by_steady_slope, boxes.by_boxes)
        return
    if size == 1:
        if study.land.cost > LONGEST_TABULATED and study.is_smooth and not problem.columns:
            yield boxes.by_boxes
        if problem.columns and study.is_smooth:
            yield partial(reduce.by_writing_out, row_by_row=False)
        yield lambda study: by_sign_table(study.problem)
        yield from (*for_data, compose.by_composition, reduce.by_writing_out)
    elif problem.columns:
        yield from (fit.by_exact_fit, symmetry.by_level_direction, reduce.by_writing_out)
        yield from (parts.by_separate_variables, escape.by_falling_curve)
    else:
        if size > 2 or not study.is_smooth or study.stationary is None:
            yield from (squares.by_squares, parts.by_separate_variables)
        yield from (kinks.by_subgradient, squares.by_squares, escape.by_falling_curve, lowest.by_growth)
        yield from (convex.by_convexity, lowest.by_exhaustion, parts.by_separate_variables)
        yield from (orthants.by_orthants, escape.by_unreached_bound, decay.by_decay, compose.by_composition)
        yield from (fit.by_exact_fit, symmetry.by_level_direction, reduce.by_inner_parabola)
        yield from (convex.by_separation, rational.by_factoring, rational.by_sweep, symmetry.by_scale)
    yield from (escape.by_steady_slope, boxes.by_boxes, reduce.by_wider_domain)
    yield logarithms.by_splitting_logarithms
    if size > 1:
        yield from (parts.by_each_term, reduce.by_implied_domain)


class _Search:
    """A fixed allowance of smaller problems keeps the effort bounded, whatever the machine's speed."""

    def __init__(self) -> None:
        self.allowance, self.depth = MOST_SMALLER_PROBLEMS, 0
        self.unproved: set[object] = set()

    def smaller(self, problem: Problem) -> Solution:
        self.allowance -= 1
        if self.allowance < 0 or self.depth >= DEEPEST:
            raise Undecided
        self.depth += 1
        try:
            return quick_minimum(problem) or self.proved(Study(problem, self.smaller))
        except InputError:
            # The fault is in a formula of our own making, and so not the author's to mend.
            raise Undecided from None
        finally:
            self.depth -= 1

    def proved(self, study: Study) -> Solution:
        """A problem is not tried again while it is being tried, or once it has failed."""
        key, tried = (study.formula, study.land.sign, *study.land.region.items()), set()
        if key in self.unproved:
            raise Undecided
        self.unproved.add(key)
        for technique in _techniques(study):
            if technique not in tried:
                tried.add(technique)
                with contextlib.suppress(*BEYOND):
                    if not is_refuted(study.land, solution := technique(study)):
                        self.unproved.remove(key)
                        return solution
                    # A user is better served by the next technique, but no test may pass like this.
                    if os.environ.get("DERIVE_STRICT"):
                        raise FalseStep(f"a sample point refutes the proof of {technique}")
        raise Undecided


def decide(problem: Problem) -> Solution:
    solution = _decided(problem)
    writes_log = any(isinstance(part, Call) and part.function == "log" for part in walk(problem.inlined))
    return solution if writes_log else cast(Solution, _with_ln(solution))


def _with_ln(item: Any) -> Any:
    """SymPy calls the natural logarithm log, which only an author who does so should see."""
    if isinstance(item, Node):
        return rewrite(
            item,
            lambda part: Call("ln", part.args) if isinstance(part, Call) and part.function == "log" else part,
        )
    if isinstance(item, Struct):
        return type(item)(*map(_with_ln, astuple(item)))
    if isinstance(item, dict):
        return {key: _with_ln(value) for key, value in item.items()}
    return tuple(map(_with_ln, item)) if type(item) is tuple else item


def _decided(problem: Problem) -> Solution:
    search = _Search()
    study = Study(problem, search.smaller)
    try:
        solution = search.proved(study)
    except BEYOND:
        return _undecided(study)
    if not problem.domain and not solution.infinite and not solution.complete and study.has_listed:
        return replace(solution, complete=len(solution.points) == len(study.stationary or ()))
    if solution.kind == "none" and not (solution.points or solution.complete) and study.stationary is None:
        nearest_first = sorted(
            local_minima(study.land), key=lambda each: round(math.hypot(*location(each)), 9)
        )
        return replace(solution, points=tuple(nearest_first))
    return solution


def _undecided(study: Study) -> Solution:
    page, verdict = study.page(settled=False), remark("verdict.no-proof")
    points = study.stationary
    if points is None:
        points = local_minima(study.land)
        page.say("undecided.unsolved")
        if points:
            page.say("undecided.local")
            rows = tuple((*map(page.cell, point.coordinates), page.cell(point.value)) for point in points)
            page.add(Grid(remark("table.local"), (*study.variables, page.label), rows, repeated=0))
    page.say("undecided.verdict")
    return page.solution("undecided", points, verdict=verdict)
