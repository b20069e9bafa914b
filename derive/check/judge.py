"""Going through a working in order, and deciding what each statement is about."""

import re
from collections.abc import Callable
from itertools import pairwise

from derive.check.chains import Chains, has_vectors
from derive.check.cursor import START, Cursor
from derive.check.digits import Written, written
from derive.check.glossary import Glossary, Term
from derive.check.literals import Arithmetic, operands
from derive.check.meaning import Place
from derive.check.prose import Mention
from derive.check.quantities import Slot, as_slot
from derive.check.reader import EQUALS, Heading, Item, Side, Statement
from derive.check.solving import OPTIMUM, SOLVED, Solving
from derive.check.stationary import Landscape
from derive.check.vectors import Unclear, entries
from derive.descend.rules import RATE, G, X
from derive.notation.evaluate import compare
from derive.notation.tree import (
    ZERO,
    Apply,
    Derivative,
    Group,
    Mul,
    Name,
    Node,
    Number,
    Vector,
    bare,
    names_in,
    walk,
)
from derive.steps.working import say

_LOCATES = re.compile(
    r"\b(?:at|when|for|with|if|given|where|substitut\w+|plug\w*(?: in)?|put\w*|using|suppose|try)(?: the point| point)?[\s,:]*$"
)
_SUPPOSES = re.compile(r"\b(?:if|suppose|would|were|had|try|tried|instead|unless|until|whether|e\.g)\b")
_DENIES = re.compile(
    r"\?|\b(?:no|not|false|fails?|reject\w*|violat\w+|check|test|need|want|require\w*|stop\w*|once|when|is)\b"
)
_RESULT = re.compile(r"\b(?:is|was|get|got|gives?|obtain|answer|result|reach\w*|becomes?|to|about|at)\W*$")
_SETS_TO_ZERO = re.compile(
    r"\b(?:set|solv|zero|stationary|critical|minim|maxim|optim|vanish|need|want|requir)"
)


