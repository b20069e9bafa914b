"""Where in the run a working has got to, and so which update a plain `z` or "gradient" belongs to."""

import re
from typing import NamedTuple

from derive import limits
from derive.check.judging.cues import START
from derive.check.names.glossary import Term
from derive.check.names.scope import Place
from derive.check.reading.items import Mention, Statement
from derive.check.values.digits import Written
from derive.check.values.ledger import Ledger
from derive.check.values.quantities import Quantities
from derive.check.values.slots import STEP, Slot
from derive.descend.rules import G, X

_SAYS_LAST = re.compile(r"\b(?:final|last|in the end|answer)")
_SAYS_NEW = re.compile(r"\b(?:new|updated?|next|becomes?|gives?|get)\b")


class Options(NamedTuple):
    """The iterates that a statement may be about, likeliest first, and the one to hold it to if none fits."""

    points: list[int]
    blamed: int


class Cursor:
    def __init__(self, quantities: Quantities) -> None:
        self.quantities = quantities
        self.reached = [0 for _ in quantities.parts]
        self.written = list(self.reached)
        """The last iterate that was written of each variable. `reached` takes them to move together."""
        self.heading: int | None = None
        self.after = False
        """Whether the heading speaks of the end of its update."""
        self.unanchored = False
        """Whether the heading may count something other than updates from 1."""
        self.shift = self.origin = 0
        self.seen_heading = self.seen_iterate = False
        self.at: int | None = None
        """A point that the writer has named, as in "at z = 1"."""
        self.pending: Slot | None = None
        """A value whose arithmetic was written, but not yet its result."""
        self.row: int | None = None
        """The row of the data that the writer was last working on."""
        self.epoch: int | None = None
        """The epoch in hand, where an epoch is several updates."""
        size = quantities.descent.spec.batch
        self.per_epoch = -(-quantities.problem.rows // size) if size else 1
        self.offsets: dict[object, int] = {}

    @property
    def point(self) -> int:
        """The iterate from which the update in hand starts."""
        done = min(self.reached)
        return done if self.heading is None else max(self.heading - (not self.after), 0)

    @property
    def in_run(self) -> bool:
        return self.heading is not None and not (self.unanchored or self.after)

    @property
    def updated(self) -> bool:
        return self.heading is not None and min(self.reached) >= self.heading

    def is_placed(self, statement: Statement) -> bool:
        """Whether something says which update a statement is in. A heading says so until that is done."""
        return bool(statement.when) or self.at is not None or (self.heading is not None and not self.updated)

    def number_of(self, mention: Mention) -> int:
        if mention.number is None:
            return max(self.reached) + 1
        number = mention.number + (0 if mention.after else self.shift)
        if mention.unit == "epoch":
            number *= self.per_epoch
        elif self.epoch and number <= self.per_epoch:
            number += (self.epoch - 1) * self.per_epoch
        return min(number, limits.WORK_ITERATION + 3)

    def enter(self, mention: Mention) -> None:
        if mention.unit == "epoch" and self.per_epoch > 1 and not mention.after and mention.number:
            self.epoch = min(mention.number, limits.WORK_ITERATION // self.per_epoch + 1)
            self.reached = [(self.epoch - 1) * self.per_epoch for _ in self.reached]
            return self.leave()
        if not mention.after and mention.number and mention.unit != "step":
            # A summary may have given the last iterate before the working starts.
            self.reached = [min(k, mention.number + self.shift - 1) for k in self.reached]
            self.seen_heading &= not self.after and self.heading is not None
        self.unanchored = (
            not mention.after and not max(self.reached) and (self.seen_heading or mention.number == 0)
        )
        self.heading, self.after = self.number_of(mention), mention.after
        self.seen_heading, self.at, self.pending = True, None, None
        return None

    def leave(self) -> None:
        self.heading, self.after, self.at = None, False, None

    def note(self, slot: Slot, finished: bool) -> None:
        """A value of the run has been written."""
        self.pending = None if finished else slot
        if slot.kind != "rule" or slot.k < 0:
            return
        if slot.k and self.heading is not None and self.unanchored and not self.after:
            self.shift, self.heading, self.unanchored = self.shift + slot.k - self.heading, slot.k, False
        if slot.what == G and self.heading is None:
            self.reached = [max(k, slot.k - 1) for k in self.reached]
        if slot.what == X:
            self.seen_iterate, self.at = True, None
            if slot.k:
                self.reached = [max(k, slot.k - 1) for k in self.reached]
                self.reached[slot.part] = self.written[slot.part] = slot.k
                if self.heading is not None and slot.k > self.heading:
                    self.heading = slot.k

    def for_variable(
        self, term: Term, statement: Statement, number: Written | None, ledger: Ledger, followed: bool
    ) -> Options:
        """`followed` says whether more working comes before the next heading."""
        part = term.part or 0
        last, when, words = self.reached[part], statement.when, statement.before.rpartition("§")[2]
        if when and (when.after or not when.leads):
            k = self.number_of(when)
            return Options([k] if when.after else [k, k - 1], k)
        if START.search(statement.before[-60:]) and number:
            return Options(list(dict.fromkeys([self.point, 0, last])), self.point)
        pending = self.pending if self.pending and self.pending.what == X else None
        if pending and (pending.part == part or term.part is None):
            return Options([pending.k, pending.k + 1], pending.k + (not number and self.heading is None))
        new = last + 1 if self.heading is None or self.unanchored else self.heading
        if self.heading is not None and self.unanchored and self.heading > 1:
            return Options(
                [last + 1, self.heading, *[last] * bool(number)], last + bool(max(self.reached) or not number)
            )
        if self.heading is not None and (self.after or last >= self.heading > 0):
            return Options([self.heading, *[self.heading + 1] * (not number)], self.heading)
        if self.heading is None and self.written[part] < last and term.part is not None:
            # One variable may be taken through all its updates before the next.
            return Options([new, last, self.written[part] + 1], new)
        if not number:
            return Options(
                [new, *[last] * (self.heading is None and last > 0), *[new + 1] * (self.heading is None)], new
            )
        old = new - 1
        copied = ledger.latest(Slot("rule", X, part, old)) == number.value
        if self.heading is not None or Slot("rule", G, part, new) in ledger.entries:
            # A variable whose partial derivative is zero has been updated, though it stays where it was.
            copied = copied and ledger.latest(Slot("rule", X, part, new)) != number.value
        if self.heading is not None:
            may_be_old = (followed or old == 0) and not _SAYS_NEW.search(words)
            return Options(
                [old, new] if copied and may_be_old else [new, *[old] * may_be_old],
                new if self.heading else 0,
            )
        earlier = list(range(old - 1, max(old - 50, -1), -1)) if len(statement.before.split()) > 2 else []
        steps = self.quantities.descent.spec.steps
        if steps and steps <= limits.WORK_ITERATION and _SAYS_LAST.search(statement.before + statement.above):
            return Options([old, new, steps], steps)
        if when and when.unit == "epoch" and self.per_epoch > 1:
            return Options([self.number_of(when), new, old], self.number_of(when))
        restated = copied and (old == 0 or bool(words.strip()))
        return Options([old, new] if restated else [new, old, *earlier], new)

    def for_other(self, term: Term | None, statement: Statement, number: Written | None) -> list[int]:
        """The iterates for a gradient, a cost, a piece of state or a formula in them, likeliest first."""
        point, when = self.point, statement.when
        by_update = bool(term and term.kind == "rule" and term.what != G and term.what != STEP)
        if when and (when.after or not when.leads):
            k = self.number_of(when)
            points = [k - by_update] if when.after else [k - 1] if by_update else [k - 1, k]
            return [*points, *[k - 1] * bool(when.after and term and term.what == G)]
        if self.heading is not None and self.unanchored:
            points = [min(self.reached), point]
        elif by_update and self.after:
            points = [max(point - 1, 0)]
        elif self.heading is not None and self.updated and not self.after:
            points = [point] if by_update else [point + 1, point]
        elif term and term.kind != "rule" and self.heading is not None and not self.after:
            points = [point, point + 1]
        else:
            points = [point, *[point - 1] * (point > 0 and not (term and term.what == G))]
        if term and term.what in self.quantities.rule.state and number and point == 0:
            start = bool(START.search(statement.before)) or (number.value == 0 and not self.pending)
            return [-1, *points] if start else [*points, -1]
        if when and when.unit == "epoch" and self.per_epoch > 1:
            points.append(self.number_of(when))
        if START.search(statement.before[-40:]) and not by_update:
            points = [0, *points]
        points = [self.at, *points] if self.at is not None and not by_update else points
        return list(dict.fromkeys(points))

    def origins(self, term: Term, number: Written | None, ledger: Ledger) -> list[int]:
        """What may be added to the index of `z_3`, `g_3` or `J_3`. A writer keeps to one way of counting."""
        if term.what == X:
            start = ledger.exact(Slot("rule", X, term.part or 0, 0))
            if not self.seen_iterate and term.index.number == 1 and number and number.value == start:
                moved = ledger.exact(Slot("rule", X, term.part or 0, 1)) != start
                return [-1, 0] if moved else [0]
            return [self.origin]
        if term.what in self.offsets:
            return [self.offsets[term.what]]
        if term.kind != "rule":
            return [self.origin, self.origin - 1]
        ways = [self.origin, self.origin + 1]
        return sorted(
            ways,
            key=lambda origin: (term.index.number + origin < 1, term.index.number + origin != self.point + 1),
        )

    def keep(self, term: Term, place: Place) -> None:
        if term.what == X:
            self.origin = place.origin
        elif term.index.number or term.what not in self.quantities.rule.state:
            self.offsets[term.what] = place.origin
