"""Names that the writer brings in: `u = z - 2`, `e_i = ŷ_i - y_i`."""

import re
from collections.abc import Callable

from derive.calculus.rules import Rules
from derive.check.errors import Unclear
from derive.check.judging.asides import Asides
from derive.check.judging.chains import Chains, has_vectors
from derive.check.judging.cursor import Cursor
from derive.check.names.glossary import COUNTERS, Term
from derive.check.names.scope import Place, is_arithmetic
from derive.check.names.vectors import entries
from derive.check.reading.items import Side
from derive.check.values.digits import written
from derive.check.values.slots import STEP, as_slot
from derive.descend.rules import RATE, G, X
from derive.notation.tree import (
    Derivative,
    Group,
    Mul,
    Name,
    Neg,
    Node,
    Number,
    Vector,
    names_in,
    strip_brackets,
    substitute,
    walk,
)


class Definitions:
    def __init__(
        self, chains: Chains, cursor: Cursor, asides: Asides, go_on: Callable[[list[Side]], None]
    ) -> None:
        self.chains, self.cursor, self.quantities = chains, cursor, chains.quantities
        self.books, self.meaning, self.findings = chains.books, chains.meaning, chains.findings
        self.asides, self.go_on = asides, go_on

    def names_a_setting(self, sides: list[Side], term: Term | None) -> bool:
        """Take in `h = 0.1` or `t = 0.1`, where the letter would mean something else but for its value."""
        subject, number = sides[0].node, written(sides[1].node) if sides[1].node else None
        if not (term and number and number.places > 0 and len(sides) == 2 and isinstance(subject, Name)):
            return False
        settings = self.quantities.rule.settings
        free = term.kind in ("counter", "theory") or term.what == STEP
        free |= term.weak and term.what in self.quantities.rule.state and not self.cursor.seen_heading
        if (
            not free
            or term.index.kind != "plain"
            or number.value not in (float(s.amount) for s in settings.values())
        ):
            return False
        if term.what != STEP:
            self.meaning.own[subject] = as_slot(sides[1].node or subject)
        self.findings.note(sides, sides[1], "correct")
        return True

    def defines(self, sides: list[Side], term: Term | None) -> bool:
        """Take in a name of the writer's own."""
        subject, first, meaning = sides[0].node, sides[1].node, self.meaning
        if self._names_the_point(sides, term):
            return True
        if subject and first and not isinstance(subject, Name) and self._is_a_law(subject, first):
            self.findings.note(sides, sides[1], "correct")
            if len(sides) > 2:
                self.go_on([sides[0], *sides[2:]])
            return True
        if (
            isinstance(subject, Mul)
            and len(subject.factors) == 2
            and isinstance(subject.factors[1], Group | Vector)
        ):
            head = subject.factors[0]
            if isinstance(head, Name) and not meaning.glossary.term(head) and head not in meaning.own:
                raise Unclear("name", head)
        if isinstance(subject, Mul) and self._is_one_word(sides[0].text, subject):
            subject = Name(sides[0].text)
        if not isinstance(subject, Name) or first is None or (term and not term.weak):
            return False
        general = self.chains.is_general(first)
        if (
            term
            and (
                not general
                or term.what == X
                or self.chains.algebra.identity(subject, first, has_vectors(sides))
            )
            and not (general and term.signless and term.kind == "row")
        ):
            return False
        own = not term and meaning.terms_in(subject)
        if own and (not general or self.chains.algebra.identity(subject, first, has_vectors(sides))):
            return False
        if general and subject not in names_in(first):
            counted = subject.sub in (self.quantities.problem.index.stem, *COUNTERS) or subject.sup
            base = Name(subject.stem, mark=subject.mark) if counted else subject
            meaning.of(first, Place(0, row=0, counter=1))
            meaning.own[base] = first
            if term and term.kind == "row" and self._is_usual(term, first):
                self.findings.note(sides, sides[1], "correct")
            if len(sides) > 2:
                self.go_on([sides[0], *sides[2:]])
            return True
        self._own_number(sides, subject, first)
        return True

    def _names_the_point(self, sides: list[Side], term: Term | None) -> bool:
        """Take in `θ = (b, w)`, which says in what order the writer lists the variables."""
        subject, first, variables = sides[0].node, sides[1].node, self.quantities.problem.variables
        if not (term and term.what == X and term.index.kind == "plain" and isinstance(subject, Name)):
            return False
        listed = tuple(entries(strip_brackets(first))) if first else ()
        if not (len(listed) == len(variables) > 1 and set(listed) == set(variables)):
            return False
        self.chains.doubts.usage.is_reordered = listed != tuple(variables)
        self.findings.note(sides, sides[1], "correct")
        if len(sides) > 2:
            self.go_on([sides[0], *sides[2:]])
        return True

    def _is_one_word(self, text: str, product: Mul) -> bool:
        """Whether a run of letters such as `fx` is a name. Nobody solves for the cost times a variable."""
        names = names_in(product)
        is_a_word = text.isascii() and text.isalpha()
        return is_a_word and any(self.meaning.is_cost(n) or not self.meaning.knows(n) for n in names)

    def names_the_step(self, sides: list[Side], term: Term | None) -> bool:
        """Take in `dx = -0.1*g = 0.4`, where the name is more often that of a derivative."""
        subject, first = sides[0].node, sides[1].node
        if not (term and term.what == G and isinstance(subject, Name) and isinstance(first, Mul | Neg)):
            return False
        named = {each.what for each in self.meaning.terms_in(first)}
        numbers = {number.value for part in walk(first) if (number := written(part))}
        rate = self.books.right.exact(self.quantities.named(RATE, 0, 1))
        is_a_step = G in named and (RATE in named or rate in numbers)
        if not (is_a_step and len(sides) > 2 and self.chains.doubts.usage.guessed(subject)):
            return False
        self._own_number(sides, subject, first)
        return True

    def _is_a_law(self, left: Node, right: Node) -> bool:
        """Whether two sides in one letter that is no name of the problem's agree whatever it is."""
        names = list({*names_in(left), *names_in(right)})
        if len(names) != 1 or self.meaning.terms_in(names[0]) or names[0] in self.meaning.own:
            return False

        def worked_out(node: Node) -> Node:
            for name in node.by if isinstance(node, Derivative) else ():
                node = Rules(name).slope(node.of if isinstance(node, Derivative) else node)
            return node

        for text in ("0.37", "0.81", "2.3"):
            put_in: dict[Node, Node] = {names[0]: Number(text)}
            if not all(
                is_arithmetic(substitute(getattr(side, "of", side), put_in)) for side in (left, right)
            ):
                return False
            pair = [substitute(worked_out(side), put_in) for side in (left, right)]
            if not all(map(is_arithmetic, pair)) or not self.chains.algebra.agree(
                self.books.right.exact, pair[0], pair[1]
            ):
                return False
        return True

    def _is_usual(self, term: Term, formula: Node) -> bool:
        algebra = self.chains.algebra
        place = Place(algebra.probes[0], row=0)
        ours = self.quantities.at_point(term.what, place.point, 0)
        theirs = self.meaning.of(formula, place)[0]
        view = self.books.right.exact
        return abs(abs(view(ours)) - abs(self.quantities.calculate(theirs, view))) < 1e-9

    def _own_number(self, sides: list[Side], name: Name, first: Node) -> None:
        """`foo = 0.1*3.2 = 0.32`: its arithmetic can be checked, and its value may be one of the run's."""
        origin = self.cursor.origin
        lag = self.cursor.offsets.get(G, origin) - origin
        place = Place(self.cursor.point, origin=origin, gradient_lag=lag)
        self.meaning.own.pop(name, None)
        values = self.meaning.of(first, place)
        if len(values) == 1:
            self.meaning.own[name] = as_slot(values[0])
        if len(sides) > 2:
            self.chains.numbers_at(sides[1:], place)
        last = written(sides[-1].node) if sides[-1].node else None
        if last and self.asides.is_met(last):
            if len(sides) == 2:
                self.findings.note(sides, sides[1], "correct")
        elif not (
            len(sides) == 2 and re.match("(?i)tol|thresh|eps|max|steps|iter|epoch|score|mark", name.stem)
        ):
            self.findings.unread(sides, sides[1], Unclear("name", name))
