"""Far from the origin: objectives that level off there, and how far out a minimum can lie."""

import math
from fractions import Fraction

import numpy as np
import sympy

from derive.notation.algebra import add
from derive.notation.bridge import Expr
from derive.notation.tree import ONE
from derive.solve.exact.factors import rational_polynomial
from derive.solve.exact.symbols import Symbols
from derive.solve.formula import Undecided, is_polynomial, summands
from derive.solve.page import remark
from derive.solve.result import Answer, Solution
from derive.solve.several.candidates import with_best
from derive.solve.several.growth import dominant_part
from derive.solve.several.study import Study

FARTHEST = 10**6


def _level(study: Study) -> Answer:
    constants = (weight for weight, part in summands(study.formula, study.variables) if part == ONE)
    return Symbols(study.problem).value_at(add(constants), {})


def _shapes(study: Study) -> list[tuple[Expr, Expr, Expr]]:
    """Each moving term as P·exp(-Q)/R, for polynomials P, Q and R."""
    if study.problem.domain or study.problem.columns or not (study.is_smooth and study.is_continuous):
        raise Undecided
    symbols, shapes = Symbols(study.problem), []
    for weight, part in summands(study.formula, study.variables):
        if part != ONE:
            rest, bells = symbols.numeric(part).as_independent(sympy.exp, as_Add=False)
            base, exponent = sympy.powsimp(bells).as_base_exp() if bells != 1 else (sympy.E, sympy.S.Zero)
            top, bottom = rest.as_numer_denom()
            shape = [rational_polynomial(each, *symbols.variables) for each in (top, -exponent, bottom)]
            if base != sympy.E or any(each is None for each in shape):
                raise Undecided
            size = math.ceil(abs(symbols.value_at(weight, {}).value.amount) * 1000 + 1)
            shapes.append((shape[0] * sympy.Rational(size, 1000), shape[1], shape[2]))
    return shapes


def _decays(top: Expr, exponent: Expr, bottom: Expr) -> bool:
    if not exponent.is_zero:
        return bottom.is_ground and dominant_part(exponent, far=True) is not None
    if (part := dominant_part(bottom, far=True)) is None:
        return False
    return all(sum(map(Fraction, powers, part.degree_list())) < 1 for powers in top.monoms())


def by_decay(study: Study) -> Solution:
    """Any value beyond the level is beaten or matched at a stationary point."""
    points, page = study.complete(), study.page()
    if not all(_decays(*shape) for shape in _shapes(study)):
        raise Undecided
    level, symbols = _level(study), Symbols(study.problem)
    page.say("decay.level", level=page.cell(level))
    if all(page.sign * symbols.compare(point.value, level) > 0 for point in points):
        page.say("decay.none")
        return page.solution("none", points, verdict=remark("verdict.no-candidate"))
    points = with_best(study, points)
    page.say("decay.best", places=page.listed([point for point in points if point.role == "global"]))
    return page.conclude(points)


def _radius_of_growth(study: Study) -> int:
    """Once any coordinate is this large, the highest powers lift a polynomial above its constant."""
    symbols = Symbols(study.problem)
    polynomial = rational_polynomial(symbols.numeric(study.land.formula), *symbols.variables)
    if polynomial is None or (degree := polynomial.total_degree()) % 2:
        raise Undecided
    terms = [(powers, c) for powers, c in polynomial.terms() if any(powers)]
    doubtful = [(powers, -c if c < 0 else c) for powers, c in terms if c < 0 or any(p % 2 for p in powers)]
    lead = min(
        polynomial.coeff_monomial(x**degree)
        - sum(c * powers[k] / degree for powers, c in doubtful if sum(powers) == degree)
        for k, x in enumerate(symbols.variables)
    )
    radius = 1
    while lead > 0 and radius < FARTHEST:
        if lead * radius**degree > sum(
            c * radius ** sum(powers) for powers, c in doubtful if sum(powers) < degree
        ):
            return radius
        radius += 1 + radius // 2
    raise Undecided


def radius_of_interest(study: Study, least: float) -> int:
    """A distance beyond which a sum of bell curves stays above `least`, a value of the minimised formula."""
    if is_polynomial(study.land.formula, study.variables) and not study.problem.domain:
        return _radius_of_growth(study)
    margin = float(_level(study).value.amount) * study.land.sign - least
    bells = []
    for top, exponent, bottom in _shapes(study):
        if exponent.total_degree() != 2 or not bottom.is_ground:
            raise Undecided
        origin = dict.fromkeys(exponent.gens, 0)
        bends = np.linalg.eigvalsh(np.array(sympy.hessian(exponent.as_expr(), exponent.gens), float))
        tilt = math.hypot(*(float(exponent.diff(x).eval(origin)) for x in exponent.gens))
        height = float(sum(map(abs, top.coeffs())) / abs(bottom.LC()))
        bells.append((math.log(height) - float(exponent.TC()), top.total_degree(), tilt, bends[0] / 2.01))
        if not bends[0] > 1e-9 * bends[-1]:
            raise Undecided
    radius = 2
    while margin > 1e-9 * (1 + abs(least)) and radius < FARTHEST:
        # Each term is at most e^a·r^d·e^(br - cr²), which falls from here on if its logarithm does.
        falling = all(d / radius + b < 2 * c * radius for _, d, b, c in bells)
        largest = max(a + d * math.log(radius) + b * radius - c * radius**2 for a, d, b, c in bells)
        if falling and largest < math.log(margin / (2 * len(bells))):
            return radius
        radius += 1 + radius // 2
    raise Undecided
