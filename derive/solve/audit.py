"""The audit of a proof: no sample point may beat a minimum that it claims."""

from fractions import Fraction

from derive.notation.evaluate import Undefined
from derive.numeric.compiler import to_float
from derive.solve.numeric.objective import SearchObjective
from derive.solve.result import Finding

AUDIT_POINTS, AUDIT_WORK = 1_500, 1_500_000


def is_refuted(objective: SearchObjective, finding: Finding) -> bool:
    """Whether a claimed minimum is beaten at a sample point, or lies outside the domain."""
    if finding.kind != "global":
        return False
    if not all(
        objective.contains([c.value.amount for c in p.coordinates])
        for p in finding.best
        if all(c.value.exact for c in p.coordinates)
    ):
        return True
    count = min(AUDIT_POINTS, AUDIT_WORK // objective.cost)
    least = finding.best[0].value.value.amount * objective.sign
    if count < 10:
        return False
    points = objective.starts(count)
    points[::3] = finding.best[0].location + points[::3] / 50
    values = objective.values(points)
    if not values.min() < to_float(least) - 1e-9 * (1 + abs(to_float(least))):
        return False
    try:
        lowest = [Fraction(x) for x in points[values.argmin()]]
        return (
            objective.contains(lowest)
            and objective.exact(objective.formula, lowest).amount < least - (1 + abs(least)) / 10**12
        )
    except Undefined:
        return False
