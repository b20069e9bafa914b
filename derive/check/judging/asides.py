"""Mathematics that is not an equation: inequalities, and numbers that are only mentioned."""

import re
from contextlib import suppress

from derive.check.errors import Unclear
from derive.check.judging.chains import Chains
from derive.check.judging.cues import SUPPOSES
from derive.check.judging.cursor import Cursor
from derive.check.names.scope import Place
from derive.check.reading.items import Side, Statement
from derive.check.values.arithmetic import operands
from derive.check.values.digits import Written, written
from derive.check.values.slots import Slot, as_slot
from derive.descend.rules import RATE, X
from derive.notation.evaluate import compare
from derive.notation.tree import (
    Name,
    Node,
)
from derive.steps.working import say

_DENIES = re.compile(
    r"\?|\b(?:no|not|false|fails?|reject\w*|violat\w+|check|test|need|want|require\w*|stop\w*|once|when|is)\b"
)
_RESULT = re.compile(r"\b(?:is|was|get|got|gives?|obtain|answer|result|reach\w*|becomes?|to|about|at)\W*$")


class Asides:
    def __init__(self, chains: Chains, cursor: Cursor) -> None:
        self.chains, self.cursor, self.quantities = chains, cursor, chains.quantities
        self.books, self.meaning, self.findings = chains.books, chains.meaning, chains.findings

    def inequality(self, statement: Statement, left: Side, right: Side) -> None:
        """One between numbers is a claim. One with a variable or a setting in it is a condition."""
        sides, words = [left, right], statement.before + statement.after
        if not (left.node and right.node):
            return self.findings.unread(sides, right if left.node else left) if not words.strip() else None
        terms = [term for node in (left.node, right.node) for term in self.meaning.terms_in(node)]
        if any(map(self.chains.is_general, (left.node, right.node))) or any(t.what == RATE for t in terms):
            return None
        try:
            place = Place(self.cursor.point, origin=self.cursor.origin)
            values = [self.meaning.of(node, place)[0] for node in (left.node, right.node)]
        except Unclear:
            return None
        gaps = [
            self.quantities.calculate(values[0], v) - self.quantities.calculate(values[1], v)
            for v in (self.books.current.latest, self.books.right.exact)
        ]
        if any(gap != gap or compare(gap, right.sign) or (not gap and right.sign != "≠") for gap in gaps):
            self.findings.note(sides, right, "correct")
        elif not self._is_a_test(statement):
            self.findings.wrong_formula(sides, right, say("check.wrong.inequality"), None, None, "")
        return None

    def _is_a_test(self, statement: Statement) -> bool:
        """Whether an inequality may be a test that is meant to fail, or about another case."""
        context, words = self.chains.context, statement.before + statement.after
        if self.quantities.rule.backtracks or context.aside or not context.is_meant():
            return True
        tests = re.search(r"\b(?:check|test|need|stop|once)", words)
        return context.is_other_case() or bool(
            tests or _DENIES.search(statement.after) or SUPPOSES.search(words)
        )

    def mention(self, side: Side, words: str, alone: bool, above: str) -> None:
        """What looks like a result must not pass unseen, even if nothing says what it is."""
        number = written(side.node) if side.node else None
        if number and number.places > 0 and (alone or _RESULT.search(words)):
            if not (SUPPOSES.search(words) or self.is_met(number, not alone or bool(above))):
                self.findings.unread([side], side, Unclear("mention"))
        elif (
            alone
            and not number
            and not self._is_data(side.text)
            and re.search(r"\d.*[-+*/×·^(]|[-+*/×·^(].*\d", side.text)
            and not re.fullmatch(r"\(?\d+\)|[\d/-]{8,10}", side.text)
        ):
            self.findings.unread([side], side, Unclear("mention") if side.node else None)

    def _is_data(self, text: str) -> bool:
        """Whether it only lists rows of the data, as in "Batch 1: (1, 3), (2, 5)"."""
        if not self.quantities.problem.columns or not re.fullmatch(
            r"[\\{}\[\]\s,]*(?:\([^()]*,[^()]*\)[\\{}\]\s,]*)+", text
        ):
            return False
        return {float(size) for size in re.findall(r"\d*\.?\d+", text)} <= self.quantities.stated

    def is_met(self, number: Written, near_words: bool = False) -> bool:
        """Whether a number is one that the working has reached, or is about to."""
        quantities, ledger, k = self.quantities, self.books.current, self.cursor.point
        slots = [
            *quantities.point(k + 1),
            quantities.at_point(quantities.label, k),
        ]
        slots += [quantities.at_point(quantities.label, k + 1), *quantities.point(max(k, 1))]
        with suppress(Unclear):
            ends = [Place(at) for at in {k, k + 1, *self.cursor.reached}] if near_words else []
            slots += [as_slot(self.meaning.of(Name("distance"), end)[0]) for end in ends]
        sizes = {
            size for slot in slots for size in (*self.books.met(ledger, slot).sizes, abs(ledger.latest(slot)))
        }
        sizes.update(abs(entry.values[-1]) for slot, entry in ledger.entries.items())
        low, high = sorted(map(abs, number.sources)) if number.value else (0, number.sources.high)
        return any(low <= size <= high for size in (*sizes, *quantities.stated))

    def updates(self, node: Node) -> Name | None:
        """The variable that some arithmetic updates, if it has the rule's shape and its rate."""
        found = []
        for part, name in enumerate(self.quantities.problem.variables):
            put_in = dict(
                operands(self.quantities, Slot("rule", X, part, self.cursor.reached[part] + 1), node) or ()
            )
            numbers = {slot.what: (written(n), self.books.current.latest(slot)) for slot, n in put_in.items()}
            same = {what for what, (number, value) in numbers.items() if number and number.value == value}
            if RATE in same:
                found.append((X not in same, self.cursor.reached[part], part, name))
        return min(found)[3] if found else None
