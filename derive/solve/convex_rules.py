"""Convexity by composition: each function has a shape, and a few rules combine them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from derive.notation.algebra import add, join_product, multiply, split_product
from derive.notation.evaluate import rational
from derive.notation.functions import FUNCTIONS
from derive.notation.numbers import fraction
from derive.notation.tree import ONE, Call, Div, Group, Mul, Name, Node, Pow, Sum
from derive.solve import linear
from derive.solve.formula import is_polynomial, summands, varies
from derive.solve.proof import ProofContext
from derive.solve.signs import POSITIVE, quadratic_matrix


def is_affine(node: Node, variables: Sequence[Name]) -> bool:
    return all(
        part == ONE
        or part in variables
        or (isinstance(part, Sum | Group) and is_affine(_inside(part), variables))
        for _, part in summands(node, variables)
    )


def _inside(node: Sum | Group) -> Node:
    return node.body if isinstance(node, Sum) else node.inner


def terms(
    node: Node, variables: Sequence[Name], weight: Node = ONE, summed: bool = False
) -> Iterator[tuple[Node, Node, bool]]:
    """Each weight and part, and whether it stands under a Σ."""
    for inner, part in summands(node, variables):
        scale = multiply([weight, inner])
        if isinstance(part, Sum) and not summed:
            yield from terms(part.body, variables, scale, True)
        else:
            yield scale, part, summed


class ConvexityRules:
    """Disciplined convex programming: exp(a x + b) is convex because exp is convex, and a x + b is affine.

    A reason why `side` times a formula is convex is a key in the wording, and None means that none is known.
    """

    def __init__(self, context: ProofContext) -> None:
        self.variables, self.signs, self.rows = context.variables, context.signs, context.problem.rows

    def reasons(self, node: Node, side: int = 1) -> list[tuple[Node, str]] | None:
        """Each term that is not affine, and why it curves the right way."""
        found, quadratic = [], []
        for weight, part, summed in terms(node, self.variables):
            if is_affine(part, self.variables) or rational(weight) == 0:
                continue
            if is_polynomial(part, self.variables) and quadratic_matrix(
                multiply([weight, part]), list(self.variables)
            ):
                quadratic.append(multiply([fraction(self.rows if summed else 1), weight, part]))
                continue
            direction = side * self.signs(weight).side
            if not direction or not (reason := self._reason(part, direction)):
                return None
            found.append((part, reason))
        if quadratic:
            matrix = quadratic_matrix(add(quadratic), list(self.variables)) or []
            if linear.definiteness([[side * entry for entry in row[:-1]] for row in matrix[:-1]]).falling:
                return None
            found.append((add(quadratic), "quadratic"))
        return found

    def _curves(self, node: Node, side: int) -> bool:
        return self.reasons(node, side) is not None

    def _reason(self, part: Node, side: int) -> str | None:
        match part:
            case Call(function, args) if FUNCTIONS[function].curvature == (
                "convex" if side > 0 else "concave"
            ):
                if FUNCTIONS[function].shape == "rising":
                    return function if all(self._curves(arg, side) for arg in args) else None
                return function if is_affine(args[0], self.variables) else None
            case Call("log", (Call("cosh", (u,)),)) if side > 0 and is_affine(u, self.variables):
                return "log-sum-exp"
            case Call("log", (u,)) if side > 0:
                return "log-sum-exp" if self._is_sum_of_exponentials(u) else None
            case Call("sqrt", (u,)) if side > 0:
                return "norm" if self._is_sum_of_squares(u) else None
            case Pow(base, exponent) if not varies(base, self.variables):
                return (
                    "exp"
                    if side > 0 and self.signs(base) == POSITIVE and is_affine(exponent, self.variables)
                    else None
                )
            case Pow(base, exponent) if (power := rational(exponent)) is not None:
                return self._of_power(base, power, side)
            case Mul((a, b)) if side > 0:
                return self._of_entropy(a, b) or self._of_entropy(b, a)
            case Mul(factors) if side < 0 and self._is_geometric_mean(factors):
                return "geometric-mean"
            case Div(top, bottom) if not varies(top, self.variables) and self.signs(top).side == side:
                if self.signs(bottom).side > 0 and self._curves(bottom, -1):
                    return "reciprocal"
        return None

    def _of_entropy(self, u: Node, logarithm: Node) -> str | None:
        """Of u ln(cu), in any base above 1."""
        match list(summands(logarithm, self.variables)):
            case [(weight, Call("log", (v,)))] if self.signs(weight) == POSITIVE and is_affine(
                u, self.variables
            ):
                scale = join_product(*split_product(Div(v, u)))
                if not varies(scale, self.variables) and self.signs(scale) == POSITIVE:
                    return "entropy" if u == v else "relative-entropy"
        return None

    def _of_power(self, base: Node, power: Fraction, side: int) -> str | None:
        positive = self.signs(base).side > 0
        if side < 0:
            return (
                "sqrt"
                if 0 < power < 1 and (positive or power.denominator % 2 == 0) and self._curves(base, -1)
                else None
            )
        if power < 0:
            return "reciprocal" if positive and self._curves(base, -1) else None
        if power >= 1 and is_affine(base, self.variables) and (power.numerator * power.denominator) % 2 == 0:
            return "even-power"
        if power >= 1 and positive and self._curves(base, 1):
            return "power"
        return "norm" if power >= 0.5 and self._is_sum_of_squares(base) else None

    def _is_geometric_mean(self, factors: Sequence[Node]) -> bool:
        """Concave powers of concave functions, whose exponents add up to at most 1."""
        powers = [rational(each.exponent) if isinstance(each, Pow) else Fraction(1, 2) for each in factors]
        are_roots = all(self._reason(each, -1) == "sqrt" for each in factors)
        return are_roots and sum(filter(None, powers)) <= 1

    def _is_sum_of_exponentials(self, node: Node) -> bool:
        return all(
            self.signs(weight).side > 0
            and (
                part == ONE
                or (isinstance(part, Call) and part.function == "exp" and self._curves(part.args[0], 1))
            )
            for weight, part, _ in terms(node, self.variables)
        )

    def _is_sum_of_squares(self, node: Node) -> bool:
        if is_polynomial(node, self.variables) and (matrix := quadratic_matrix(node, list(self.variables))):
            return not linear.definiteness(matrix).falling
        return all(
            self.signs(weight).side > 0
            and (
                part == ONE
                or (
                    isinstance(part, Pow)
                    and rational(part.exponent) == 2
                    and is_affine(part.base, self.variables)
                )
            )
            for weight, part, _ in terms(node, self.variables)
        )

    def is_posynomial(self, node: Node) -> bool:
        """A positive sum of products of powers of positive variables, which is convex in their logarithms."""
        if not all(self.signs(x) == POSITIVE for x in self.variables):
            return False
        for weight, part in summands(node, self.variables):
            if part == ONE or (
                isinstance(part, Call) and part.function == "log" and part.args[0] in self.variables
            ):
                continue
            bases = [base for base in split_product(part)[1] if varies(base, self.variables)]
            letters = (b.args[0] if isinstance(b, Call) and b.function == "sqrt" else b for b in bases)
            if self.signs(multiply([weight, part])).side <= 0 or not all(
                x in self.variables for x in letters
            ):
                return False
        return True
