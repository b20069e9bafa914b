"""Far from the origin: objectives that level off there, and how far out a minimum can lie."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import sympy

from derive.notation.algebra import add
from derive.notation.bridge import Expr
from derive.notation.tree import ONE
from derive.solve.exact.factors import rational_polynomial
from derive.solve.formula import is_polynomial, summands
from derive.solve.giving_up import GaveUp
from derive.solve.proof import Certificate, ProofContext
from derive.solve.proofs.ties import with_best
from derive.solve.result import Answer
from derive.solve.several.growth import dominant_part
from derive.solve.writer import ProofWriter, remark
from derive.steps.working import Remark

FARTHEST = 10**6


def _level(context: ProofContext) -> Answer:
    constants = (weight for weight, part in summands(context.formula, context.variables) if part == ONE)
    return context.symbols.value_at(add(constants), {})


def _shapes(context: ProofContext) -> list[tuple[Expr, Expr, Expr]]:
    """Each moving term as P·exp(-Q)/R, for polynomials P, Q and R."""
    if context.problem.domain or context.problem.columns or not (context.is_smooth and context.is_continuous):
        raise GaveUp("it is not smooth on the whole space")
    symbols, shapes = context.symbols, []
    for weight, part in summands(context.formula, context.variables):
        if part != ONE:
            rest, bells = symbols.numeric(part).as_independent(sympy.exp, as_Add=False)
            base, exponent = sympy.powsimp(bells).as_base_exp() if bells != 1 else (sympy.E, sympy.S.Zero)
            top, bottom = rest.as_numer_denom()
            shape = [rational_polynomial(each, *symbols.variables) for each in (top, -exponent, bottom)]
            if base != sympy.E or any(each is None for each in shape):
                raise GaveUp("a term is not of the form P exp(-Q)/R")
            size = math.ceil(abs(symbols.value_at(weight, {}).value.amount) * 1000 + 1)
            shapes.append((shape[0] * sympy.Rational(size, 1000), shape[1], shape[2]))
    return shapes


def _decays(top: Expr, exponent: Expr, bottom: Expr) -> bool:
    if not exponent.is_zero:
        return bottom.is_ground and dominant_part(exponent, far=True) is not None
    if (part := dominant_part(bottom, far=True)) is None:
        return False
    return all(sum(map(Fraction, powers, part.degree_list())) < 1 for powers in top.monoms())


@dataclass(frozen=True)
class LevelsOff(Certificate):
    """Far out the objective tends to `level`, so any value beyond that is matched at a stationary point."""

    level: Answer

    def write(self, page: ProofWriter) -> Remark | None:
        self.context.write_opening(page)
        page.say("decay.level", level=page.cell(self.level))
        if not self.finding.best:
            page.say("decay.none")
            return remark("verdict.no-candidate")
        page.say("decay.best", places=page.listed(self.finding.best))
        page.conclude(self.finding.best[0])
        return None


def by_decay(context: ProofContext) -> Certificate:
    if not all(_decays(*shape) for shape in _shapes(context)):
        raise GaveUp("a term does not die away in every direction")
    level, points = _level(context), context.stationary or []
    if all(context.sign * context.symbols.compare(point.value, level) > 0 for point in points):
        return LevelsOff(context, context.found("none", points), level)
    return LevelsOff(context, context.found("global", with_best(context, points)), level)


def _radius_of_growth(context: ProofContext) -> int:
    """Once any coordinate is this large, the highest powers lift a polynomial above its constant."""
    symbols = context.symbols
    polynomial = rational_polynomial(symbols.numeric(context.objective.formula), *symbols.variables)
    if polynomial is None or (degree := polynomial.total_degree()) % 2:
        raise GaveUp("it is no polynomial of even degree")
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
    raise GaveUp("the highest powers give no radius")


def radius_of_interest(context: ProofContext, least: float) -> int:
    """A distance beyond which a sum of bell curves stays above `least`, a value of the minimised formula."""
    if is_polynomial(context.objective.formula, context.variables) and not context.problem.domain:
        return _radius_of_growth(context)
    margin = float(_level(context).value.amount) * context.sign - least
    bells = []
    for top, exponent, bottom in _shapes(context):
        if exponent.total_degree() != 2 or not bottom.is_ground:
            raise GaveUp("a term is no bell curve")
        origin = dict.fromkeys(exponent.gens, 0)
        eigenvalues = np.linalg.eigvalsh(np.array(sympy.hessian(exponent.as_expr(), exponent.gens), float))
        tilt = math.hypot(*(float(exponent.diff(x).eval(origin)) for x in exponent.gens))
        height = float(sum(map(abs, top.coeffs())) / abs(bottom.LC()))
        bells.append(
            (math.log(height) - float(exponent.TC()), top.total_degree(), tilt, eigenvalues[0] / 2.01)
        )
        if not eigenvalues[0] > 1e-9 * eigenvalues[-1]:
            raise GaveUp("a bell curve is flat in some direction")
    radius = 2
    while margin > 1e-9 * (1 + abs(least)) and radius < FARTHEST:
        # Each term is at most e^a·r^d·e^(br - cr²), which falls from here on if its logarithm does.
        falling = all(d / radius + b < 2 * c * radius for _, d, b, c in bells)
        largest = max(a + d * math.log(radius) + b * radius - c * radius**2 for a, d, b, c in bells)
        if falling and largest < math.log(margin / (2 * len(bells))):
            return radius
        radius += 1 + radius // 2
    raise GaveUp("the bell curves give no radius")
