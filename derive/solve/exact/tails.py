"""What a formula in one variable does towards infinity, or beside a point."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
import sympy

from derive.notation.bridge import Expr
from derive.notation.evaluate import Bindings, Undefined, Value, evaluate
from derive.notation.names import read_name
from derive.notation.numbers import fraction
from derive.notation.tree import Name
from derive.problem.model import Bounds, Quantity
from derive.solve.exact.factors import masked, require_small
from derive.solve.exact.symbols import as_tree
from derive.solve.formula import Undecided
from derive.solve.numeric.intervals import Interval
from derive.solve.numeric.signs import Signs

REACHES = (2, 8, 32, 256, 10**4, 10**6, 10**9, 10**15)
DEEPEST = 3
MOST_TERMS = 24
LARGEST_LIMIT = 150
WAVES = (sympy.sin, sympy.cos, sympy.tan)
tree_of = lru_cache(maxsize=2048)(as_tree)


def name_of(x: Expr) -> Name:
    name = read_name(x.name)
    assert name
    return name


def _signs(x: Expr, low: Fraction, high: Fraction | None = None) -> Signs:
    ends = (None if end is None else Quantity(fraction(end), Value(end)) for end in (low, high))
    return Signs({name_of(x): Bounds(*ends)})


class Tail:
    """Proves signs for all x ≥ `start`, wherever the formula is defined and smooth there."""

    def __init__(self, x: Expr, start: Fraction) -> None:
        self.x, self.beyond, self.at_start = x, _signs(x, start), _signs(x, start, start)

    def sign(self, expr: Expr, depth: int = DEEPEST) -> int:
        """1 or -1 if the formula keeps that strict sign, and 0 if that is not proved."""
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
        if first.strict and not expr.has(sympy.Abs, sympy.Max, sympy.Min, sympy.tan):
            return first.side * (self.sign(sympy.together(expr.diff(self.x)), depth - 1) == first.side)
        return 0

    def _by_leading_term(self, expr: Expr, depth: int) -> int:
        terms = _terms(expr, self.x)
        steady = [term for term in terms if not term.has(*WAVES)]
        if len(terms) > MOST_TERMS or not steady:
            return 0
        far = {self.x: sympy.Float(10**6 if expr.has(sympy.exp) else 10**30)}
        if any(_is_tower(term) for term in steady):
            far = {self.x: sympy.Float(5)}
        leader = max(steady, key=lambda term: _size(term.xreplace(far)))
        total = Interval.of(Fraction(0))
        with np.errstate(all="ignore"):
            for term in terms:
                total = total + self._range(sympy.powsimp(term / leader, combine="exp"), depth)
        return self.sign(leader, depth - 1) if total.low > 0 else 0

    def _range(self, term: Expr, depth: int) -> Interval:
        """A term such as x³e^(-x) shrinks, so it lies between 0 and its first value."""
        plain = self.beyond.intervals(tree_of(term))
        if np.isfinite(plain.low) and np.isfinite(plain.high):
            return plain
        steady, waves = term.as_independent(*WAVES, as_Add=False)
        if steady.has(sympy.Abs, sympy.Max, sympy.Min) or not self.sign(steady, depth - 1):
            return plain
        growth = sympy.Add(*(factor.diff(self.x) / factor for factor in sympy.Mul.make_args(steady)))
        if self.sign(growth, depth - 1) >= 0:
            return plain
        first = self.at_start.intervals(tree_of(steady))
        return Interval(np.minimum(first.low, 0), np.maximum(first.high, 0)) * self.beyond.intervals(
            tree_of(waves)
        )


def _is_tower(term: Expr) -> bool:
    return any(part.args[0].has(sympy.exp) for part in term.atoms(sympy.exp))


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
        if sign := Tail(x, start).sign(turned):
            return start, sign
    raise Undecided


def limit(expr: Expr, x: Expr, end: Expr, side: int) -> Expr:
    """The limit at `end`, approached from the right if `side` is 1. It is a real number or ±∞."""
    if sympy.count_ops(expr) > LARGEST_LIMIT and not expr.is_polynomial(x):
        raise Undecided
    t = sympy.Dummy("t", positive=True)
    far = expr.xreplace({x: -side * t if end.is_infinite else end + side / t})
    if far.is_rational_function(t):
        require_small(masked(far, (t,)).expr)
        top, bottom = (sympy.Poly(part, t) for part in far.as_numer_denom())
        excess, ratio = top.degree() - bottom.degree(), top.LC() / bottom.LC()
        found = ratio * sympy.oo if excess > 0 else sympy.radsimp(ratio) if excess == 0 else sympy.S.Zero
    else:
        found = sympy.limit(far, t, sympy.oo)
        _require_trend(far.xreplace({t: x}), x, found)
    if found.has(sympy.Limit, sympy.AccumBounds, sympy.nan, sympy.zoo) or not found.is_extended_real:
        raise Undecided
    return found


def _require_trend(far: Expr, x: Expr, found: Expr) -> None:
    """SymPy's limits are occasionally wrong, so the values must be seen to head there."""
    if found.has(sympy.Limit, sympy.AccumBounds) or not found.is_extended_real:
        raise Undecided
    tree, values = as_tree(far), []
    for t in (3, 7, 30, 100, 10**3, 10**4, 10**6, 10**9, 10**14, 10**20):
        try:
            values.append(evaluate(tree, Bindings({name_of(x): Fraction(t)})).amount)
        except Undefined:
            continue
    if len(values) < 2:
        return
    if found.is_infinite:
        heads_there = (values[-1] - values[-2]) * (1 if found > 0 else -1) > (abs(values[-2]) + 1) / 10**6
    else:
        target = evaluate(as_tree(found)).amount
        last, before = (abs(value - target) for value in (values[-1], values[-2]))
        heads_there = last <= (1 + abs(target)) / 10**12 or last < before * Fraction(9, 10)
    if not heads_there:
        raise Undecided


def beside(expr: Expr, x: Expr, point: Expr, side: int) -> Expr:
    """The formula with x → ∞ standing for the approach to `point`."""
    return expr.xreplace({x: point + side / x})
