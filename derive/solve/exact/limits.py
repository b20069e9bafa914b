"""Limits of formulas in one variable."""

import contextlib
from fractions import Fraction

import sympy

from derive.notation.bridge import Expr
from derive.notation.evaluate import Bindings, Undefined, evaluate
from derive.notation.functions import FUNCTIONS
from derive.solve.exact.factors import masked, require_small
from derive.solve.exact.symbols import CLOSE, as_tree, is_zero
from derive.solve.exact.tails import WAVES, name_of
from derive.solve.giving_up import GaveUp

LARGEST = 80
_T = sympy.Symbol("t_far", positive=True)
_BOUNDED = sympy.Symbol("bounded", real=True, finite=True)
_CONTINUOUS = (
    *(
        getattr(sympy, row.library)
        for row in FUNCTIONS.values()
        if row.library and row.shape and not row.domain
    ),
    *(sympy.Abs, sympy.Max, sympy.Min),
)


def limit(expr: Expr, x: Expr, end: Expr, side: int) -> Expr:
    """The limit at `end`, approached from the right if `side` is 1. It is a real number or ±∞."""
    return _far_limit(expr.xreplace({x: -side * _T if end.is_infinite else end + side / _T}), _T)


def _far_limit(expr: Expr, t: Expr) -> Expr:
    found = _by_laws(expr, t)
    return _by_series(expr, t) if found is None or found.has(_BOUNDED) else found


def _by_laws(expr: Expr, t: Expr) -> Expr | None:
    """The limit as t → ∞, from those of the parts. None for an indeterminate form."""
    if not expr.has(t):
        return expr
    if expr.is_rational_function(t):
        return _by_degrees(expr, t)
    if expr.is_Add or expr.is_Mul:
        # Rational operands go together, so that t² - t is not taken for ∞ - ∞.
        plain = [arg for arg in expr.args if arg.is_rational_function(t)]
        operands = [expr.func(*plain), *(arg for arg in expr.args if arg not in plain)]
    else:
        operands = expr.args
    parts = [_by_laws(arg, t) for arg in operands]
    if expr.func in (sympy.sin, sympy.cos):
        return (
            expr.func(parts[0])
            if parts[0] is not None and parts[0].is_number and parts[0].is_finite
            else _BOUNDED
        )
    if any(part is None for part in parts):
        return None
    # An exponential of a power dies away faster than any power grows.
    if (
        expr.is_Mul
        and parts[1:] == [0]
        and operands[1].func == sympy.exp
        and operands[1].exp.is_rational_function(t)
    ):
        return sympy.S.Zero
    known: list[Expr] = parts
    if any(part.has(_BOUNDED) for part in known):
        endless = {part for part in known if part.is_infinite}
        if expr.is_Add and endless:
            return endless.pop() if len(endless) == 1 else None
        is_tame = (
            expr.is_Add
            or expr.is_Mul
            or expr.func in _CONTINUOUS
            or (expr.is_Pow and known[1].is_Integer and known[1] > 0)
        )
        return None if endless or not is_tame else sympy.S.Zero if expr.is_Mul and 0 in known else _BOUNDED
    if expr.is_Pow:
        base, exponent = known
        is_plain = not expr.exp.has(t) and (base != 0 or exponent > 0) and (exponent.is_Integer or base >= 0)
        found = base**exponent if is_plain else sympy.nan
    elif expr.func == sympy.log:
        found = -sympy.oo if known[0] == 0 else sympy.log(known[0])
    else:
        found = expr.func(*known) if expr.is_Add or expr.is_Mul or expr.func in _CONTINUOUS else sympy.nan
    return _settled(found) if found.is_extended_real else None


def _settled(number: Expr) -> Expr:
    """SymPy does not always see that a number is zero, and would go on to divide by it."""
    if number.has(sympy.oo, -sympy.oo) and not number.is_Atom:
        raise GaveUp("SymPy could not find the sign of an infinite limit")
    if number.is_Atom or abs(evaluate(as_tree(number)).amount) > CLOSE or not number.has(sympy.Add):
        return number
    if is_zero(number.rewrite([sympy.sinh, sympy.cosh, sympy.tanh], sympy.exp)):
        return sympy.S.Zero
    raise GaveUp("a limit cannot be told from zero")


