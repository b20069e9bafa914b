"""Whether a statement that does not hold is surely about the value that it was held to.

Only then is it wrong. Otherwise it may be a what-if, an abandoned attempt, a name used in another sense,
or a value from elsewhere in the run, and `Unclear` is raised.
"""

import math
import re
from collections.abc import Sequence

from msgspec.structs import replace

from derive.check.errors import Unclear
from derive.check.judging import cues
from derive.check.judging.context import Context
from derive.check.judging.senses import Senses, numbers_of
from derive.check.judging.usage import Usage, names_used
from derive.check.names.meaning import Meaning
from derive.check.names.scope import is_arithmetic
from derive.check.reading.items import Side
from derive.check.values.arithmetic import operands
from derive.check.values.books import Books
from derive.check.values.digits import Written, around, is_mistyped, written
from derive.check.values.slips import explanations
from derive.check.values.slots import Slot, slots_in
from derive.descend.rules import G, X
from derive.notation.tree import (
    INFINITY,
    Apply,
    E,
    Name,
    Neg,
    Node,
    children,
    names_in,
    strip_brackets,
    walk,
)

UPDATES_AHEAD, NEAR = 4, 0.2
Pairs = Sequence[tuple[Slot, Node]]


class Doubts:
    def __init__(self, books: Books, meaning: Meaning, context: Context) -> None:
        self.books, self.meaning, self.context = books, meaning, context
        self.quantities = books.quantities
        self.usage = Usage(meaning)
        self.senses = Senses(books, self.usage, context)
        self._formulas: set[Node] = set()
        """The subjects of the formulas that have held."""
        self._has_start = False
        """Whether the writer has shown which index the start has."""

    def confirm(self, subject: Node, slots: Sequence[Slot] = ()) -> None:
        """A statement about the subject has held: as a formula, if it has no slots."""
        self.usage.confirm(subject)
        if not slots:
            self._formulas.add(subject)
            self.context.lead_in = ""
        elif slots[0].what == X and slots[0].k == 0:
            self._has_start |= isinstance(subject, Name) and bool(subject.sub or subject.sup)
        elif slots[0].what == X and slots[0].k > 0:
            self.context.reach(slots[0].k)
        elif slots[0].k > (slots[0].kind == "rule"):
            # A value that rests on an update shows that the writer is on the run.
            self.context.reach(0)

    def about_number(self, sides: list[Side], side: Side, pairs: Pairs, has_held: bool) -> None:
        """`has_held` says whether an earlier side of the statement was right."""
        context = self.context
        subject, slot = sides[0].node, pairs[0][0]
        assert subject and side.node
        iterate = slot.k if slot.what == X and slot.k > 0 else -1
        if context.is_disowned() or (not has_held and context.is_other_case()):
            raise context.turn_aside(iterate)
        ends = numbers_of(sides[-1].node)
        mistyped = self._fit(pairs, ends, mistyped=True)
        self._check_the_reading(sides, side, slot, mistyped)
        if isinstance(subject, Name) and self._is_another_value(slot, ends):
            raise Unclear("words")
        if self.senses.has_another(sides, [each for each, _ in pairs]):
            raise Unclear("sense", subject)
        if self._names_something_else(sides, side, slot):
            raise self._doubt(next(iter(names_used(subject)), Name("e")))
        if is_arithmetic(subject):
            return self._about_arithmetic(subject)
        if self._counts_otherwise(subject, pairs, ends, len(sides) > 2):
            raise context.turn_aside(iterate)
        if has_held or (mistyped and not context.is_within_an_aside()):
            return None
        if self._is_aside(sides, slot):
            raise context.turn_aside(iterate)
        if rivalled := [name for name in names_in(subject)[:1] if self.usage.has_another_name(name)]:
            raise self._doubt(rivalled[0])
        guessed = self.usage.guessed(subject)
        is_loose = not self._is_pinned_down(subject, slot)
        if is_loose and self._fits_later(pairs, ends):
            raise self._doubt()
        is_loose = is_loose and not self._has_one_place(slot)
        if (guessed or is_loose) and not (context.is_plain() and self._resembles(sides, pairs, ends)):
            raise self._doubt(*guessed[:1])
        return None

    def about_formula(
        self, sides: list[Side], side: Side, is_solving: bool = False, is_conditional: bool = False
    ) -> None:
        context = self.context
        subject = sides[0].node
        assert subject
        if (
            context.is_disowned()
            or (context.is_other_case() and not is_conditional)
            or context.doubted_line == context.line
        ):
            raise context.turn_aside()
        self._check_the_reading(sides, side, None)
        if guessed := self.usage.guessed(subject):
            raise self._doubt(guessed[0])
        if side.sign == "≈" and not is_solving:
            raise Unclear("supposed")
        head = node.head if isinstance(node := strip_brackets(subject), Apply) else node
        term = self.meaning.term(head)
        if sides[0].text.startswith("g(") and self.quantities.label != G and not context.names_the_gradient():
            # After f, the next letter for a function is g.
            self.usage.misread.add(G.stem)
            raise self._doubt(G)
        restates = bool(term and term.what == self.quantities.label)
        again = subject in self._formulas
        negates = self.quantities.problem.maximize and isinstance(side.node, Neg)
        negates &= isinstance(head, Name) and not self.meaning.glossary.is_own(head)
        if restates and (context.reached or negates or not context.is_plain()):
            # From here on the letter may be that of another function.
            self.usage.misread.update(name.stem for name in names_used(head)[-1:])
            raise context.turn_aside()
        if (
            context.follows_an_aside()
            or (context.aside and (again or context.reached))
            or (not context.is_plain() and (again or context.reached) and not (is_solving or is_conditional))
            or (not cues.are_plain(context.lead_in) and again)
        ):
            raise context.turn_aside()

    def _doubt(self, name: Name | None = None) -> Unclear:
        """About a name, or else about the place in the run."""
        if not name:
            self.context.doubted_line = self.context.line
        else:
            self.usage.distrust(name)
        return Unclear("name" if name else "place", name)

    def _check_the_reading(
        self, sides: list[Side], side: Side, slot: Slot | None, mistyped: bool = False
    ) -> None:
        """Raise if the mathematics may have been cut out of its line wrongly, or a name in it misread."""
        subject = sides[0].node
        assert subject and side.node
        in_words = isinstance(subject, Name) and len(subject.stem) > 3 and sides[0].text.isalpha()
        if not mistyped and (
            self.context.statement.is_cut or (in_words and cues.qualifies(self.context.statement.before))
        ):
            raise Unclear("words")
        if guessed := self.usage.guessed(side.node):
            raise Unclear("name", guessed[0])
        if INFINITY in walk(side.node) or ("e" in self.usage.misread and E in walk(side.node)):
            raise Unclear("supposed")
        term = self.meaning.term(subject)
        if term and term.what != X and isinstance(subject, Name):
            # A writer who has `s = sqrt(G)` does not use both letters for one value.
            others = (self.meaning.term(name) for name in names_in(side.node) if name.stem != subject.stem)
            if any(other and other[:3] == term[:3] for other in others):
                raise self._doubt(subject)
        self.usage.check_notation(subject, side.node)
        if not slot:
            return
        values = list(self.books.current.likely(slot))
        # A number may be followed by its unit, or by the next statement.
        lead = re.match(r"(-?\d*\.?(\d*))(?<=\d)\s+[^\W\d]", side.text)
        if lead and any(abs(value - float(lead[1])) < 10.0 ** -len(lead[2]) for value in values):
            raise Unclear("words")
        first = side.node
        while not written(first) and children(first):
            first = children(first)[0]
        earlier, number = sides[sides.index(side) - 1].node, written(first)
        goes_on = earlier and is_arithmetic(earlier) and side is not sides[-1] and first is not side.node
        if goes_on and number and any(math.isclose(number.value, value, rel_tol=0.01) for value in values):
            raise Unclear("running")

    def _is_another_value(self, slot: Slot, ends: list[Written]) -> bool:
        """Whether a word before the name, as in "interim x", goes with another value of the same update."""
        before = self.context.statement.before
        label = before.rpartition(":")[0]
        if slot.kind != "rule" or slot.k < 1 or not (cues.qualifies(before) or cues.qualifies(label)):
            return False
        others = [self.quantities.named(name, slot.part, slot.k) for name in self.quantities.formulas]
        return any(self._fit([(other, other)], ends[:1]) for other in others if other.what != slot.what)

    def _names_something_else(self, sides: list[Side], side: Side, slot: Slot) -> bool:
        """Whether the form of a statement shows that its subject is not the value that it was taken for."""
        subject, term = sides[0].node, self.meaning.term(sides[0].node)
        assert side.node
        if term and term.what in self.quantities.problem.columns:
            # The data is given, so what is worked out is a prediction.
            return len(sides) > 2
        costs = [p for p in walk(side.node) if isinstance(p, Apply) and self.meaning.is_cost(p.head)]
        is_a_chord = self.quantities.is_gradient(slot) and len(costs) > 1
        return subject == E or is_a_chord

    def _about_arithmetic(self, subject: Node) -> None:
        """Words may be part of the sum, as in "the root of 61 = 7.81"."""
        before, after = self.context.statement.before.rpartition("§")[2], self.context.statement.after
        if re.search(r"\bof *$", before) or (written(subject) and before.strip()):
            raise Unclear("words")
        if re.search(r"degree|\bbase\b|\bmod\b", before + after):
            raise Unclear("words")

    def _is_aside(self, sides: list[Side], slot: Slot) -> bool:
        """Whether the writer may have left the run for another case."""
        quantities, context = self.quantities, self.context
        if context.doubted_line == context.line:
            return True
        term = self.meaning.term(sides[0].node)
        if (
            term
            and term.what in quantities.problem.columns
            and cues.NEW_DATA.search(context.statement.before)
        ):
            return True
        if slot.what == X and context.statement.after.startswith(":"):
            # In `x = -2: f' = 9` the first number only says where the second is taken.
            return True
        if slot.kind == "rule" and slot.k == 0 and context.reached:
            return True
        # A setting that is also given rightly is one of several that are tried.
        is_setting = slot.what in quantities.rule.settings and slot.k == 0
        if is_setting and (
            ("rule", slot.what) in self.usage.meant.values() or self._is_superseded(sides, slot, True)
        ):
            return True
        is_a_sum = quantities.problem.columns and (
            slot.what == quantities.label or quantities.is_gradient(slot)
        )
        if is_a_sum and slot.k >= 0 and context.is_on_one_row():
            return True
        if context.is_led_aside() or (context.follows_an_aside() and slot.what != X):
            return True
        if context.aside and 0 <= slot.k <= max(context.reached, context.aside[1] + 1):
            return True
        remarked = not (context.is_plain() and cues.are_plain(context.lead_in))
        entry = self.books.current.entries.get(slot)
        given = bool(entry and entry.sources) or (slot.what == X and 0 < slot.k <= context.reached)
        return (remarked and given) or self._is_superseded(sides, slot, remarked or bool(context.aside))

    def _counts_otherwise(self, subject: Node, pairs: Pairs, ends: list[Written], worked: bool) -> bool:
        """Whether the writer may count the rows of the data from 0, or the iterates from 1."""
        slot, term = pairs[0][0], self.meaning.term(subject)
        used = [each for _, node in pairs for each in slots_in(node)]
        if any(each.k > slot.k + 1 > 0 and each not in self.books.current.entries for each in used):
            # In `L = L1 + L2` the numbers do not count updates.
            return True
        if not term or term.index.kind != "number":
            return False
        if term.kind == "row":
            return self.meaning.has_row_zero
        first = [(Slot("rule", X, each.part, 1), side) for each, side in pairs]
        return (
            slot.what == X
            and slot.k == 2
            and worked
            and not (self._has_start or self.context.reached)
            and self._fit(first, ends)
        )

    def _is_superseded(self, sides: list[Side], slot: Slot, remarked: bool) -> bool:
        """Whether the writer says something, and then gives this value rightly."""
        term = self.meaning.term(sides[0].node)
        is_numbered = bool(term and term.index.kind == "number")
        later = (item.sides for item in self.context.after_a_remark(remarked))
        results = [numbers_of(each[-1].node) for each in later if each[0].node == sides[0].node]
        return any(self._fit([(slot, slot)], ends[:1]) if ends else is_numbered for ends in results)

    def _is_pinned_down(self, subject: Node, slot: Slot) -> bool:
        """Whether the working says which iterate and which row of the data a value belongs to."""
        terms = self.meaning.terms_in(subject)
        if any(term.kind == "row" and term.index.kind != "number" for term in terms):
            return False
        numbered = all(term.index.kind in ("number", "best") for term in terms)
        return self.context.is_placed or numbered or slot.k < 0 or self.quantities.is_given(slot)

    def _has_one_place(self, slot: Slot) -> bool:
        """Until the first update there is only the start, and some values are the same everywhere."""
        context = self.context
        if (
            not (context.reached or context.doubted_line or self.usage.misread)
            and context.is_plain()
            and slot.what != X
        ):
            return True
        if slot.kind == "formula":
            return not slots_in(slot.what) and context.is_plain()
        exact = self.books.right.exact
        return exact(slot) == exact(replace(slot, k=slot.k + 1))

    def _fits_later(self, pairs: Pairs, numbers: list[Written]) -> bool:
        """Whether the numbers are right for a later update, as when the checker has missed one."""
        exact = self.books.current.latest
        return len(numbers) == len(pairs) and any(
            all(
                slot.kind != "formula"
                and number.digits > 1
                and number.stands_for(exact(replace(slot, k=slot.k + on)))
                for (slot, _), number in zip(pairs, numbers, strict=True)
            )
            for on in range(1, UPDATES_AHEAD)
        )

    def _fit(self, pairs: Pairs, numbers: list[Written], mistyped: bool = False) -> bool:
        """Whether the numbers are the values, or with `mistyped` are so but for a digit."""
        return len(numbers) == len(pairs) and all(
            any(
                number.stands_for(value) or (mistyped and number.digits > 2 and is_mistyped(number, value))
                for value in self.books.current.likely(slot)
            )
            for (slot, _), number in zip(pairs, numbers, strict=True)
        )

    def _resembles(self, sides: list[Side], pairs: Pairs, numbers: list[Written]) -> bool:
        """Whether a wrong value is near the right one, or has the rule's shape or a known slip."""
        ledger, beside_another = self.books.current, len(sides) == 2 and self.context.shares_its_line()
        for at, (slot, side) in enumerate(pairs):
            number = numbers[at] if len(numbers) == len(pairs) else None
            value = number.value if number else self.quantities.calculate(side, ledger.latest)
            right = self.books.expected(slot)
            if math.isclose(value, right, rel_tol=NEAR):
                return True
            # A variable beside another value may only say where that is taken.
            if slot.what == X and beside_another and written(side):
                continue
            if number and number.digits > 1 and is_mistyped(number, right):
                return True
            if operands(self.quantities, slot, side):
                return True
            span = number.sources if number and number.digits > 1 else around(value)
            if value and any(span.low <= slipped <= span.high for _, slipped in explanations(ledger, slot)):
                return True
        return False
