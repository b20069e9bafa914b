"""A loss that is put together from pieces, such as Huber's, is convex if its slope never falls."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from derive.calculus.rules import differentiate
from derive.notation.algebra import add, multiply
from derive.notation.evaluate import evaluate
from derive.notation.functions import has_kinks
from derive.notation.tree import Name, Node, Sum, children, names_in, substitute
from derive.problem.model import Bounds
from derive.solve.convex_rules import ConvexityRules, is_affine
from derive.solve.formula import interval, summands, varies
from derive.solve.giving_up import GaveUp
from derive.solve.one.chart import Chart
from derive.solve.proof import ProofContext
from derive.solve.signs import Signs


def piecewise_reasons(context: ProofContext) -> list[tuple[Node, str]] | None:
    """As `Curvature.reasons`, where each kinked Σ adds up one function of a linear residual."""
    u, found, rest = context.numbers.fresh("u", "s"), [], []
    for weight, part in summands(context.objective.formula, context.variables):
        if not (isinstance(part, Sum) and has_kinks(part)):
            rest.append(multiply([weight, part]))
            continue
        residual = next(_linear_parts(part.body, context.variables))
        loss = multiply([weight, substitute(part.body, {residual: u})])
        if set(names_in(loss)) != {u} or not _is_convex(context, loss, u):
            return None
        found.append((residual, "pieces"))
    others = ConvexityRules(context).reasons(add(rest))
    return None if others is None else [*found, *others]


def _linear_parts(node: Node, variables: Sequence[Name]) -> Iterator[Node]:
    if varies(node, variables) and is_affine(node, variables):
        yield node
    else:
        for child in children(node):
            yield from _linear_parts(child, variables)


def _is_convex(context: ProofContext, loss: Node, u: Name) -> bool:
    problem = context.smaller(loss, [u], domain={}, maximize=False)
    if not context.of(problem).is_continuous:
        return False
    slopes = []
    for piece in Chart(problem, Bounds()).pieces:
        if piece.formula is None or not all(end.value.exact for end in (piece.low, piece.high) if end):
            raise GaveUp("a piece of the loss ends at an irrational number")
        low, high = (end.value.amount if end else None for end in (piece.low, piece.high))
        slope = differentiate(piece.formula, u)
        if Signs({u: interval(low, high)})(differentiate(slope, u)).side <= 0:
            return False
        slopes.append((slope, high))
    for (left, kink), (right, _) in pairwise(slopes):
        assert kink is not None
        before, after = (evaluate(each, problem.bindings.at({u: kink})) for each in (left, right))
        if not (before.exact and after.exact and before.amount <= after.amount):
            return False
    return True