def _by_degrees(expr: Expr, t: Expr) -> Expr:
    # Term by term needs no common denominator, which is slow for a long sum.
    is_sum = expr.is_Add and not expr.is_polynomial(t)
    if is_sum and (total := sympy.Add(*(_by_degrees(term, t) for term in expr.args))).is_extended_real:
        return total
    require_small(masked(expr, (t,)).expr)
    top, bottom = (sympy.Poly(part, t) for part in expr.as_numer_denom())
    excess, ratio = top.degree() - bottom.degree(), top.LC() / bottom.LC()
    side = _sign(top.LC()) * _sign(bottom.LC())
    if not (side or top.is_zero):
        raise GaveUp("a leading coefficient cannot be told from zero")
    found = side * sympy.oo if excess > 0 else sympy.radsimp(ratio) if excess == 0 else sympy.S.Zero
    if not found.is_extended_real:
        raise GaveUp("a ratio of leading coefficients is not real")
    return _settled(found)


def _sign(number: Expr) -> int:
    """0 if the number cannot be told from zero. SymPy's own test gives up once 100 digits cancel."""
    amount = number if number.is_Rational else evaluate(as_tree(number)).amount
    return 1 if amount > 0 else -1 if amount < 0 else 0


def _by_series(expr: Expr, t: Expr) -> Expr:
    """SymPy's own algorithm, kept away from what it is known to spend minutes on."""
    endless = [
        wave
        for wave in expr.atoms(*WAVES)
        if (at := _by_laws(wave.args[0], t)) is None or not (at.is_number and at.is_finite)
    ]
    if sympy.count_ops(expr) > LARGEST or any(wave.func == sympy.tan for wave in endless):
        raise GaveUp("the formula is too long or too wild for a limit")
    if endless:
        return _despite_waves(expr, t, endless)
    for power in range(1, 5) if expr.is_Add else ():
        shares = [_by_laws(term / t**power, t) for term in expr.args]
        if None not in shares and (lead := sympy.Add(*shares)).is_number and lead.is_nonzero:
            return sympy.sign(lead) * sympy.oo
    if expr.is_Add and any(_by_laws(term, t) is None for term in expr.args):
        with contextlib.suppress(GaveUp):
            if (total := sympy.Add(*(_far_limit(term, t) for term in expr.args))) is not sympy.nan:
                return total
    try:
        found = sympy.limit(expr.rewrite([sympy.tanh], sympy.exp), t, sympy.oo)
    except (ValueError, TypeError, NotImplementedError, sympy.PoleError, sympy.PolynomialError):
        raise GaveUp("SymPy found no limit") from None
    if found.has(sympy.Limit, sympy.AccumBounds) or not found.is_extended_real:
        raise GaveUp("SymPy found no real limit")
    _require_trend(expr, t, found)
    return found


def _despite_waves(expr: Expr, t: Expr, waves: list[Expr]) -> Expr:
    """The limit of the steady terms, if each oscillating term fades, or is outgrown by them."""
    terms = sympy.Add.make_args(sympy.expand_mul(expr))
    steady = sympy.Add(*(term for term in terms if not term.has(*waves)))
    found = _far_limit(steady, t)
    for term in (term for term in terms if term.has(*waves)):
        size = sympy.Mul(*(factor for factor in sympy.Mul.make_args(term) if not factor.has(*waves)))
        bounded = _by_laws(term / size, t)
        ratio = size / steady if found.is_infinite else size
        if bounded is None or not bounded.is_finite or _far_limit(ratio, t) != 0:
            raise GaveUp("a wave is neither fading nor outgrown")
    return found


def _require_trend(far: Expr, x: Expr, found: Expr) -> None:
    """SymPy's limits are occasionally wrong, so the values must be seen to head there."""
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
        raise GaveUp("the values do not head for SymPy's limit")
