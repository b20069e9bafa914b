"""Names that other courses use for other values, where the number that is written bears that out."""

import math

from derive.check.judging.context import ITEMS_AHEAD, Context
from derive.check.judging.usage import Usage
from derive.check.names.vectors import entries
from derive.check.reading.items import Side, Statement
from derive.check.values.books import Books
from derive.check.values.digits import Written, written
from derive.check.values.slots import MOST_ROWS_BY_HAND, Slot
from derive.descend.rules import RATE
from derive.notation.tree import Name, Node, strip_brackets

CLOSE = 0.01


def numbers_of(side: Node | None) -> list[Written]:
    """The entries of a side, if each is a lone number."""
    found = [written(entry) for entry in entries(strip_brackets(side))] if side else []
    return [number for number in found if number] if all(found) else []


def _is_close(number: Written, value: float) -> bool:
    return (number.digits > 1 and number.stands_for(value)) or math.isclose(
        number.value, value, rel_tol=CLOSE
    )


class Senses:
    def __init__(self, books: Books, usage: Usage, context: Context) -> None:
        self.usage, self.context = usage, context
        self.quantities, self.exact = books.quantities, books.right.exact

    def has_another(self, sides: list[Side], slots: list[Slot]) -> bool:
        subject, numbers = sides[0].node, numbers_of(sides[-1].node)
        if not isinstance(subject, Name) or len(numbers) != len(slots):
            return False
        if slots[0].what == RATE:
            # These methods scale the rate, and many books give the scaled one the same letter.
            adapts = self.quantities.rule.definition.direction.scaling == "adaptive"
            is_numbered = subject.sub not in ("", "0") or bool(subject.sup)
            return adapts and (is_numbered or len(sides) > 2)
        if subject.stem.lower() == "mse" and not self.usage.glossary.is_own(subject):
            return self._is_mean_square(slots[0], numbers[0])
        return slots[0].what in self.quantities.rule.state and all(
            slot.k > 0 and self._is_other_state(slot, number)
            for slot, number in zip(slots, numbers, strict=True)
        )

    def _is_mean_square(self, slot: Slot, number: Written) -> bool:
        """The cost may be half of the mean squared error, or the sum."""
        quantities = self.quantities
        residual = quantities.passes.residual
        if not residual or quantities.problem.rows > MOST_ROWS_BY_HAND:
            return False
        errors = [quantities.at_point(residual[0], slot.k, row) for row in range(quantities.problem.rows)]
        return _is_close(number, sum(value * value for value in map(self.exact, errors)) / len(errors))

    def _is_other_state(self, slot: Slot, number: Written) -> bool:
        """Some books call Adam's first moment v, and then have no m."""
        later = [
            item.sides[0].node for item in self.context.ahead[-ITEMS_AHEAD:] if isinstance(item, Statement)
        ]
        used = {*self.usage.meant, *(node.stem for node in later if isinstance(node, Name))}
        return any(
            _is_close(number, self.exact(self.quantities.named(name, slot.part, slot.k)))
            for name in self.quantities.rule.state
            if name != slot.what and name.stem not in used and ("rule", name) not in self.usage.meant.values()
        )
