"""The logarithm of a product is a sum. That is the first step with any likelihood."""

import dataclasses
from dataclasses import dataclass

from derive.notation.algebra import add, multiply, negate, terms_of, tidy
from derive.notation.evaluate import rational
from derive.notation.measure import width
from derive.notation.numbers import fraction
from derive.notation.tree import ONE, TWO, ZERO, Call, Div, Mul, Node, Pow, rewrite, substitute, ungrouped
from derive.solve.formula import stable, varies
from derive.solve.giving_up import GaveUp
from derive.solve.proof import Certificate, ProofContext
from derive.solve.signs import POSITIVE
from derive.solve.writer import ProofWriter
from derive.steps.working import Remark

WIDEST_SHOWN = 90


def _logarithm(context: ProofContext, u: Node) -> Node:
    """ln(u), split as far as the signs of its factors allow. It is defined where ln(u) is."""

    def is_positive(part: Node) -> bool:
        counts = dict.fromkeys(context.problem.counts, fraction(context.problem.rows))
        return context.sign_of(substitute(part, counts)) == POSITIVE

    match u:
        case _ if u == ONE:
            return ZERO
        case Call("exp", (exponent,)):
            return exponent
        case _ if not varies(u, context.variables):
            pass
        case Call("sqrt", (base,)):
            return multiply([Div(ONE, TWO), _logarithm(context, base)])
        case Pow(base, exponent) if is_positive(base) or (rational(exponent) or 1).denominator % 2 == 0:
            return multiply([exponent, _logarithm(context, base)])
        case Div(top, bottom) if is_positive(top) or is_positive(bottom):
            return add([_logarithm(context, top), *map(negate, terms_of(_logarithm(context, bottom)))])
        case Mul(factors) if positive := [factor for factor in factors if is_positive(factor)]:
            rest = multiply(factor for factor in factors if factor not in positive)
            return add(_logarithm(context, factor) for factor in (*positive, rest))
    return Call("log", (u,))


@dataclass(frozen=True)
class SplitLogarithms(Certificate):
    """The same problem with its logarithms split, and that one's proof."""

    split: Certificate

    def write(self, page: ProofWriter) -> Remark | None:
        in_domain = dataclasses.replace(page.problem.verifier, domain=page.problem.domain)
        chain = in_domain.fact(page.label, "=", self.split.context.problem.objective.formula)
        if width(chain.result) <= WIDEST_SHOWN:
            page.say("logarithms.split")
            page.add(chain)
        else:
            page.say("logarithms.split-unshown")
        return page.include(self.split.solution)


def by_splitting_logarithms(context: ProofContext) -> Certificate:
    problem = context.problem

    def rule(part: Node) -> Node:
        is_logarithm = isinstance(part, Call) and part.function in ("ln", "log")
        is_by_row = not problem.columns or varies(part, list(problem.columns))
        if isinstance(part, Call) and is_logarithm and is_by_row and varies(part, context.variables):
            argument = stable(part.args[0])
            if (split := _logarithm(context, argument)) != Call("log", (argument,)):
                return split
        return part

    typed = ungrouped(problem.inlined)
    if (formula := rewrite(typed, rule)) == typed:
        raise GaveUp("no logarithm splits")
    split, tidied = context.smaller(formula), context.smaller(tidy(formula))
    is_same = tidied.rows == split.rows and context.of(split).keeps_domain(tidied)
    proof = context.solve(tidied if is_same else split)
    return SplitLogarithms(context, proof.finding, proof)
