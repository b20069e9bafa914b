"""Where an exact line search has more than one answer, as on |x| + |y|, the writer's choice stands."""

import math

from derive.check.values.arithmetic import WrittenArithmetic
from derive.check.values.digits import Span, written
from derive.check.values.ledger import Entry, Ledger
from derive.check.values.slots import STEP, Slot
from derive.descend.rules import RATE, G, X
from derive.descend.searches import Ray
from derive.notation.tree import Node


def adopt_tied_rate(ledger: Ledger, slot: Slot, side: Node) -> bool:
    """Go on from the rate that a side implies, if it is as good as the run's and none is implied yet."""
    quantities, k = ledger.quantities, slot.k
    rule, surface = quantities.rule, quantities.surface
    if not (rule.search and rule.searches_exactly and surface.snaps_to_kinks):
        return False
    if slot.kind != "rule" or slot.what not in (RATE, STEP, X) or quantities.is_given(slot):
        return False
    start = [*map(ledger.latest, quantities.point(k - 1))]
    gradient, searched = (
        [ledger.latest(quantities.named(name, part, k)) for part in quantities.parts]
        for name in (G, rule.search.direction)
    )
    rate_slot = quantities.named(RATE, 0, k)
    moved = [each for each, d in zip(quantities.point(k), searched, strict=True) if d]
    if any(each in ledger.entries for each in (rate_slot, *moved)):
        return False
    direction = [rule.search.sign * d for d in searched]
    origin, unit = {
        RATE: (0.0, 1.0),
        STEP: (0.0, searched[slot.part]),
        X: (start[slot.part], direction[slot.part]),
    }[slot.what]
    number = written(side)
    value = number.value if number else WrittenArithmetic(quantities, side, ledger.latest).value
    first = ledger.latest(rate_slot)
    if not unit or math.isnan(value + first):
        return False
    rounded_from = number.sources if number and number.places > 0 else ()
    rates = [(each - origin) / unit for each in (value, *rounded_from)]
    ray = Ray(surface, start, direction, gradient, quantities.batch(k))
    for rate in rates:
        if ray.is_as_good(rate, first):
            is_chosen = slot.what == RATE and rate == value
            ledger.put(rate_slot, Entry((rate,), () if is_chosen else (Span(min(rates), max(rates)),), True))
            return True
    return False
