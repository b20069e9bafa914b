"""Numbers that the curvature at the optimum gives, such as the largest rate that converges."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from derive.check.errors import Unclear
from derive.check.values.quantities import Quantities
from derive.check.values.slots import Slot
from derive.descend.rules import RATE
from derive.notation.tree import Name, Node

# From the least and the greatest curvature at the optimum.
THEORY: dict[Node, Callable[[float, float], float]] = {
    Name("lambda", "min"): lambda least, _: least,
    Name("lambda", "max"): lambda _, most: most,
    Name("h"): lambda _, most: most,
    Name("kappa"): lambda least, most: most / least,
    Name("alpha", "max"): lambda _, most: 2 / most,
    Name("alpha", "best"): lambda least, most: 2 / (least + most),
}
MODES = ("eigenvalue", "factor", "share")
"""Of each distinct eigenvalue, least first: its size, 1 - αλ, and its share of a variable's first error."""


def _hessian(quantities: Quantities, k: int, values: Callable[[Slot], float]) -> NDArray[np.float64]:
    size = len(quantities.parts)
    return np.array(np.nan_to_num([values(slot) for slot in quantities.hessian(k)])).reshape(size, size)


def is_flat(quantities: Quantities, k: int, values: Callable[[Slot], float]) -> bool:
    """Whether an optimum may be one of a whole line or surface of them."""
    sizes = np.abs(np.linalg.eigvalsh(_hessian(quantities, k, values)))
    return bool(sizes.min() < 1e-9 * max(sizes.max(), 1e-3))


def predicted(quantities: Quantities, what: Node, best: int, values: Callable[[Slot], float]) -> float:
    size = len(quantities.parts)
    eigenvalues, vectors = np.linalg.eigh(_hessian(quantities, best, values))
    sizes = np.abs(eigenvalues)
    if not (most := float(sizes.max())):
        raise Unclear("undefined")
    if what in THEORY:
        return THEORY[what](float(sizes[sizes > 1e-12 * most].min()), most)
    assert isinstance(what, Name)
    rounded = np.round(sizes / most, 9)
    distinct, part, mode = np.unique(rounded), int(what.sub[0]) - 1, int(what.sub[-1]) - 1
    if not (0 <= mode < len(distinct) and 0 <= part < size):
        raise Unclear("name", what)
    chosen = rounded == distinct[mode]
    if what.stem == "share":
        ends = zip(quantities.point(0), quantities.point(best), strict=True)
        error = [values(start) - values(end) for start, end in ends]
        return float(vectors[part, chosen] @ (vectors[:, chosen].T @ error))
    eigenvalue = float(sizes[chosen][0])
    return eigenvalue if what.stem == "eigenvalue" else 1 - values(Slot("rule", RATE)) * eigenvalue
