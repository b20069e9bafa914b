"""The logarithm of a product is a sum. That is the first step with any likelihood."""

import dataclasses

from msgspec.structs import replace

from derive.notation.algebra import add, multiply, negate, terms_of, tidy
from derive.notation.measure import width
from derive.notation.numbers import fraction
from derive.notation.tree import ONE, TWO, ZERO, Call, Div, Mul, Node, Pow, rewrite, substitute, ungrouped
from derive.solve.formula import Undecided, rational, smaller_problem, stable, varies, without_constants
from derive.solve.numeric.signs import POSITIVE
from derive.solve.page import Page
from derive.solve.result import Solution
from derive.solve.several.study import Study

WIDEST_SHOWN = 90


def _logarithm(study: Study, u: Node) -> Node:
    """ln(u), split as far as the signs of its factors allow. It is defined where ln(u) is."""

    def is_positive(part: Node) -> bool:
        counts = dict.fromkeys(study.problem.counts, fraction(study.problem.rows))
        return study.land.signs(without_constants(study.problem, substitute(part, counts))) == POSITIVE

    match u:
        case _ if u == ONE:
            return ZERO
        case Call("exp", (exponent,)):
            return exponent
        case _ if not varies(u, study.variables):
            pass
        case Call("sqrt", (base,)):
            return multiply([Div(ONE, TWO), _logarithm(study, base)])
        case Pow(base, exponent) if is_positive(base) or (rational(exponent) or 1).denominator % 2 == 0:
            return multiply([exponent, _logarithm(study, base)])
        case Div(top, bottom) if is_positive(top) or is_positive(bottom):
            return add([_logarithm(study, top), *map(negate, terms_of(_logarithm(study, bottom)))])
        case Mul(factors) if positive := [factor for factor in factors if is_positive(factor)]:
            rest = multiply(factor for factor in factors if factor not in positive)
            return add(_logarithm(study, factor) for factor in (*positive, rest))
    return Call("log", (u,))


def by_splitting_logarithms(study: Study) -> Solution:
    problem, page = study.problem, Page(study.problem)

    def rule(part: Node) -> Node:
        is_logarithm = isinstance(part, Call) and part.function in ("ln", "log")
        is_by_row = not problem.columns or varies(part, list(problem.columns))
        if isinstance(part, Call) and is_logarithm and is_by_row and varies(part, study.variables):
            argument = stable(part.args[0])
            if (split := _logarithm(study, argument)) != Call("log", (argument,)):
                return split
        return part

    typed = ungrouped(problem.inlined)
    if (formula := rewrite(typed, rule)) == typed:
        raise Undecided
    split, tidied = (
        smaller_problem(problem, page.label, f, study.variables) for f in (formula, tidy(formula))
    )
    smaller = (
        tidied if tidied.rows == split.rows and Study(split, study.solve).keeps_domain(tidied) else split
    )
    solution = study.solve(smaller)
    in_domain = dataclasses.replace(problem.verifier, domain=problem.domain)
    chain = in_domain.fact(page.label, "=", smaller.objective.formula)
    if width(chain.result) <= WIDEST_SHOWN:
        page.say("logarithms.split")
        page.add(chain)
    else:
        page.say("logarithms.split-unshown")
    return replace(solution, working=(*page.items, *solution.working))
