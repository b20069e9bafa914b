"""Convex objectives: a stationary point is the minimum, and separable data leave none."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from msgspec.structs import replace

from derive.calculus.rules import differentiate
from derive.notation.algebra import add, multiply, negate, tidy
from derive.notation.evaluate import evaluate
from derive.notation.functions import has_kinks
from derive.notation.measure import width
from derive.notation.names import starred
from derive.notation.numbers import fraction
from derive.notation.parser import pattern
from derive.notation.tree import (
    ONE,
    ZERO,
    Call,
    Derivative,
    Div,
    Name,
    Neg,
    Node,
    Pow,
    Sum,
    point,
    ungrouped,
    walk,
)
from derive.solve import linear
from derive.solve.formula import Undecided, stable, summands, varies, weighted
from derive.solve.numeric.floats import Array
from derive.solve.numeric.newton import AFFORDABLE, certified, location, settle
from derive.solve.page import Page, remark
from derive.solve.result import Point, Solution
from derive.solve.several.curvature import Curvature, is_affine, terms
from derive.solve.several.study import Study
from derive.steps.arithmetic import shown
from derive.steps.verifier import StepVerifier
from derive.steps.working import Link, Stack

MOST_REASONS = 5
WIDEST_TERM, WIDEST_REWRITTEN = 18, 90
MOST_ROWS_SEPARATED = 50_000
FULL_DECIMALS, FLOAT_DECIMALS = 15, 8
_U = Name("u")


def _signs_gathered(node: Node, study: Study) -> Node:
    """With the minus signs that all the terms of a Σ share moved out of it."""
    gathered = []
    for weight, part in summands(node, study.variables):
        if isinstance(part, Sum):
            inner = [weighted(*pair) for pair in summands(part.body, study.variables)]
            if all(isinstance(term, Neg) for term in inner):
                weight, inner = negate(weight), list(map(negate, inner))
            part = Sum(add(inner), part.index, part.count)
        gathered.append(tidy(weight) if part == ONE else weighted(tidy(weight), part))
    return add(gathered)


def _has_log_of_quotient(node: Node) -> bool:
    calls = (part for part in walk(node) if isinstance(part, Call))
    return any(call.function in ("ln", "log") and isinstance(call.args[0], Div) for call in calls)


def write_convexity(page: Page, study: Study, reasons: list[tuple[Node, str]]) -> None:
    rewritten = stable(ungrouped(study.problem.inlined))
    keys = list(dict.fromkeys(key for _, key in reasons))
    if "softplus" in keys:
        if rewritten != ungrouped(study.problem.inlined) and width(rewritten) <= WIDEST_REWRITTEN:
            page.say(
                "convex.rewrite",
                definition=StepVerifier().fact(pattern("softplus(u)"), "=", pattern("ln(1 + e^u)")),
            )
            page.add(study.problem.verifier.fact(page.label, "=", _signs_gathered(rewritten, study)))
        bend = Link("=", pattern("sigmoid(u)(1 - sigmoid(u))"))
        page.say(
            "convex.softplus",
            bend=StepVerifier().chain(Derivative(pattern("softplus(u)"), (_U, _U)), bend, Link(">", ZERO)),
        )
    elif (
        "log-sum-exp" in keys and _has_log_of_quotient(study.formula) and width(rewritten) <= WIDEST_REWRITTEN
    ):
        page.say("convex.split-logs")
        page.add(study.problem.verifier.fact(page.label, "=", _signs_gathered(rewritten, study)))
    for key in keys[:MOST_REASONS]:
        parts = tuple(dict.fromkeys(part for part, why in reasons if why == key))
        short = len(parts) <= 3 and all(width(part) <= WIDEST_TERM for part in parts) and key != "quadratic"
        page.say(f"convex.why.{key}", terms=parts if short else remark("convex.terms"))
    parts = tuple(part for _, part, _ in terms(study.land.formula, study.variables) if part != ONE)
    if len(parts) > 1 or study.problem.columns or study.problem.maximize:
        page.say("convex.sum")
    if any(is_affine(part, study.variables) for part in parts):
        page.say("convex.linear")
    page.say("convex.so")


def _write_equations(page: Page) -> None:
    if not page.set_to_zero():
        page.say("convex.many")


def by_convexity(study: Study) -> Solution:
    land, curvature = study.land, Curvature(study.land)
    reasons = curvature.reasons(land.formula)
    if reasons is None and study.problem.columns and has_kinks(land.formula):
        from derive.solve.several.losses import piecewise_reasons

        reasons = piecewise_reasons(study)
    if reasons is None and not curvature.is_posynomial(land.formula):
        raise Undecided
    if study.problem.columns and not any(
        varies(part, list(study.problem.columns)) for part, _ in reasons or ()
    ):
        # The sums can be taken once, which may leave a formula with a closed form.
        raise Undecided
    listed = study.is_smooth and len(study.stationary or ()) == 1
    best = study.complete()[0] if listed else newton_point(study)
    page = study.page() if listed else Page(study.problem)
    if not listed:
        _write_equations(page)
        if not study.problem.columns:
            from derive.solve.several.candidates import recognised

            best = recognised(study, best)
        if not all(each.value.exact for each in best.coordinates):
            is_fit = study.problem.columns and study.is_smooth
            page.say("convex.no-closed-form" if is_fit else "convex.unsolved")
    if reasons is None:
        page.say("convex.posynomial")
    else:
        write_convexity(page, study, reasons)
    if listed:
        page.say("convex.stationary", place=page.listed([best]))
    else:
        _write_point(page, study, best)
    return replace(page.conclude([replace(best, role="global")]), complete=True)


def _starts(study: Study) -> Iterator[Array]:
    land = study.land
    starts = np.array(
        [
            np.clip(np.zeros(len(study.variables)), land.low, land.high),
            *land.starts(60 if land.cost < AFFORDABLE else 1),
        ]
    )
    values = land.values(starts)
    for place in dict.fromkeys(
        [0, *np.argsort(values, kind="stable")[: 2 * (land.cost < AFFORDABLE)].tolist()]
    ):
        if values[place] < np.inf:
            yield starts[place]


def newton_point(study: Study) -> Point:
    for start in _starts(study):
        if (found := certified(study.land, start)) and found.role == "local":
            return found
    raise Undecided


def _write_point(page: Page, study: Study, best: Point) -> None:
    on_bound = study.land.is_on_bound(location(best))
    if all(each.value.exact for each in best.coordinates):
        page.say("convex.exact-on-bound" if on_bound else "convex.exact")
        page.add(page.state_all([page.answer(each.value) for each in best.coordinates]))
    else:
        page.say("convex.newton-on-bound" if on_bound else "convex.newton")
        write_digits(page, study, best)
    page.say("kinks.unique" if on_bound else "convex.unique")


def write_digits(page: Page, study: Study, best: Point) -> None:
    decimals = FULL_DECIMALS if study.land.cost * len(study.variables) <= AFFORDABLE else FLOAT_DECIMALS
    pairs = zip(map(starred, study.variables), best.coordinates, strict=True)
    page.add(
        Stack(
            tuple(page.verifier.at({x: c.value.amount}).chain(x, shown(c.value, decimals)) for x, c in pairs)
        )
    )


def by_separation(study: Study) -> Solution:
    """A direction in which no softplus or exponential term ends up rising, and some keep falling."""
    land, problem = study.land, study.problem
    reasons = Curvature(land).reasons(land.formula)
    if (
        problem.domain
        or reasons is None
        or problem.rows > MOST_ROWS_SEPARATED
        or not any(why in ("softplus", "exp") for _, why in reasons)
    ):
        raise Undecided
    early = settle(land, np.zeros(len(study.variables)), steps=12)
    late = settle(land, early, steps=3)
    found = []
    for guess in (late - early, late):
        for most in (1, 2, 5, 12, 100, 10**3, 10**4, 10**6) if np.abs(guess).max() > 0 else ():
            direction = linear.primitive(
                [Fraction(x).limit_denominator(most) for x in guess / np.abs(guess).max()]
            )
            direction = (
                direction if np.dot(guess, np.array(direction, float)) > 0 else [-x for x in direction]
            )
            if (final := _final_slope(study, direction)) is not None:
                found.append((direction, separation := _separation(study, direction, final)))
                if separation != "partly-separable":
                    return _no_minimum(study, reasons, *found[-1])
    if not found:
        raise Undecided
    return _no_minimum(study, reasons, *found[0])


def _no_minimum(
    study: Study, reasons: list[tuple[Node, str]], direction: linear.Row, separation: str
) -> Solution:
    page, names = Page(study.problem), study.variables
    _write_equations(page)
    write_convexity(page, study, reasons)
    is_fit = separation != "recedes" and any(why == "softplus" for _, why in reasons)
    move = "convex.move" if len(names) > 1 else "convex.increase" if direction[0] > 0 else "convex.decrease"
    key = separation if is_fit else "recedes"
    page.say(
        f"convex.{key}",
        move=remark(move, names=point(names), direction=point(list(map(fraction, direction)))),
    )
    return replace(page.solution("none", verdict=remark(f"verdict.{key}", f=page.label)), complete=True)


def _separation(study: Study, direction: linear.Row, final: list[Node]) -> str:
    """The wording's key. A row that the direction does not move lies on the dividing line."""
    if not _levels_off_in_each_row(study, final):
        return "recedes"
    arguments = [
        part.args[0]
        for _, part, summed in terms(study.land.formula, study.variables)
        if summed and isinstance(part, Call) and part.function == "softplus"
    ]
    speed = add(Call("abs", (_rate(study, argument, direction),)) for argument in arguments)
    moved = evaluate(Sum(Call("sign", (speed,))), study.problem.bindings).amount
    return "separable" if moved == study.problem.rows else "partly-separable"


