"""What a formula in one variable does towards infinity, or beside a point."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy

from derive.notation.bridge import Expr
from derive.notation.names import read_name
from derive.notation.tree import Name, Node, size
from derive.numeric.compiler import on_grid
from derive.numeric.intervals import Interval
from derive.solve.exact.factors import masked, require_small
from derive.solve.exact.symbols import as_tree
from derive.solve.formula import conditions, interval
from derive.solve.giving_up import GaveUp
from derive.solve.signs import Signs

REACHES = (2, 8, 32, 256, 10**4, 10**6, 10**9, 10**15)
# Where terms are compared, by the height of their tower of exponentials: any further out would never finish.
FAR = (10**30, 10**6, 5, 2)
DEEPEST = 3
MOST_TERMS = 60
MOST_WORK, LARGEST_DIFFERENTIATED = 1_200, 45
WAVES = (sympy.sin, sympy.cos, sympy.tan)
# Stand-ins for unknown numbers between 0 and 1.
_SHARES = sympy.symbols("share_1:4", nonnegative=True)
tree_of = lru_cache(maxsize=2048)(as_tree)


def name_of(x: Expr) -> Name:
    name = read_name(x.name)
    assert name
    return name


def _signs(x: Expr, low: Fraction, high: Fraction | None = None) -> Signs:
    shares = dict.fromkeys(map(name_of, _SHARES), interval(Fraction(0), Fraction(1)))
    return Signs({name_of(x): interval(low, high), **shares})


class Tail:
    """Proves signs for all x ≥ `start`, wherever the formula is defined and smooth there."""

    def __init__(self, x: Expr, start: Fraction) -> None:
        self.x, self.beyond, self.at_start = x, _signs(x, start), _signs(x, start, start)
        self._known: dict[tuple[Expr, int], int] = {}
        self._work = 0

    def sign(self, expr: Expr, depth: int = DEEPEST) -> int:
        """1 or -1 if the formula keeps that strict sign, and 0 if that is not proved."""
        if (expr, depth) not in self._known:
            self._work += size(tree_of(expr))
            self._known[expr, depth] = self._sign(expr, depth) if self._work < MOST_WORK else 0
        return self._known[expr, depth]

    def _sign(self, expr: Expr, depth: int) -> int:
        plain = self.beyond(tree_of(expr))
        if plain.side and plain.strict:
            return plain.side
        if expr.is_Mul:
            return int(np.prod([self.sign(factor, depth) for factor in expr.args]))
        if expr.is_Pow and expr.exp.is_Integer:
            return int(self.sign(expr.base, depth) ** abs(int(expr.exp)))
        if not depth or not expr.is_Add:
            return 0
        first = self.at_start(tree_of(expr))
        if sign := self._by_leading_term(expr, depth):
            return sign
        if (
            first.strict
            and size(tree_of(expr)) <= LARGEST_DIFFERENTIATED
            and not expr.has(sympy.Abs, sympy.Max, sympy.Min, sympy.tan)
        ):
            return first.side * (self.sign(sympy.together(expr.diff(self.x)), depth - 1) == first.side)
        return 0

    def _by_leading_term(self, expr: Expr, depth: int) -> int:
        terms = _terms(self._without_softplus(expr), self.x)
        steady = [term for term in terms if not term.has(*WAVES, *_SHARES)]
        if len(terms) > MOST_TERMS or not steady or (height := _tower(expr, self.x)) >= len(FAR):
            return 0
        far = {self.x: sympy.Float(FAR[height])}
        leader = max(steady, key=lambda term: _size(term.xreplace(far)))
        total = Interval.of(Fraction(0))
        with np.errstate(all="ignore"):
            for term in terms:
                total = total + self._range(sympy.powsimp(term / leader, combine="exp"), depth)
                if total.low == -np.inf:
                    return 0
        return self.sign(leader, depth - 1) if total.low > 0 else 0

    def _without_softplus(self, expr: Expr) -> Expr:
        """By ln(1 + v) = v - θv²/2 for some θ in [0, 1], with v = e^u or e^(-u), whichever is small."""
        logs = sorted((log for log in expr.atoms(sympy.log) if (log.args[0] - 1).func == sympy.exp), key=str)
        swaps = {}
        for log, share in zip(logs, _SHARES, strict=False):
            (u,) = (log.args[0] - 1).args
            lift, small = (u, sympy.exp(-u)) if self.beyond(tree_of(u)).side > 0 else (0, sympy.exp(u))
            swaps[log] = lift + small - share * small**2 / 2
        return expr.xreplace(swaps)

    def _range(self, term: Expr, depth: int) -> Interval:
        """A term such as x³e^(-x) shrinks, so it lies between 0 and its first value."""
        plain = self.beyond.intervals(tree_of(term))
        if np.isfinite(plain.low) and np.isfinite(plain.high):
            return plain
        steady, waves = term.as_independent(*WAVES, *_SHARES, as_Add=False)
        if steady.has(sympy.Abs, sympy.Max, sympy.Min) or not self.sign(steady, depth - 1):
            return plain
        growth = sympy.Add(*(factor.diff(self.x) / factor for factor in sympy.Mul.make_args(steady)))
        if self.sign(sympy.together(growth), depth - 1) >= 0:
            return plain
        first = self.at_start.intervals(tree_of(steady))
        return Interval(np.minimum(first.low, 0), np.maximum(first.high, 0)) * self.beyond.intervals(
            tree_of(waves)
        )


def _tower(expr: Expr, x: Expr) -> int:
    """How many exponentials x stands inside."""
    grows = expr.func in (sympy.exp, sympy.sinh, sympy.cosh) or (expr.is_Pow and expr.exp.has(x))
    return max((_tower(arg, x) for arg in expr.args), default=0) + bool(grows and expr.has(x))


def _size(number: Expr) -> Expr:
    size = abs(number.evalf(15))
    return size if size.is_Number and size.is_finite else sympy.S.Zero


@lru_cache(maxsize=256)
def _terms(expr: Expr, x: Expr) -> list[Expr]:
    hidden, kernels = masked(expr, (x,))
    require_small(hidden)
    return [term.xreplace(kernels) for term in sympy.expand(hidden).as_ordered_terms()]


def settled_beyond(expr: Expr, x: Expr, side: int, past: Fraction = Fraction(0)) -> tuple[Fraction, int]:
    """A distance beyond which the formula keeps one sign towards `side` times infinity, and that sign."""
    turned = expr.xreplace({x: side * x})
    for reach in REACHES:
        start = max(past, Fraction(0)) + reach
        samples = float(start) * np.geomspace(1, 1e3, 200)
        seen = on_grid(tree_of(turned), name_of(x), samples)
        if not ((seen > 0).any() and (seen < 0).any()) and (sign := Tail(x, start).sign(turned)):
            return start, sign
    raise GaveUp("the sign far out is not settled")


def require_defined_far_out(signs: Signs, formula: Node, along: Callable[[Node], Expr], t: Expr) -> None:
    """SymPy takes a limit even on a path that has left the domain. `along` puts the path into a part."""
    nonzero, not_negative, _ = conditions(formula, list(signs.region))
    start = Fraction(0)
    for guard in sorted(dict.fromkeys([*nonzero, *not_negative]), key=size):
        side, strict = signs(guard)
        if (strict or guard not in nonzero) and (side > 0 or guard not in not_negative):
            continue
        start, sign = (start, 0) if (expr := along(guard)) == 0 else settled_beyond(expr, t, 1, start)
        if (not sign and guard in nonzero) or (sign < 0 and guard in not_negative):
            raise GaveUp("the path leaves the domain far out")


def beside(expr: Expr, x: Expr, point: Expr, side: int) -> Expr:
    """The formula with x → ∞ standing for the approach to `point`."""
    return expr.xreplace({x: point + side / x})
