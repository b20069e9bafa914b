"""Judging one number: against the right working, and after a mistake against the writer's own."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from typing import NamedTuple

from derive.check.result import Status
from derive.check.values.arithmetic import Pool, WrittenArithmetic, operands, parts_of, pool
from derive.check.values.digits import Span, Written, around, written
from derive.check.values.ledger import Entry, Ledger
from derive.check.values.quantities import Quantities
from derive.check.values.slips import Slip, explanations
from derive.check.values.slots import BRANCH, Slot, slots_in
from derive.check.values.ties import adopt_tied_rate
from derive.descend.rules import G, T, X
from derive.notation.tree import Name, Node

MOST_SLIPS = 3
UNSEEN_UNITS = 10
"""How many units of its last place a value may lose to rounding that is not shown, for each unit of scale."""


class Mistake(NamedTuple):
    """`operand` is a value that was put into the rule wrongly, with what it should have been."""

    expected: float
    slips: list[Slip]
    operand: tuple[Slot, Node, float] | None = None


class Books:
    def __init__(self, quantities: Quantities, deadline: float) -> None:
        self.quantities = quantities
        self.right = Ledger(quantities, deadline)
        self.own: Ledger | None = None
        """What follows from the writer's mistakes, once there is one."""
        self.trivial = False
        """Whether a mistake has left a gradient that never changes."""
        self.recent_sides: list[Node] = []
        """The last few sides, whose parts the next one may round."""
        self._branches: dict[tuple[object, ...], int] = {}

    @property
    def ledgers(self) -> list[Ledger]:
        return [self.own, self.right] if self.own else [self.right]

    @property
    def current(self) -> Ledger:
        return self.own or self.right

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Take back whatever is written meanwhile."""
        marks = [(ledger, len(ledger.journal)) for ledger in self.ledgers]
        try:
            yield
        finally:
            for ledger, mark in marks:
                ledger.undo(mark)

    def diverge(self) -> Ledger:
        self.own = self.own or self.right.copy()
        return self.own

    def branch(self, values: Sequence[Sequence[float]], point: int = 0, state: Iterable[float] = ()) -> int:
        """An iterate off the run, with the values that each variable may have there."""
        key = (point, *map(tuple, values))
        if key not in self._branches:
            k = self._branches[key] = point % BRANCH - BRANCH * (len(self._branches) + 1)
            held = dict(zip(self.quantities.point(k), map(tuple, values), strict=True))
            names = [(name, part) for name in self.quantities.rule.state for part in self.quantities.parts]
            for (name, part), value in zip(names, state, strict=False):
                held[Slot("rule", name, 0 if name in self.quantities.shared else part, k)] = (value,)
            for ledger in self.ledgers:
                for slot, options in held.items():
                    ledger.entries[slot] = Entry(options, pinned=True)
        return self._branches[key]

    def accept(self, pairs: Sequence[tuple[Slot, Node]], thorough: bool = True) -> Status | None:
        """Record the sides if each is right, or each is right given the writer's mistakes."""
        right, own = self.right, self.own
        if not own:
            return "correct" if self._all(right, pairs, thorough) else None
        slot = pairs[0][0]
        untouched = math.isclose(own.latest(slot), right.latest(slot), rel_tol=1e-3, abs_tol=1e-9)
        follows = self._all(own, pairs, thorough)
        mark = len(right.journal)
        if not self._all(right, pairs, thorough and (untouched or not follows)):
            return "carried" if follows else None
        if not follows:
            # The writer is back on the right values, so those are what they will go on from.
            for each in {*(each for each, _ in right.journal[mark:]), *(each for each, _ in pairs)}:
                held = right.entries[each].values if each in right.entries else ()
                own.put(each, Entry((right.exact(each), *held), pinned=True))
        return "correct"

    def stands_still(self, slot: Slot) -> bool:
        """Whether the writer's mistake has left nothing to work out for this value."""
        if not self.own or slot.kind != "rule" or slot.k <= 0:
            return False
        slopes = [Slot("rule", G, part, slot.k) for part in self.quantities.parts]
        if any(each in self.own.entries and self.own.entries[each].pinned for each in (slot, *slopes)):
            return False
        flat = not self.quantities.rule.state and not any(map(self.own.latest.fresh, slopes))
        return self.trivial or (flat and any(abs(self.right.exact(each)) > 1e-2 for each in slopes))

    def _all(self, ledger: Ledger, pairs: Sequence[tuple[Slot, Node]], thorough: bool) -> bool:
        mark = len(ledger.journal)
        if all(self._side(ledger, slot, side, thorough) for slot, side in pairs):
            return True
        ledger.undo(mark)
        if any(adopt_tied_rate(ledger, slot, side) for slot, side in pairs):
            if self._all(ledger, pairs, thorough):
                return True
            ledger.undo(mark)
        return False

    def holds(self, ledger: Ledger, slot: Slot, span: Span, places: int | None, thorough: bool) -> bool:
        if any(span.low <= value <= span.high for value in ledger.likely(slot)):
            return True
        return thorough and any(span.meets(each) for each in ledger.possible(slot, span, places))

    def _number(self, ledger: Ledger, slot: Slot, number: Written, thorough: bool) -> bool:
        span = number.sources
        if (
            slot.kind == "rule"
            and slot.k == 0
            and number.digits < 2
            and (slot.what != X or not number.places)
        ):
            # Nobody rounds a rate of 0.15 to 0.1.
            span = around(number.value)
        if not self.holds(
            ledger, slot, around(number.value) if slot.what == T else span, number.places, thorough
        ):
            return False
        if slot.what != T and not (
            slot.k == 0 and ledger.latest(slot) == number.value and slot.kind == "rule"
        ):
            ledger.write(slot, number.value, number)
        return True

    def quoted(self, ledger: Ledger, slot: Slot, number: Written, thorough: bool) -> bool:
        """A value that is used again may be rounded further, but not so far that it is another number."""
        entry = ledger.entries.get(slot)
        if entry and entry.values[-1] == number.value:
            return True
        if number.digits < 2 and number.places < 1 and (entry or slot.what == X):
            near = Span(
                number.value - 0.05 * abs(number.value) - 1e-9, number.value + 0.05 * abs(number.value) + 1e-9
            )
            if not self.holds(ledger, slot, near, None, False):
                return False
        return self._number(ledger, slot, number, thorough)

    def _side(self, ledger: Ledger, slot: Slot, side: Node, thorough: bool) -> bool:
        if number := written(side):
            return self._number(ledger, slot, number, thorough)
        arithmetic = WrittenArithmetic(self.quantities, side, ledger.latest)
        if math.isnan(arithmetic.value):
            return False
        mark, put_in = len(ledger.journal), operands(self.quantities, slot, side)
        if not (put_in and all(self.quoted(ledger, each, n, thorough) for each, n in _numbers(put_in))):
            ledger.undo(mark)
            # The quick look comes first, as every line after a mistake fails it in the right working.
            if not (thorough or self._gives(ledger, slot, arithmetic, False)):
                return False
            if self._miscopied(ledger, put_in or []) or not self._gives(ledger, slot, arithmetic, thorough):
                return False
        ledger.write(slot, arithmetic.value)
        return True

    def _miscopied(self, ledger: Ledger, put_in: list[tuple[Slot, Node]]) -> bool:
        """Whether just one number in the rule's line is off. Two may only be the same sum rearranged."""
        off = [
            (slot, number)
            for slot, number in _numbers(put_in)
            if not self.holds(ledger, slot, number.sources, number.places, True)
        ]
        if len(off) != 1 or off[0][0].what == Name("eps"):
            return False
        (slot, number), quantities = off[0], self.quantities
        entry = ledger.entries.get(slot)
        if quantities.is_given(slot) or (entry and (entry.sources or slot.what == X)):
            return True
        # A value that was never written may have been worked out from rounded ones.
        unseen = (
            2
            if quantities.is_parabola and slot.what == G
            else UNSEEN_UNITS * (1 + max(quantities.stated, default=0))
        )
        places = min(
            n.places
            for each, n in _numbers(put_in)
            if n == number or (n.places > 0 and not quantities.is_given(each))
        )
        gap = abs(number.value - ledger.latest(slot))
        return not gap <= min(0.2 * max(abs(number.value), abs(ledger.latest(slot))), unseen * 10.0**-places)

    def _gives(self, ledger: Ledger, slot: Slot, arithmetic: WrittenArithmetic, thorough: bool) -> bool:
        spans = [around(arithmetic.value, self.quantities.guard)]
        if self.holds(ledger, slot, spans[0], None, False):
            return True
        if slots_in(arithmetic.side):
            spans.append(around(self.quantities.calculate(arithmetic.side, ledger.exact)))
        if not thorough:
            return self.holds(ledger, slot, spans[-1], None, False)
        spans += arithmetic.readings(self.met(ledger, slot))
        targets = list(ledger.possible(slot, arithmetic.widest, None))
        if any(span.meets(target) for span in spans for target in targets):
            return True
        return self._with_requoted_point(ledger, slot, arithmetic)

    def _with_requoted_point(self, ledger: Ledger, slot: Slot, arithmetic: WrittenArithmetic) -> bool:
        """The side may round the point further than it was written, and work everything out from that."""
        mark = len(ledger.journal)
        numbers = [
            n for n in arithmetic.loose[1].values() if n.places > 0 and n.value not in self.quantities.stated
        ]
        for each in self.quantities.point(slot.k - (slot.kind == "rule")) if slot.k > 1 else ():
            held = ledger.latest(each)
            for number in numbers:
                if number.stands_for(abs(held)) and abs(held) != number.value:
                    ledger.write(each, math.copysign(number.value, held))
        if len(ledger.journal) > mark:
            spans = [around(arithmetic.value), *arithmetic.readings(self.met(ledger, slot))]
            if any(span.low <= ledger.latest.fresh(slot) <= span.high for span in spans):
                return True
        ledger.undo(mark)
        return False

    def met(self, ledger: Ledger, slot: Slot) -> Pool:
        found = pool(ledger, slot, [ledger.latest, ledger.exact])
        for side in self.recent_sides[-4:]:
            found.sizes.update(
                size for size in parts_of(self.quantities, side, ledger.latest) if size == size
            )
        return found

    def expected(self, slot: Slot) -> float:
        if not self.own:
            return self.right.exact(slot)
        entry = self.own.entries.get(slot)
        return entry.values[-1] if entry and entry.pinned else self.own.latest.fresh(slot)

    def blame(self, slot: Slot, side: Node) -> Mistake:
        """Explain a wrong side, and go on from it."""
        expected = self.expected(slot)
        own = self.diverge()
        number, arithmetic = written(side), WrittenArithmetic(self.quantities, side, own.latest)
        slips, values = _matching(own, slot, number or self._slack(own, slot, arithmetic))
        operand = None
        for each, node in operands(self.quantities, slot, side) or ():
            put_in = written(node)
            if put_in and not self.quoted(own, each, put_in, True):
                operand = operand or (each, node, self.expected(each))
                if not self.quantities.is_given(each):
                    more, full = _matching(own, each, put_in)
                    slips += more
                    own.put(each, Entry((*full, put_in.value), (put_in.sources,), True))
                    values += [own.exact.fresh(slot), own.view(slot.k - 1).fresh(slot)]
        if not math.isnan(arithmetic.value):
            own.put(slot, Entry((*values, arithmetic.value), (number.sources,) if number else (), True))
        return Mistake(expected, list({each.name: each for each in reversed(slips)}.values())[::-1], operand)

    def _slack(self, ledger: Ledger, slot: Slot, arithmetic: WrittenArithmetic) -> Span:
        """What a wrong side may stand for. A number copied from an earlier line stands for that value."""
        copied: dict[float, Span] = {}
        for each in ledger.recipe(slot).inputs:
            if each in ledger.entries:
                sizes = [abs(value) for value in ledger.likely(each)]
                sizes = [size for size in sizes if abs(size - sizes[0]) <= 0.01 * sizes[0]]
                copied[sizes[0]] = Span(min(sizes), max(sizes))
        return arithmetic.range({each: copied.get(n.value, n.sources) for each, n in arithmetic.soft.items()})


