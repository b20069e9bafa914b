"""Whether a line of arithmetic gives a value, when the numbers in it may be rounded."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from derive.check.values.digits import Span, Written, around, noise, written
from derive.check.values.ledger import Ledger, View
from derive.check.values.quantities import Quantities
from derive.check.values.slots import ALL_DATA, Slot, slots_in
from derive.notation.tree import (
    Add,
    Call,
    Div,
    Group,
    Mul,
    Name,
    Neg,
    Node,
    Number,
    Pow,
    children,
    rebuild,
    strip_brackets,
    walk,
)

MOST_POOLED = 400
Operands = list[tuple[Slot, Node]]


class Pool(NamedTuple):
    """The sizes of numbers that a right working meets, and what the writer's own results stand for."""

    sizes: set[float]
    stands_for: dict[float, set[float]]


def operands(quantities: Quantities, slot: Slot, side: Node) -> Operands | None:
    """The number that was put in for each name, if the side has the very shape of the rule's line."""
    formula = quantities.whole.get(slot.what) if slot.kind == "rule" and slot.k % ALL_DATA else None
    found: list[tuple[Name, Node]] = []
    if formula is None or not _unify(formula, side, found):
        return None
    placed = [(quantities.named(name, slot.part, slot.k), number) for name, number in found]
    return sorted(placed, key=lambda pair: quantities.rank(pair[0]))


def _unify(pattern: Node, side: Node, found: list[tuple[Name, Node]]) -> bool:
    pattern, side = strip_brackets(pattern), strip_brackets(side)
    if isinstance(pattern, Name):
        found.append((pattern, side))
        return written(side) is not None
    if type(pattern) is not type(side) or isinstance(pattern, Number):
        return pattern == side
    if isinstance(pattern, Call) and isinstance(side, Call) and pattern.function != side.function:
        return False
    ours, theirs = children(pattern), children(side)
    return len(ours) == len(theirs) and all(_unify(a, b, found) for a, b in zip(ours, theirs, strict=True))


def parts_of(quantities: Quantities, tree: Node, view: Callable[[Slot], float]) -> Iterator[float]:
    """The size of each part of a formula, and of each product or sum of two neighbouring parts."""
    for count, part in enumerate(walk(tree)):
        if count > MOST_POOLED:
            return
        if not isinstance(part, Group | Neg):
            yield abs(quantities.calculate(part, view))
        if isinstance(part, Mul | Add) and 2 < len(each := children(part)) < 8:
            for pair in pairwise(each):
                yield abs(quantities.calculate(type(part)(pair), view))


def pool(ledger: Ledger, slot: Slot, views: Sequence[View]) -> Pool:
    """Every number that is met on the way to a value, within its own update."""
    quantities, trees = ledger.quantities, []
    seen, waiting = {slot}, [slot]
    while waiting and len(seen) < MOST_POOLED:
        top = waiting.pop()
        recipe = ledger.recipe(top) if ledger.formulas else quantities.by_hand(top)
        trees += [recipe.tree] if recipe.tree else []
        new = [each for each in recipe.inputs if each not in seen]
        seen.update(new)
        waiting += [each for each in new if each.k == slot.k or each.kind != "rule"]
    sizes = {abs(value) for each in seen - {slot} for value in ledger.likely(each)}
    sizes.update(size for view in views for tree in trees for size in parts_of(quantities, tree, view))
    stands_for: dict[float, set[float]] = {}
    for each, entry in islice(reversed(ledger.entries.items()), MOST_POOLED // 4):
        if each.kind == "formula" and not entry.pinned:
            stands_for.setdefault(abs(entry.values[-1]), set()).update(
                abs(view.fresh(each)) for view in views
            )
    return Pool({size for size in sizes if not math.isnan(size)}, stands_for)


class WrittenArithmetic:
    """A side of an equation, whose decimals may each be the rounding of a longer number."""

    def __init__(self, quantities: Quantities, side: Node, view: Callable[[Slot], float]) -> None:
        self.quantities, self.side, self.view = quantities, side, view
        self.value = quantities.calculate(side, view)

    @cached_property
    def loose(self) -> tuple[Node, dict[Slot, Written]]:
        """The side with a slot in place of each number, other than a power."""
        numbers: dict[Slot, Written] = {}

        def loosen(node: Node) -> Node:
            if isinstance(node, Slot) and node.kind == "formula" and not slots_in(node.what):
                # A name of the writer's own stands for its arithmetic.
                return Group(loosen(node.what))
            if isinstance(node, Number) and (number := written(node)):
                numbers[slot := Slot("formula", node, -1)] = number
                return slot
            if isinstance(node, Pow) and isinstance(node.exponent, Number) and node.exponent.text.isdigit():
                return Pow(loosen(node.base), node.exponent)
            whole = isinstance(node, Div) and all(
                isinstance(n, Number) and n.text.isdigit() for n in children(node)
            )
            return node if whole else rebuild(node, loosen)

        return loosen(self.side), numbers

    def with_number(self, changed: Slot, value: float) -> float:
        tree, numbers = self.loose
        return self.quantities.calculate(
            tree, lambda s: value if s == changed else numbers[s].value if s in numbers else self.view(s)
        )

    def range(self, spans: dict[Slot, Span]) -> Span:
        """The side's values as each number moves within its span, to first order."""
        low, high = around(self.value, self.quantities.guard)
        for slot, span in spans.items():
            moves = [self.with_number(slot, end) - self.value for end in span]
            moves = [0.0, *(move for move in moves if not math.isnan(move))]
            low, high = low + 1.02 * min(moves), high + 1.02 * max(moves)
        return Span(low, high)

    @cached_property
    def soft(self) -> dict[Slot, Written]:
        """The numbers with enough digits to be taken for rounded ones without other evidence."""
        return {
            slot: number
            for slot, number in self.loose[1].items()
            if number.digits >= (2 if number.places > 0 else 3) and number.value not in self.quantities.stated
        }

    @cached_property
    def widest(self) -> Span:
        return self.range({slot: number.sources for slot, number in self.soft.items()})

    @property
    def loosest(self) -> Span:
        """As `widest`, where nothing shows which decimals are rounded."""
        stated, numbers = self.quantities.stated, self.loose[1].items()
        return self.range({s: n.sources for s, n in numbers if n.places > 0 and n.value not in stated})

    def readings(self, met: Pool) -> Iterator[Span]:
        """What the side may stand for, given the sizes of the numbers that a right working meets."""
        numbers, given = self.loose[1], self.quantities.stated
        if len(numbers) > MOST_POOLED // 4:
            yield self.widest
            return
        spans: dict[Slot, Span] = {}
        for slot, number in numbers.items():
            sources = [size for size in met.sizes if number.stands_for(size)]
            sources += met.stands_for.get(number.value, ())
            longer = [size for size in sources if abs(size - number.value) > noise(size)]
            if number.places <= 0:
                longer = [size for size in longer if abs(size - number.value) <= 0.07 * size]
            if number.digits < 2 and number.value in given:
                # This is the problem's own 0.1, and not 0.19 cut short.
                longer = [size for size in longer if size < number.value + 0.5 * 10.0**-number.places]
            yield from (around(self.with_number(slot, size)) for size in longer[:12])
            if not sources and slot in self.soft:
                spans[slot] = number.sources
            elif longer and number.places > 0 and number.value not in given:
                spans[slot] = Span(min(number.value, *longer), max(number.value, *longer))
        yield self.range(spans)
