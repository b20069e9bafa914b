"""Krawczyk's test, which proves that a system of equations has a solution beside a point."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from derive.notation.enclosure import Enclosure, Precision, Undefined, reals
from derive.notation.evaluate import Bindings, Evaluator
from derive.notation.tree import Derivative, Name, Node


def has_simple_zero(equations: Sequence[Node], centre: Mapping[Name, Fraction], radius: Fraction) -> bool:
    """Whether as many formulas as unknowns vanish together within `radius`, with a regular Jacobian there.

    They do if a Newton step, taken in intervals, maps the box into its own interior.
    """
    precision = Precision()
    intervals = precision.intervals
    box: dict[Name, Any] = {x: precision.between(at - radius, at + radius) for x, at in centre.items()}
    at_centre, over_box = Evaluator(Bindings(centre), precision), Evaluator(Bindings(box), precision)

    def ends(evaluator: Evaluator, node: Node) -> Any:
        value = evaluator.value(node, None)
        return (precision.enclose(value) if isinstance(value, Fraction) else value).ends

    try:
        residuals = intervals.matrix([ends(at_centre, each) for each in equations])
        jacobian = [[ends(over_box, Derivative(each, (x,))) for x in centre] for each in equations]
        middle = reals().matrix([[Enclosure(entry, precision).middle for entry in row] for row in jacobian])
        inverse = intervals.matrix((middle**-1).tolist())
    except (Undefined, ZeroDivisionError):
        return False
    offsets = intervals.matrix([precision.between(-radius, radius).ends] * len(centre))
    image = (
        intervals.eye(len(centre)) - inverse * intervals.matrix(jacobian)
    ) * offsets - inverse * residuals
    return all(abs(side) < precision.enclose(radius).ends for side in image)