def _numbers(put_in: list[tuple[Slot, Node]]) -> list[tuple[Slot, Written]]:
    return [(slot, number) for slot, node in put_in if (number := written(node))]


def _matching(ledger: Ledger, slot: Slot, target: Written | Span) -> tuple[list[Slip], list[float]]:
    """The slips whose replay gives a number, and the values that they give in full."""
    span = target.sources if isinstance(target, Written) else target
    replayed = sorted(explanations(ledger, slot), key=lambda pair: pair[0].name)
    found = [(named, value) for named, value in replayed if span.low <= value <= span.high]
    for _, group in groupby(replayed, lambda pair: pair[0].reason) if not found else ():
        # The same slip from two mixes of precision brackets what it gives from the mixes between them.
        for (named, low), (_, high) in pairwise(sorted(group, key=lambda pair: pair[1])):
            if high - low < 0.01 * abs(high) and span.meets(Span(2 * low - high, 2 * high - low)):
                found.append((named, (span.low + span.high) / 2))
    centre = target.value if isinstance(target, Written) else (span.low + span.high) / 2
    if isinstance(target, Written) and not target.value:
        found = [(named, value) for named, value in found if abs(value) < 1e-9]
    if isinstance(target, Written) and target.digits < 3:
        # Beside a slip that gives a short number exactly, one that only rounds to it is chance.
        found = [(named, value) for named, value in found if math.isclose(value, centre)] or found
    slips = [named for named, _ in found]
    if len({named.name for named in slips}) > MOST_SLIPS:
        # A number this coarse is reached by chance, so only the closest replays are evidence.
        closest = list(
            dict.fromkeys(named.name for named, _ in sorted(found, key=lambda f: abs(f[1] - centre)))
        )
        slips = [named for named in slips if named.name in closest[:MOST_SLIPS]]
    return slips, list(dict.fromkeys(value for _, value in found))[:4]