def _rate(study: Study, affine: Node, direction: linear.Row) -> Node:
    pairs = zip(study.variables, direction, strict=True)
    return add(multiply([fraction(step), differentiate(affine, x)]) for x, step in pairs)


def _levels_off_in_each_row(study: Study, final: list[Node]) -> bool:
    """If not, the cause is something other than separable data, such as labels of the wrong kind."""
    in_rows = Call("abs", (add(term.body for term in final if isinstance(term, Sum)),))
    apart = Call("abs", (add(term for term in final if not isinstance(term, Sum)),))
    return (
        bool(study.problem.columns)
        and not evaluate(add([Sum(in_rows), apart]), study.problem.bindings).amount
    )


def _final_slope(study: Study, direction: linear.Row) -> list[Node] | None:
    """The terms of the slope's limit along the direction, if the slope rises strictly to at most zero."""
    land, names = study.land, study.variables

    final, bending, blocked = list[Node](), list[Node](), list[Node]()
    for weight, part, summed in terms(land.formula, names):
        inner = part.args[0] if isinstance(part, Call) else part.base if isinstance(part, Pow) else part
        if not is_affine(inner, names) or (isinstance(part, Pow) and varies(part.exponent, names)):
            return None
        speed, function = (
            _rate(study, inner, direction),
            part.function if isinstance(part, Call) else "" if inner == part else "power",
        )
        bends, rises = Call("abs", (speed,)), Call("relu", (speed,))
        found: list[tuple[list[Node], Node]] = [(blocked, bends)] if function else [(final, speed)]
        if function in ("softplus", "exp"):
            found = [(final if function == "softplus" else blocked, rises), (bending, bends)]
        if function not in ("", "softplus", "exp", "power", "abs", "cosh") or (
            function and land.signs(weight).side <= 0
        ):
            return None
        for totals, node in found:
            totals.append(Sum(multiply([weight, node])) if summed else multiply([weight, node]))
    totals = [add(each) for each in (final, blocked, bending)]
    rough = land.floats(totals, np.zeros((1, len(names))))[0]
    if not (rough[2] > 0 and max(rough[:2]) <= 1e-9 * rough[2]):
        return None
    limit, block, bend = (evaluate(total, study.problem.bindings).amount for total in totals)
    return final if limit <= 0 and block == 0 and bend > Fraction(1, 10**40) else None