class Judge:
    def __init__(self, glossary: Glossary, landscape: Callable[[], Landscape], deadline: float) -> None:
        self.chains = chains = Chains(glossary, landscape, deadline)
        self.quantities, self.books, self.meaning, self.findings = (
            chains.quantities,
            chains.books,
            chains.meaning,
            chains.findings,
        )
        self.cursor, self.solving = Cursor(self.quantities), Solving(chains)
        self.ahead: list[Item] = []
        """The items still to come, the next one last."""

    def heading(self, mention: Mention) -> None:
        self.cursor.enter(mention)
        self.solving.active &= mention.unit == "step"

    def statement(self, statement: Statement) -> None:
        sides = statement.sides
        self.chains.origin = self.cursor.origin
        if len(sides) == 1:
            return self._mention(statement)
        runs: list[list[Side]] = [[sides[0]]]
        for side in sides[1:]:
            if side.sign in EQUALS:
                runs[-1].append(side)
            else:
                runs.append([side])
        for run in runs:
            try:
                if len(run) > 1:
                    self._equalities(statement, run)
            except Unclear as error:
                self.findings.unread(run, run[1], error)
        for left, right in pairwise(runs):
            self._inequality(statement, left[-1], right[0])
        return None

    def _inequality(self, statement: Statement, left: Side, right: Side) -> None:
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
        if any(gap != gap or compare(gap, right.sign) or (not gap and right.sign != "≠") for gap in gaps):  # type: ignore[arg-type]
            self.findings.note(sides, right, "correct")
        elif not (
            _DENIES.search(statement.after)
            or _SUPPOSES.search(words)
            or re.search(r"\b(?:check|test|need|stop|once)", words)
        ):
            self.findings.wrong_formula(sides, right, say("check.wrong.inequality"), None, None, "")
        return None

    def _mention(self, statement: Statement) -> None:
        """A number or formula that is not in an equation. If it looks like a result, it must not pass unseen."""
        side, words = statement.sides[0], statement.before.rpartition("§")[2]
        alone = not re.search(r"[^\W\d]", statement.before + statement.after)
        number = written(side.node) if side.node else None
        shaped = side.node and (number or self._updates(side.node))
        if (
            shaped
            and alone
            and self.cursor.heading is not None
            and statement.when
            and len(self.quantities.parts) == 1
        ):
            name = self.quantities.problem.variables[0]
            statement.sides = [
                Side("", self.quantities.problem.spelled[name], side.line, name),
                side._replace(sign="="),
            ]
            return self.statement(statement)
        if number and number.places > 0 and (alone or _RESULT.search(words)):
            if not self._is_met(number):
                self.findings.unread([side], side, Unclear("mention"))
        elif alone and not number and re.search(r"\d.*[-+*/×·^(]|[-+*/×·^(].*\d", side.text):
            if not re.fullmatch(r"\(?\d+\)|[\d/-]{8,10}", side.text):
                self.findings.unread([side], side, Unclear("mention") if side.node else None)
        return None

    def _is_met(self, number: Written) -> bool:
        """Whether a number is one that the working has reached, or is about to."""
        quantities, ledger, k = self.quantities, self.books.current, self.cursor.point
        slots = [
            *quantities.point(k + 1),
            quantities.at_point(quantities.label, k),
            *quantities.point(k + 2)[:0],
        ]
        slots += [quantities.at_point(quantities.label, k + 1), *quantities.point(max(k, 1))]
        sizes = {
            size for slot in slots for size in (*self.books.met(ledger, slot).sizes, abs(ledger.latest(slot)))
        }
        sizes.update(abs(entry.values[-1]) for slot, entry in ledger.entries.items())
        low, high = sorted(map(abs, number.sources)) if number.value else (0, number.sources.high)
        return any(low <= size <= high for size in (*sizes, *quantities.stated))

    def _updates(self, node: Node) -> Name | None:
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

    def _equalities(self, statement: Statement, sides: list[Side]) -> None:
        sides = self._subject_first(sides)
        subject = sides[0].node
        if subject is None:
            self.findings.unread(sides, sides[0])
            if len(sides) > 2:
                self._equalities(statement, sides[1:])
            return
        term = self.chains.lead(subject)
        if term and term.kind == "counter":
            number = written(sides[1].node) if sides[1].node else None
            if (
                number
                and not number.places
                and number.value >= 0
                and subject != self.quantities.problem.index
                or (number and not self.quantities.problem.columns and not number.places)
            ):
                self.heading(Mention(int(number.value), "iteration", False, True, 0))
        elif not self._defines(sides, term) and not self._locates(statement, sides, term):
            self._claim(statement, sides, term)

    def _subject_first(self, sides: list[Side]) -> list[Side]:
        first = sides[0].node
        if first is None or names_in(first) or self.meaning.terms_in(first) or isinstance(bare(first), Apply):
            return sides
        named = next((side for side in sides[1:] if side.node and self.chains.lead(side.node)), None)
        if not named and (name := self._updates(first)):
            named = Side("", self.quantities.problem.spelled[name], sides[0].line, name)
        if not named and (written(first) or first == ZERO):
            named = next((side for side in sides[1:] if side.node and not written(side.node)), None)
        return [named, *(s._replace(sign=s.sign or "=") for s in sides if s is not named)] if named else sides

    def _defines(self, sides: list[Side], term: Term | None) -> bool:
        """Take in a name of the writer's own."""
        subject, first, meaning = sides[0].node, sides[1].node, self.meaning
        if (
            isinstance(subject, Mul)
            and len(subject.factors) == 2
            and isinstance(subject.factors[1], Group | Vector)
        ):
            head, inner = subject.factors
            if isinstance(head, Name) and not meaning.glossary.term(head) and head not in meaning.own:
                raise Unclear("name", head)
        if isinstance(subject, Apply) and isinstance(subject.head, Name) and not term and first:
            if subject.head not in meaning.functions and all(isinstance(arg, Name) for arg in subject.args):
                raise Unclear("name", subject.head)
        if not isinstance(subject, Name) or first is None or (term and not term.weak):
            return False
        general = self.chains.is_general(first)
        if term and (
            not general or term.what == X or self.chains.algebra.identity(subject, first, has_vectors(sides))
        ):
            if not (general and term.signless and term.kind == "row"):
                return False
        own = not term and meaning.terms_in(subject)
        if own and (not general or self.chains.algebra.identity(subject, first, has_vectors(sides))):
            return False
        if general and subject not in names_in(first):
            index = self.quantities.problem.index.stem
            base = Name(subject.stem, mark=subject.mark) if subject.sub == index or subject.sup else subject
            meaning.of(first, Place(0, row=0, counter=1))
            meaning.own[base] = first
            if term and term.kind == "row" and self._is_usual(term, first):
                self.findings.note(sides, sides[1], "correct")
            if len(sides) > 2:
                self._equalities(Statement(sides), [sides[0], *sides[2:]])
            return True
        self._own_number(sides, subject, first)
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
        place = Place(self.cursor.point, origin=self.cursor.origin)
        self.meaning.own.pop(name, None)
        values = self.meaning.of(first, place)
        if len(values) == 1:
            self.meaning.own[name] = as_slot(values[0])
        if len(sides) > 2:
            self.chains.numbers(sides[1:], sides[2:], [place], place)
        last = written(sides[-1].node) if sides[-1].node else None
        if last and self._is_met(last):
            self.findings.note(sides, sides[1], "correct") if len(sides) == 2 else None
        elif not (
            len(sides) == 2 and re.match("(?i)tol|thresh|eps|max|steps|iter|epoch|score|mark", name.stem)
        ):
            self.findings.unread(sides, sides[1], Unclear("name", name))

    def _coordinates(self, statement: Statement) -> dict[int, Node]:
        """The variables that a statement such as `z = 0.4` gives plain numbers."""
        sides = statement.sides
        term = self.chains.lead(sides[0].node) if len(sides) == 2 and sides[0].node else None
        if not (
            term and term.what == X and term.kind == "rule" and term.index.kind == "plain" and sides[1].node
        ):
            return {}
        if self.meaning.terms_in(sides[1].node) or names_in(sides[1].node) or self._updates(sides[1].node):
            return {}
        left = self.meaning.of(sides[0].node, Place(0, vectors=has_vectors(sides)))  # type: ignore[arg-type]
        right = entries(bare(sides[1].node))
        return {slot.part: node for slot, node in zip(left, right, strict=False) if isinstance(slot, Slot)}

    def _locates(self, statement: Statement, sides: list[Side], term: Term | None) -> bool:
        """Take in "at z = 1", which says where the next values are taken."""
        words = statement.before
        if not term or term.what != X or not _LOCATES.search(words) or OPTIMUM.search(words[-40:]):
            return False
        if (
            (statement.when and statement.when.after)
            or START.search(words[-40:])
            or not (at := self._coordinates(statement))
        ):
            return False
        group = [statement]
        for item in reversed(self.ahead[-len(self.quantities.parts) :]):
            more = (
                self._coordinates(item)
                if isinstance(item, Statement) and item.sentence == statement.sentence
                else {}
            )
            if not more or more.keys() & at.keys() or not isinstance(item, Statement):
                break
            at, group = at | more, [*group, item]
        following = next(
            (
                i
                for i in reversed(self.ahead[: len(self.ahead) + 1 - len(group)][-6:])
                if not isinstance(i, Statement) or len(i.sides) > 1
            ),
            None,
        )
        lead = (
            self.chains.lead(following.sides[0].node)
            if isinstance(following, Statement) and following.sides[0].node
            else None
        )
        used = following is not None and not isinstance(following, Heading) and not (lead and lead.what == X)
        if not (used or _SUPPOSES.search(words)):
            return False
        cursor, point = self.cursor, self.cursor.point
        nodes = [at.get(part) or Slot("rule", X, part, point) for part in self.quantities.parts]
        k = self.chains.locate(nodes, Place(point))
        in_update = cursor.heading is not None and not (cursor.updated or cursor.unanchored or cursor.after)
        ahead = self.chains.look_ahead(point)
        strict = (
            in_update
            and not _SUPPOSES.search(words)
            and k != point
            and not (ahead and self.chains.match(nodes, ahead))
        )
        del self.ahead[len(self.ahead) + 1 - len(group) :]
        for each in group:
            place = Place(point, vectors=has_vectors(each.sides))
            if strict and not ahead:
                self.chains.numbers(each.sides, each.sides[1:], [place], place)
            elif strict:
                marked = self.meaning.glossary.symbols
                names = [marked.of(ahead[part].what, part, point + 1) for part in self._coordinates(each)]  # type: ignore[arg-type]
                subject = each.sides[0]._replace(node=Vector(tuple(names)) if len(names) > 1 else names[0])
                self.chains.numbers([subject, each.sides[1]], each.sides[1:], [place], place)
            else:
                self.findings.note(each.sides, each.sides[1], "correct")
        cursor.at = point if strict and not ahead else k
        return True

    def _claim(self, statement: Statement, sides: list[Side], term: Term | None) -> None:
        subject, chains, vectors = sides[0].node, self.chains, has_vectors(sides)
        assert subject
        words = statement.before + statement.after
        if term and term.what in self.quantities.rule.settings and _SUPPOSES.search(statement.before):
            return None
        if term and term.index.kind == "best":
            return self.solving.solution(sides, sides[1:], True, [])
        rest = sides[1:]
        if chains.is_general(subject):
            if self._sets_to_zero(statement, sides, term):
                self.solving.active, self.solving.solved = True, set()
                if len(sides) == 2:
                    return self.findings.note(sides, sides[1], "correct")
                rest = rest[:-1]
            left = self._formulas(statement, sides, rest, term, vectors)
            if len(rest) < len(sides) - 1 or not left:
                return None
            rest = left
        if term and term.what == X and term.kind == "rule" and term.index.kind == "plain":
            return self._variable(statement, sides, rest, term)
        places, blamed = self._places(statement, term, rest, vectors)
        if term and term.kind != "rule" and term.index.kind == "plain" and not isinstance(subject, Apply):
            if (self.solving.active and chains.solution is not None) or (
                OPTIMUM.search(words) and not statement.when
            ):
                roots = self.solving.places(sides, False)
                sure = self.solving.active or self.cursor.heading is None
                places, blamed = [*roots, *places], roots[0] if roots and sure else blamed
        return self._on_the_run(sides, rest, term, places, blamed)

    def _on_the_run(
        self, sides: list[Side], rest: list[Side], term: Term | None, places: list[Place], blamed: Place
    ) -> None:
        outcome = self.chains.numbers(sides, rest, places, blamed)
        if outcome:
            finished = not rest[-1].node or all(map(written, entries(bare(rest[-1].node))))
            for slot in outcome.slots if term else ():
                self.cursor.note(slot, finished)
            if term and term.index.kind == "number" and term.kind != "row" and outcome.status != "wrong":
                self.cursor.keep(term, outcome.place)
            if term and term.kind == "rule" and term.what != G and outcome.slots[0].k >= 0:
                self.solving.active = False

    def _sets_to_zero(self, statement: Statement, sides: list[Side], term: Term | None) -> bool:
        last = sides[-1].node
        if not (term and term.what == G and last and all(entry == ZERO for entry in entries(bare(last)))):
            return False
        if sides[-1].sign != "=" or not all(
            side.node and self.chains.is_general(side.node) for side in sides[:-1]
        ):
            return False
        cursor = self.cursor
        numeric = cursor.at is not None or (
            cursor.heading is not None and not cursor.unanchored and not cursor.updated
        )
        return bool(_SETS_TO_ZERO.search(statement.before)) or not numeric

    def _formulas(
        self, statement: Statement, sides: list[Side], rest: list[Side], term: Term | None, vectors: bool
    ) -> list[Side]:
        """Judge the sides that are formulas, and return those that are left to be judged as numbers."""
        chains, subject, left = self.chains, sides[0].node, []
        assert subject
        counted = any(t.index.kind == "counter" and t.kind != "row" for t in self.meaning.terms_in(subject))
        in_run = self.cursor.heading is not None and not self.cursor.unanchored
        variable = bool(term and term.what == X and term.index.kind == "plain")
        for position, side in enumerate(rest):
            general = side.node and chains.is_general(side.node)
            if side.node is None:
                self.findings.unread(sides, side)
                continue
            if not general and (left or (term and not (counted and not in_run))):
                left.append(side)
                continue
            try:
                if chains.formula(sides, side, vectors):
                    continue
                numbers_follow = any(
                    later.node and not chains.is_general(later.node) for later in rest[position:]
                )
                differentiates = any(isinstance(part, Derivative) for part in walk(subject))
                rule = any(t.kind == "rule" and t.what != X for t in self.meaning.terms_in(side.node))
                if (
                    not term
                    and not counted
                    and self._is_equation(sides, side, differentiates and bool(general))
                ):
                    self.solving.equation(sides, rest[position:])
                    break
                if (
                    variable
                    and not rule
                    and (self.solving.active or self.solving.status(sides, side))
                    and not in_run
                    and subject not in names_in(side.node)
                ):
                    self.solving.equation(sides, [side])
                elif not general or ((in_run or numbers_follow) and self._part_substituted(side.node, term)):
                    left.append(side)
                else:
                    chains.wrong_formula(sides, side, vectors)
            except Unclear as error:
                self.findings.unread(sides, side, error)
        return left

    def _is_equation(self, sides: list[Side], side: Side, differentiates: bool) -> bool:
        assert sides[0].node and side.node
        if (
            any(t.kind == "rule" and t.what not in (X, G) for t in self.meaning.terms_in(sides[0].node))
            or differentiates
        ):
            return False
        if self.cursor.at is not None or (
            self.cursor.heading is not None and not self.cursor.unanchored and not self.solving.active
        ):
            return side.node == ZERO and bool(self.solving.status(sides, side))
        if self.solving.active or side.node == ZERO or self.solving.status(sides, side):
            return True
        place = Place(self.cursor.point)
        return (
            not self.chains.is_general(side.node)
            and not self.chains.attempt(sides[0].node, side.node, [place])
            and not self.cursor.seen_iterate
        )

    def _part_substituted(self, node: Node, term: Term | None) -> bool:
        """Whether a formula has had numbers put in for some of its names, and so holds at one point only."""
        if term and term.kind == "rule" and term.what != G:
            stated = self.quantities.stated | {1.0, 2.0}
            return (
                any(isinstance(p, Number) and float(p.text) not in stated for p in walk(node))
                or self.cursor.heading is not None
            )
        parts = {t.part for t in self.meaning.terms_in(node) if t.what == X}
        return None not in parts and len(parts) < len(self.quantities.parts)

    def _number(self, rest: list[Side]) -> Written | None:
        return written(entries(bare(rest[0].node))[0]) if rest[0].node else None

    def _variable(self, statement: Statement, sides: list[Side], rest: list[Side], term: Term) -> None:
        cursor, solving, vectors = self.cursor, self.solving, has_vectors(sides)
        number = self._number(rest) if len(rest) == len(sides) - 1 else None
        followed = bool(self.ahead) and not isinstance(self.ahead[-1], Heading)
        options = cursor.for_variable(term, statement, number, self.books.current, followed)
        places = [Place(k, vectors=vectors, origin=cursor.origin) for k in options.points]
        blamed = Place(options.blamed, vectors=vectors, origin=cursor.origin)
        words, first = statement.before + " " + statement.after, rest[0].node
        updates = (
            len(rest) < len(sides) - 1
            or not first
            or self._updates(first)
            or (statement.when and statement.when.after)
        )
        if not updates and not START.search(statement.before[-60:]) and first and sides[0].node:
            optimum = bool(OPTIMUM.search(words)) and not re.search(r"minim.*maxim|maxim.*minim", words)
            optimum &= ("maxim" in words) == self.quantities.problem.maximize and "§" not in statement.before
            again = (term.part or 0) in solving.solved
            if solving.active and not (cursor.heading is not None and again):
                return solving.solution(sides, rest, optimum, places * again)
            said = OPTIMUM.search(words) or SOLVED.search(words)
            if (
                said
                or (not cursor.seen_iterate and cursor.heading is None)
                or (words.strip() and not statement.when)
            ):
                marks = [len(ledger.journal) for ledger in self.books.ledgers]
                on_run = self.chains.attempt(sides[0].node, first, places)
                solves = not on_run and self.chains.attempt(
                    sides[0].node, first, solving.places(sides, False)
                )
                for ledger, mark in zip(self.books.ledgers, marks, strict=True):
                    ledger.undo(mark)
                if solves or (not on_run and OPTIMUM.search(words) and not statement.when):
                    return solving.solution(sides, rest, optimum, [])
        if _SUPPOSES.search(statement.before) and number:
            return None
        return self._on_the_run(sides, rest, term, places, blamed)

    def _places(
        self, statement: Statement, term: Term | None, rest: list[Side], vectors: bool
    ) -> tuple[list[Place], Place]:
        cursor, number = self.cursor, self._number(rest)
        base = Place(cursor.point, origin=cursor.origin, vectors=vectors, counter=cursor.point)
        if term and term.index.kind == "number" and term.kind != "row":
            places = [base._replace(origin=each) for each in cursor.origins(term, number, self.books.right)]
            if term.kind != "rule":
                places = [p._replace(point=max(term.index.number + p.origin, 0)) for p in places]
        elif term and term.what == X and term.kind == "rule":
            last = cursor.reached[term.part or 0]
            start = cursor.point if cursor.heading is not None and not cursor.unanchored else last
            pending = cursor.pending and cursor.pending.what == X and cursor.pending.part == (term.part or 0)
            points = [last - 1, last] if pending and number else [start, last, max(last - 1, 0)]
            points = [start, last] if term.index.kind == "old" else points[: 2 + bool(number)]
            places = [base._replace(point=k, counter=k) for k in dict.fromkeys(points)]
        else:
            options = cursor.for_other(term, statement, number)
            points = (
                [options.blamed, *options.points] if options.blamed == options.points[0] else options.points
            )
            places = [base._replace(point=k, counter=max(k, 0)) for k in dict.fromkeys(points)]
        terms = [term] if term else self.meaning.terms_in(statement.sides[0].node or ZERO)
        if any(each.signless for each in terms):
            places += [place._replace(flipped=True) for place in places]
        if any(each.what == G for each in terms) and self.quantities.gradients[-1] != G and cursor.at is None:
            places = [*(place._replace(ahead=True) for place in places), *places]
        if term and term.what == self.quantities.label and self.quantities.descent.spec.batch:
            places += [place._replace(batch_cost=True) for place in places]
        return places, next((place for place in places if place.point != -1), places[0])
