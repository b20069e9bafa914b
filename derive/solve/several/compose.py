"""An objective g(u) that sees its variables only through one inner formula u."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

import sympy

from derive.notation.algebra import add
from derive.notation.evaluate import Undefined
from derive.notation.polynomial import CONSTANT, Polynomial, TooManyTerms, expand, plus, to_node
from derive.notation.tree import (
    Add,
    Apply,
    Name,
    Node,
    names_in,
    rebuild,
    relation,
    size,
    walk,
)
from derive.problem.model import Bounds, Quantity
from derive.solve import linear
from derive.solve.exact.symbols import Symbols, are_close, as_rational, as_tree
from derive.solve.forms import scaled
from derive.solve.formula import Undecided, is_polynomial, smaller_problem, typed_degree, varies
from derive.solve.linear import dot
from derive.solve.numeric.signs import quadratic_matrix
from derive.solve.page import Page, remark
from derive.solve.result import Answer, Point, Solution
from derive.solve.several.study import Study
from derive.steps.equations import equation, joined
from derive.steps.working import Heading, given

HIGHEST_DEGREE = 12


def _moving(study: Study, node: Node) -> Polynomial | None:
    """A polynomial in the variables alone, multiplied out."""
    if is_polynomial(node, study.variables) and typed_degree(node, study.variables) <= HIGHEST_DEGREE:
        with contextlib.suppress(TooManyTerms):
            polynomial = expand(node)
            if all(base in study.variables for monomial in polynomial for base, _ in monomial):
                return polynomial
    return None


def _in_terms_of(study: Study, inner: Node, u: Name) -> Node:
    """The formula with u for `inner`, also where its terms are scaled or mixed in with others."""
    target = _moving(study, inner)

    def multiple(node: Node) -> Node | None:
        found = _moving(study, node) if target and varies(node, study.variables) else None
        if not found or not target:
            return None
        first = next(monomial for monomial in target if monomial)
        ratio = found.get(first, 0) / target[first]
        rest = plus(found, scaled(target, -ratio))
        return to_node(plus({frozenset({(u, 1)}): ratio}, rest), [u]) if set(rest) <= {CONSTANT} else None

    def visit(node: Node) -> Node:
        if swapped := (u if node == inner else multiple(node)):
            return swapped
        if isinstance(node, Add):
            loose = [term for term in node.terms if _moving(study, term) and not multiple(term)]
            if swapped := multiple(add(loose)):
                return add([swapped, *(visit(term) for term in node.terms if term not in loose)])
        return rebuild(node, visit)

    return visit(study.formula)


def _splits(study: Study, u: Name) -> Iterator[tuple[Node, Node]]:
    whole = [part for part in walk(study.formula) if set(study.variables) <= set(names_in(part))]
    for inner in sorted(whole[1:], key=size)[:8]:
        if polynomial := _moving(study, inner):
            moving = {monomial: c for monomial, c in polynomial.items() if monomial}
            if (
                moving
                and (CONSTANT in polynomial or max(moving.values()) < 0)
                and len(moving) <= size(inner) / 2
            ):
                inner = to_node(scaled(moving, -1 if max(moving.values()) < 0 else 1), list(study.variables))
            if not moving:
                continue
        if inner not in study.variables and not varies(
            outer := _in_terms_of(study, inner, u), study.variables
        ):
            yield inner, outer


def by_composition(study: Study) -> Solution:
    if study.problem.columns:
        raise Undecided
    u = Page(study.problem).fresh("u", "s")
    for inner, outer in _splits(study, u):
        quadratic = is_polynomial(inner, study.variables) and not study.problem.domain
        matrix = quadratic_matrix(inner, list(study.variables)) if quadratic else None
        for side in (1, -1, 0) if matrix else (1, -1):
            with contextlib.suppress(Undecided):
                return _composed(study, u, inner, outer, side, matrix)
        break
    raise Undecided


def _composed(
    study: Study, u: Name, inner: Node, outer: Node, side: int, matrix: list[linear.Row] | None
) -> Solution:
    """u has a least value if `side` is 1, and a greatest if -1. A quadratic takes all values beyond."""
    problem, page = study.problem, Page(study.problem)
    label, extreme, bounds = page.fresh("g", "h"), None, Bounds()
    if side:
        extreme = study.solve(smaller_problem(problem, u, inner, study.variables, maximize=side < 0))
        if extreme.kind != "global":
            raise Undecided
        edge = extreme.best[0].value
        if edge.form is None:
            raise Undecided
        end = Quantity(edge.form, edge.value)
        bounds = Bounds(low=end) if side > 0 else Bounds(high=end)
    elif any(
        study.solve(smaller_problem(problem, u, inner, study.variables, maximize=each)).kind != "none"
        for each in (False, True)
    ):
        raise Undecided
    solution = study.solve(smaller_problem(problem, label, outer, [u], {u: bounds} if side else {}))
    at_edge = [p for p in solution.best if extreme and are_close(p.coordinates[0], extreme.best[0].value)]
    only_edge = bool(at_edge) and len(solution.best) == 1 and not solution.infinite
    if not (only_edge or (matrix and (len(study.variables) > 1 or solution.infinite))):
        raise Undecided
    page.defining({u: inner}).fact(page.label, "=", outer)
    page.say("compose.through", u=u)
    page.add(given(equation(u, inner), equation(Apply(label, (u,)), outer)))
    if extreme and matrix:
        edge_at = extreme.family or page.listed(extreme.best)
        page.say(
            "compose.from" if side > 0 else "compose.up-to",
            u=u,
            end=page.cell(extreme.best[0].value),
            places=edge_at,
        )
    elif extreme and (side < 0) == problem.maximize:
        page.add(
            Heading(remark("parts.heading", part=u)),
            *extreme.working,
            Heading(remark("parts.heading", part=label)),
        )
    elif extreme:
        page.say(
            "compose.other-way",
            u=u,
            end=page.cell(extreme.best[0].value),
            places=extreme.family or page.listed(extreme.best),
        )
    else:
        page.say("compose.all", u=u)
    page.add(*solution.working)
    if solution.kind == "none":
        page.say("reduce.neither")
        return page.solution("none", verdict=remark("verdict.composed", u=equation(u, inner)))
    value = solution.best[0].value
    points = [Point("global", p.coordinates, value) for p in extreme.best] if extreme and at_edge else []
    if only_edge and extreme:
        page.say("compose.back", places=extreme.family or page.listed(points))
        return page.solution("global", points, extreme.family)
    assert matrix
    levels = [p.coordinates[0] for p in solution.best]
    points += [
        Point("global", _on_level(study, matrix, p.coordinates[0]), value)
        for p in solution.best
        if p not in at_edge
    ]
    if solution.family:
        family = remark("family.through", u=equation(u, inner), family=solution.family)
    else:
        links = [page.brief(level) for level in levels]
        family = remark(
            "family.where", condition=joined("or", [relation(inner, link.sign, link.side) for link in links])
        )
    page.say("compose.back", places=family)
    return page.solution("global", points, family)


def _on_level(study: Study, matrix: list[linear.Row], level: Answer) -> tuple[Answer, ...]:
    """A point at which the quadratic has the given value, on a line through its centre."""
    count, symbols, c = len(study.variables), Symbols(study.problem), Name("level")
    rows = [[*row[:-1], -row[-1]] for row in matrix[:-1]]
    centre = [*(found.base if (found := linear.solve(rows, count)) else linear.unit(count, -1)), Fraction(1)]
    axes = [linear.unit(count + 1, k) for k in range(count)]
    slants = [
        [a + side * b for a, b in zip(*pair, strict=True)]
        for pair in combinations(axes, 2)
        for side in (1, -1)
    ]
    for direction in (*axes, *slants):
        bend, slope, height = (
            dot(a, [dot(row, b) for row in matrix])
            for a, b in ((direction, direction), (direction, centre), (centre, centre))
        )
        gap = symbols.lettered(c) - as_rational(height / 2)
        if bend or slope:
            a, b = as_rational(bend), as_rational(slope)
            reach = (sympy.sqrt(b**2 + 2 * a * gap) - b) / a if bend else gap / b
            with contextlib.suppress(Undefined):
                trees = (
                    as_tree(as_rational(p) + as_rational(d) * reach)
                    for p, d in zip(centre[:-1], direction, strict=False)
                )
                return tuple(symbols.value_at(tree, {c: level}) for tree in trees)
    raise Undecided
