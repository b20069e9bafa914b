"""Going through a working in order, and deciding what each statement is about."""

import re
from collections.abc import Callable
from itertools import pairwise

from derive.check.errors import Unclear
from derive.check.judging.asides import Asides
from derive.check.judging.by_value import ByValue
from derive.check.judging.chains import Chains, has_vectors
from derive.check.judging.cues import OPTIMUM, SOLVED, START, SUPPOSES
from derive.check.judging.cursor import Cursor
from derive.check.judging.definitions import Definitions
from derive.check.judging.formulas import Formulas
from derive.check.judging.lists import Lists
from derive.check.judging.locators import Locators
from derive.check.judging.places import Places
from derive.check.judging.solving import WrittenSolving
from derive.check.judging.trials import Trials
from derive.check.names.glossary import Glossary, Term
from derive.check.names.scope import Place
from derive.check.names.vectors import entries
from derive.check.reading.items import EQUALS, Heading, Mention, Side, Statement
from derive.check.values.digits import Written, written
from derive.check.values.slots import NO_ROW
from derive.check.values.stationary import StationaryPoints
from derive.descend.rules import RATE, G, X
from derive.notation.tree import (
    ZERO,
    Apply,
    Name,
    Vector,
    names_in,
    strip_brackets,
)


class Judge:
    def __init__(
        self, glossary: Glossary, landscape: Callable[[], StationaryPoints], deadline: float
    ) -> None:
        self.chains = chains = Chains(glossary, landscape, deadline)
        self.quantities, self.books, self.meaning, self.findings = (
            chains.quantities,
            chains.books,
            chains.meaning,
            chains.findings,
        )
        self.cursor, self.solving = Cursor(self.quantities), WrittenSolving(chains)
        self.formulas = Formulas(chains, self.cursor, self.solving)
        self.line = 0
        self.listed: tuple[tuple[int, int], Side] | None = None
        self.ahead, self.context = chains.ahead, chains.context
        self.asides, self.places = Asides(chains, self.cursor), Places(chains, self.cursor)
        self.locators = Locators(chains, self.cursor, self.asides, self.ahead)
        self.lists, self.by_value = Lists(chains, self.ahead), ByValue(chains, self.cursor)
        self.trials = Trials(chains, self.cursor, self.ahead)
        self.definitions = Definitions(
            chains, self.cursor, self.asides, lambda sides: self._equalities(Statement(sides), sides)
        )

    def heading(self, mention: Mention) -> None:
        self.cursor.enter(mention)
        self.trials.trial = None
        self.solving.active &= mention.unit == "step"

    def statement(self, statement: Statement) -> None:
        sides = statement.sides
        self.chains.origin = self.cursor.origin
        self.chains.algebra.conditions = self.formulas.conditions(statement, self.ahead)
        if self.cursor.after and self.cursor.updated and sides[0].line > self.line + 1:
            self.cursor.leave()
        self.line = sides[-1].line
        if len(sides) == 1:
            self.context.hear(f"{statement.before} {statement.after}".replace("§", ""))
            return self._mention(statement)
        self.context.enter(statement, sides[0].line, self.cursor.is_placed(statement))
        if self._waits(statement):
            return None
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
                if error.key == "shape" and run[0].node:
                    self.chains.doubts.usage.misshapen.add(run[0].node)
            if len(run) > 1:
                self.by_value.reconsider(run)
        for left, right in pairwise(runs):
            self.asides.inequality(statement, left[-1], right[0])
        return None

    def _waits(self, statement: Statement) -> bool:
        """Put off a statement until just after the lines that define its names, as in "…, where s = …"."""
        first = statement.sides[0].node
        nodes = [side.node for side in statement.sides[isinstance(first, Name) :] if side.node]
        unknown = {n for node in nodes for n in names_in(node) if not self.meaning.knows(n)}
        for at in (
            range(max(len(self.ahead) - 4, 0), len(self.ahead)) if unknown and not statement.waited else ()
        ):
            item = self.ahead[at]
            if isinstance(item, Statement) and len(item.sides) > 1 and item.sides[0].node in unknown:
                statement.waited = True
                self.ahead.insert(at, statement)
                return True
        return False

    def _mention(self, statement: Statement) -> None:
        """A number or formula that is not in an equation."""
        side, words = statement.sides[0], statement.before.rpartition("§")[2]
        alone = not re.search(r"[^\W\d]", statement.before + statement.after)
        number = written(side.node) if side.node else None
        values = entries(strip_brackets(side.node)) if side.node else []
        if (
            values
            and all(map(written, values))
            and self.listed
            and self.listed[0] == statement.sentence
            and not words.strip(" ,and")
        ):
            # The next in a list such as `z = 0, 0.4, 0.72`.
            subject = self.listed[1]._replace(line=side.line)
            return self.statement(Statement([subject, side._replace(sign="=")], sentence=statement.sentence))
        problem = self.quantities.problem
        if (
            alone
            and len(values) == len(problem.variables) > 1
            and all(map(written, values))
            and not problem.columns
        ):
            # A path such as (3, 0) → (2.2, -1.6).
            path = Side("", ", ".join(problem.spelled.values()), side.line, Vector(problem.variables))
            sides = [path._replace(text=f"({path.text})"), side._replace(sign="=")]
            self.context.enter(statement, side.line, True)
            self.context.supposed = "§" not in statement.before
            return self._variable(statement, sides, sides[1:], Term("rule", X, None))
        shaped = side.node and (number or self.asides.updates(side.node))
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
        return self.asides.mention(side, words, alone, statement.above)

    def _equalities(self, statement: Statement, sides: list[Side]) -> None:
        sides = self.locators.value_at(statement, self._subject_first(sides))
        if (
            len(sides) > 2
            and self.solving.active
            and isinstance(sides[1].node, Name)
            and not self.meaning.terms_in(sides[1].node)
        ):
            # In `x = r ≈ 0.45` the middle only gives the root a name.
            sides = [sides[0], *sides[2:]]
        subject = sides[0].node
        if isinstance(subject, Name) and all(side.node == subject for side in sides):
            return
        if subject is None:
            self.findings.unread(sides, sides[0])
            if len(sides) > 2:
                self._equalities(statement, sides[1:])
            return
        term = self.chains.lead(subject)
        if term and term.what == G and isinstance(subject, Name) and has_vectors(sides):
            term = self.meaning.as_vector(subject)
        if self.definitions.names_a_setting(sides, term):
            return
        if term and term.kind == "counter":
            number = written(sides[1].node) if sides[1].node else None
            counts_rows = self.quantities.problem.columns and subject == self.quantities.problem.index
            if number and not number.places and 0 <= number.value < 1e9 and not counts_rows:
                self.heading(Mention(int(number.value), "iteration", False, True, 0))
            elif counts_rows:
                self.context.row_line = sides[0].line
        elif not (
            self.trials.takes(statement, sides, term)
            or self.formulas.gives_the_model(sides, term)
            or self.definitions.names_the_step(sides, term)
            or self.definitions.defines(sides, term)
            or self.lists.takes(statement, sides, term)
            or self.locators.locates(statement, sides, term)
        ):
            self._claim(statement, sides, term)

    def _subject_first(self, sides: list[Side]) -> list[Side]:
        first = sides[0].node
        if (
            first is None
            or isinstance(first, Name)
            or names_in(first)
            or self.meaning.terms_in(first)
            or isinstance(strip_brackets(first), Apply)
        ):
            return sides
        named = next((side for side in sides[1:] if side.node and self.chains.lead(side.node)), None)
        if not named and (name := self.asides.updates(first)):
            named = Side("", self.quantities.problem.spelled[name], sides[0].line, name)
        if not named and (written(first) or first == ZERO):
            named = next((side for side in sides[1:] if side.node and not written(side.node)), None)
        return [named, *(s._replace(sign=s.sign or "=") for s in sides if s is not named)] if named else sides

    def _claim(self, statement: Statement, sides: list[Side], term: Term | None) -> None:
        subject, chains, vectors = sides[0].node, self.chains, has_vectors(sides)
        assert subject
        words = statement.before + statement.after
        if term and term.what in self.quantities.rule.settings:
            if SUPPOSES.search(statement.before) or re.match(
                r"\W*(?:it|the run) (?:converges|diverges|reaches)", statement.after
            ):
                self.context.turn_aside()
                return None
            found = term.what == RATE and self.quantities.rule.search and term.index.kind == "number"
            self.context.supposed |= not found and self.cursor.seen_iterate and len(words.split()) > 3
        if term and term.index.kind == "best":
            return self.solving.solution(sides, sides[1:], True, [])
        rest = sides[1:]
        if self.solving.active and term and term.what == X and term.index.number and term.part is not None:
            number = written(sides[-1].node) if sides[-1].node else None
            if number and self.solving.is_a_root(term.part, number):
                # Here x_1 and x_2 are the roots of the equation, and not iterates.
                variable = sides[0]._replace(node=self.quantities.problem.variables[term.part])
                return self.solving.solution([variable, *rest], rest, False, [])
        if chains.is_general(subject) and not (rest := self.formulas.judge(statement, sides, term)):
            return None
        if term and term.what == X and term.kind == "rule" and term.index.kind == "plain":
            return self._variable(statement, sides, rest, term)
        places, blamed = self.places.of(statement, term, self._number(rest), vectors)
        if (
            term
            and term.kind != "rule"
            and term.index.kind == "plain"
            and not isinstance(subject, Apply)
            and (
                (self.solving.active and chains.solution is not None)
                or (OPTIMUM.search(words) and not statement.when)
            )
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
            finished = not rest[-1].node or all(map(written, entries(strip_brackets(rest[-1].node))))
            for slot in outcome.slots if term else ():
                self.cursor.note(slot, finished)
            if outcome.place.row != NO_ROW:
                self.cursor.row = outcome.place.row
            if term and term.index.kind == "number" and term.kind != "row" and outcome.status != "wrong":
                self.cursor.keep(term, outcome.place)
            if term and term.kind == "rule" and term.what != G and outcome.slots[0].k >= 0:
                self.solving.active = False

    def _number(self, rest: list[Side]) -> Written | None:
        return written(entries(strip_brackets(rest[0].node))[0]) if rest[0].node else None

    def _variable(self, statement: Statement, sides: list[Side], rest: list[Side], term: Term) -> None:
        self.listed = (statement.sentence, sides[0])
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
            or self.asides.updates(first)
            or (statement.when and statement.when.after)
        )
        if not updates and not START.search(statement.before[-60:]) and first and sides[0].node:
            optimum = bool(OPTIMUM.search(words)) and not re.search(r"minim.*maxim|maxim.*minim", words)
            optimum &= ("maxim" in words) == self.quantities.problem.maximize and "§" not in statement.before
            again = (term.part or 0) in solving.solved
            if solving.active and not (cursor.heading is not None and again):
                return solving.solution(sides, rest, optimum, places * again)
            said = OPTIMUM.search(words + statement.above) or SOLVED.search(words + statement.above)
            if (
                said
                or (not cursor.seen_iterate and cursor.heading is None)
                or (words.strip() and not statement.when)
            ):
                with self.books.on_trial():
                    on_run = self.chains.attempt(sides[0].node, first, places)
                    if on_run and optimum and number and number.places < 1 and not cursor.seen_iterate:
                        # "The minimum is at 4" is not 4.4 cut short.
                        on_run = on_run if self.books.right.exact(on_run.slots[0]) == number.value else None
                    roots = [] if on_run else solving.places(sides, False)
                    # Any number is a coordinate of some point on a whole line of optima.
                    roots = [root for root in roots if said or not solving.is_one_of_many(root.point)]
                    solves = self.chains.attempt(sides[0].node, first, roots)
                if solves or (not on_run and OPTIMUM.search(words) and not statement.when):
                    return solving.solution(sides, rest, optimum, [])
        self.context.supposed |= bool(number and SUPPOSES.search(statement.before))
        return self._on_the_run(sides, rest, term, places, blamed)
