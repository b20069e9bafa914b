"""The lines that set the gradient to zero and solve for the stationary point."""

import math

from derive.check.errors import Unclear
from derive.check.judging.algebra import paired
from derive.check.judging.chains import Chains, has_vectors
from derive.check.judging.findings import shown
from derive.check.judging.together import Together
from derive.check.names.scope import Place
from derive.check.reading.items import Side
from derive.check.result import Status
from derive.check.values.digits import Written, around, written
from derive.check.values.slots import Slot
from derive.check.values.theory import is_flat
from derive.descend.rules import G, X
from derive.notation.tree import ZERO, Add, Neg, Node, point, relation
from derive.steps.working import say


class WrittenSolving:
    def __init__(self, chains: Chains) -> None:
        self.chains, self.algebra, self.meaning, self.books = (
            chains,
            chains.algebra,
            chains.meaning,
            chains.books,
        )
        self.roots = chains.roots
        self.active, self.together = False, Together(chains)
        self.solved: set[int] = set()

    def _pairs(self, sides: list[Side], side: Side, k: int) -> list[tuple[Node, Node]]:
        assert sides[0].node and side.node
        place = Place(k, best=k, vectors=has_vectors(sides))
        left, right = self.meaning.of(sides[0].node, place), self.meaning.of(side.node, place)
        return paired(left, right * len(left) if right == [ZERO] else right)

    def status(self, sides: list[Side], side: Side) -> Status | None:
        """Whether an equation holds at a stationary point, or at one that a mistake has led to."""
        for status, ledger in zip(
            ("correct", "carried"), (self.books.right, self.books.current), strict=True
        ):
            for k in self.roots.stationary() if status == "correct" else self.roots.followed():
                if all(self.algebra.agree(ledger.exact, *pair, 1e-6) for pair in self._pairs(sides, side, k)):
                    return "correct" if status == "correct" else "carried"
        return None

    def equation(self, sides: list[Side], rest: list[Side]) -> None:
        findings = self.chains.findings
        for side in rest:
            try:
                if side.node is None:
                    findings.unread(sides, side)
                elif status := self.status(sides, side):
                    findings.note(sides, side, status, f"equation {side.line}")
                    self.chains.doubts.confirm(side.node)
                elif self._restates_the_gradient(sides, side):
                    findings.note(sides, side, "correct", f"equation {side.line}")
                elif not self._is_decided():
                    raise Unclear("no-root")
                else:
                    self.chains.doubts.about_formula(sides, side, is_solving=self.active)
                    reason = say("check.wrong.equation", point=self._where(self.roots.stationary()[0]))
                    findings.wrong_formula(sides, side, reason, None, None, f"equation {side.line}")
                    self._follow(sides, side)
            except Unclear as error:
                findings.unread(sides, side, error)
        self.active |= not all(claim.status == "unread" for claim in findings.claims[-1:])

    def _restates_the_gradient(self, sides: list[Side], side: Side) -> bool:
        """Whether an equation sets a partial derivative to zero, which is right even if nothing solves it."""
        quantities, view = self.books.quantities, self.books.right.exact
        misses = {
            k: [quantities.calculate(Add((a, Neg(b))), view) for a, b in self._pairs(sides, side, k)]
            for k in self.algebra.probes
        }
        for part in quantities.parts if misses and all(len(each) == 1 for each in misses.values()) else ():
            ratios = [
                each[0] / (view(Slot("rule", G, part, k + 1)) or math.nan) for k, each in misses.items()
            ]
            if ratios[0] and all(math.isclose(ratio, ratios[0], rel_tol=1e-9) for ratio in ratios):
                return True
        return False

    def is_a_root(self, part: int, number: Written) -> bool:
        """Whether a number is, unmistakably, a coordinate of one of several stationary points."""
        values = [self.books.right.exact(Slot("rule", X, part, k)) for k in self.roots.stationary()]
        span = number.sources if number.digits > 2 else around(number.value)
        return len(values) > 1 and any(span.low <= value <= span.high for value in values)

    def is_one_of_many(self, k: int) -> bool:
        quantities = self.books.quantities
        return len(quantities.parts) > 1 and is_flat(quantities, k, self.books.right.exact)

    def _is_decided(self) -> bool:
        """Whether the numerical search can be trusted to have found what there is to find."""
        return bool(self.roots.stationary()) and self.roots.landscape().is_plain

    def _where(self, k: int) -> Node:
        quantities = self.books.quantities
        values = [shown(self.books.right.exact(slot)) for slot in quantities.point(k)]
        sign = "=" if all(exact for _, exact in values) else "≈"
        return relation(point(quantities.problem.variables), sign, point([number for number, _ in values]))

    def _follow(self, sides: list[Side], side: Side) -> None:
        if self.algebra.probes:
            k = self.algebra.probes[0]
            misses = [Add((left, Neg(right))) for left, right in self._pairs(sides, side, k)]
            self.books.diverge()
            self.roots.followed()
            self.roots.own = [k for k in self.roots.solve(misses, k) if k not in self.roots.stationary()]

    def places(self, sides: list[Side], optimum: bool) -> list[Place]:
        """Each point that a solution or a value at the minimum may be about."""
        vectors, chains = has_vectors(sides), self.chains
        roots = self.roots.stationary(optimum)
        claimed = self._claimed(sides, vectors)
        landscape = self.roots.landscape()
        if claimed and not (
            landscape.is_plain and len(roots) == 1 and self.books.quantities.surface.polynomial
        ):
            near = self.roots.near(claimed)
            values = {k: tuple(map(self.books.right.exact, self.books.quantities.point(k))) for k in near}
            roots += [k for k in near if not optimum or landscape.is_optimum(values[k])]
        first = [chains.solution] if chains.solution in roots else []
        own = [k for k in self.roots.followed() if k not in roots]
        self.roots.own = own
        return [
            Place(k, best=k, vectors=vectors) for k in dict.fromkeys([*first, *roots, *own]) if k is not None
        ]

    def _claimed(self, sides: list[Side], vectors: bool) -> dict[int, float]:
        if not (sides[0].node and sides[-1].node):
            return {}
        try:
            place = Place(0, best=0, vectors=vectors)
            pairs = paired(self.meaning.of(sides[0].node, place), self.meaning.of(sides[-1].node, place))
        except Unclear:
            return {}
        view, calculate = self.books.right.exact, self.books.quantities.calculate
        return {
            slot.part: calculate(node, view)
            for slot, node in pairs
            if isinstance(slot, Slot) and slot.what == X
        }

    def _are_close(self, *iterates: int) -> bool:
        """Rounded coordinates of one point on a line of optima each lead to a point beside it."""
        here, there = (list(map(self.books.right.exact, self.books.quantities.point(k))) for k in iterates)
        return math.dist(here, there) < 0.01 * (1 + math.hypot(*here))

    def solution(self, sides: list[Side], rest: list[Side], optimum: bool, others: list[Place]) -> None:
        """`z = 2` or `y* = 0`. `others` are readings of it on the run, which are tried last."""
        chains, together = self.chains, self.together.point(sides)
        places = [Place(together, best=together)] if together is not None else self.places(sides, optimum)
        subject, first = sides[0].node, rest[0].node
        assert subject
        if (not places or not self._is_decided()) and not (
            first and chains.attempt(subject, first, [*places, *others])
        ):
            return chains.findings.unread(sides, rest[0], Unclear("no-root"))
        if self.together.is_refuted(sides):
            return chains.findings.wrong_formula(sides, rest[0], say("check.wrong.together"), None, None, "")
        own = [place for place in places if place.point in self.roots.own]
        claimed, exact = self._claimed(sides, has_vectors(sides)), self.books.right.exact

        def gap(place: Place) -> float:
            return sum(abs(exact(Slot("rule", X, part, place.point)) - x) for part, x in claimed.items())

        # Of several roots, a wrong one is held to the nearest.
        blamed = own[0] if own else min(places, key=gap) if places else others[0]
        outcome = chains.numbers(sides, rest, [*places, *others], blamed)
        if outcome and outcome.place not in places and outcome.status != "wrong":
            self.active = False
        if outcome and outcome.place in places:
            parts = {slot.part for slot in outcome.slots if slot.what == X}
            self.solved |= parts
            if chains.solution is not None and self._are_close(chains.solution, outcome.place.point):
                parts |= chains.given[chains.solution]
            chains.given[outcome.place.point] |= parts
            chains.solution = outcome.place.point
            if (
                outcome.status == "wrong"
                and outcome.slots[0].what == X
                and rest[-1].node
                and written(rest[-1].node)
            ):
                self._follow(sides, rest[-1])
                chains.solution = next(iter(self.roots.own), chains.solution)
        return None
