"""The symbolic part of a working: formulas that must hold everywhere."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import islice, product

from derive.check.errors import Unclear
from derive.check.judging.roots import Roots
from derive.check.names.glossary import Term
from derive.check.names.meaning import Meaning
from derive.check.names.scope import Place
from derive.check.result import Status
from derive.check.values.arithmetic import WrittenArithmetic, parts_of
from derive.check.values.books import Books
from derive.check.values.digits import Span
from derive.check.values.ledger import Ledger, View
from derive.check.values.slips import Slip, explanations, scale_slip, slip
from derive.check.values.slots import BRANCH, NO_ROW, STEP, Recipe, Slot, as_slot, slots_in
from derive.check.values.stationary import starts
from derive.descend.rules import G, X
from derive.notation.evaluate import compare
from derive.notation.functions import FUNCTIONS
from derive.notation.tree import (
    Add,
    Apply,
    Call,
    Derivative,
    Nabla,
    Name,
    Neg,
    Node,
    Prime,
    Vector,
    strip_brackets,
    walk,
)

PROBES = 6
Pairs = list[tuple[Node, Node]]


def variants(meaning: Meaning, place: Place, terms: Sequence[Term]) -> Iterator[Place]:
    """The place under each convention that the names of a side leave open."""
    quantities = meaning.quantities
    numbered = [t.what for t in terms if t.kind == "rule" and t.index.kind in ("number", "counter")]
    slopes = [what for what in numbered if what in quantities.gradients or what == STEP]
    states = [what for what in numbered if what != X and what not in slopes]
    ahead = any(t.what == G for t in terms) and quantities.gradients[-1] != G
    options = (
        (False, True)[: 1 + bool(open_)] for open_ in (slopes, states, any(t.signless for t in terms), ahead)
    )
    for gradient_lag, state_lag, flipped, elsewhere in product(*options):
        yield place._replace(
            gradient_lag=int(gradient_lag),
            state_lag=int(state_lag),
            flipped=flipped != place.flipped,
            ahead=elsewhere != place.ahead,
        )


def place_of(slot: Slot, place: Place) -> Place:
    """Where the other sides of a statement about a slot stand."""
    if slot.kind != "rule" or slot.k == 0:
        return place
    return place._replace(point=slot.k - 1, subject=slot.what)


def paired(left: list[Node], right: list[Node]) -> Pairs:
    if len(left) != len(right):
        raise Unclear("shape")
    return list(zip(left, right, strict=True))


class Algebra:
    def __init__(self, books: Books, meaning: Meaning, roots: Roots) -> None:
        self.books, self.meaning, self.roots = books, meaning, roots
        self.quantities = books.quantities
        self.conditions: list[tuple[Node, str, Node]] = []
        """The inequalities under which the formula in hand is said to hold."""

    @cached_property
    def probes(self) -> list[int]:
        return list(islice(self._probes(), PROBES))

    def _probes(self) -> Iterator[int]:
        """Random points of the domain, each with a random state."""
        draw, surface = random.Random(1), self.quantities.surface
        start = starts(surface, 0) or [(0.0,) * len(self.quantities.parts)]
        for attempt in range(200):
            reach = (1.5, 1.5, 4, 12, 0.2)[attempt % 5]
            side = (1, -1, 0)[attempt % 3]
            point = [
                x * (attempt % 2) + reach * (side * draw.random() or draw.uniform(-1, 1)) for x in start[0]
            ]
            try:
                surface.value(point)
            except ArithmeticError:
                continue
            state = [draw.uniform(0.2, 2) for _ in range(len(point) * len(self.quantities.rule.state))]
            yield self.books.branch([[x] for x in point], self.quantities.unbatched, state)

    def _meets_the_conditions(self, k: int) -> bool:
        view, calculate = self.books.right.exact, self.quantities.calculate
        for left, sign, right in self.conditions:
            low, high = (calculate(self.meaning.of(side, Place(k))[0], view) for side in (left, right))
            if math.isnan(low - high) or not compare(low - high, sign):
                return False
        return True

    def holds_nearby(self, subject: Node, side: Node, vectors: bool, k: int) -> bool:
        """Whether a formula is that of the smooth piece of a kinked objective on which an iterate lies."""
        calls = [part for part in walk(self.quantities.problem.inlined) if isinstance(part, Call)]
        if self.conditions or not any(FUNCTIONS[call.function].kinked for call in calls):
            return False
        here, draw = [self.books.current.latest(slot) for slot in self.quantities.point(k)], random.Random(1)
        near = self.roots.branches([tuple(x + draw.uniform(-1e-3, 1e-3) for x in here) for _ in range(3)])
        pairs = [p for at in near for p in self._pairs(subject, side, Place(at), Place(0, vectors=vectors))]
        return all(self.agree(self.books.right.exact, *pair) for pair in pairs)

    def _places(self, on_run: bool, rule: bool) -> list[Place]:
        rows = self.quantities.problem.rows
        probes = self.probes
        if self.conditions and not rule:
            probes = list(islice(filter(self._meets_the_conditions, self._probes()), PROBES))
        points = [0, 1, 2, 3] if on_run else [*probes, *(k + 2 for k in probes[:2] * rule)]
        batch = self.quantities.rows
        return [
            Place(
                k,
                row=(each := batch(k + 1))[n % len(each)] if rows else NO_ROW,
                counter=k if on_run else 2 * (n >= len(self.probes)),
            )
            for n, k in enumerate(points)
        ]

    def _pairs(self, subject: Node, side: Node, place: Place, style: Place) -> Pairs:
        """A formula's two sides about the update from `place.point`, whichever way it counts."""
        terms = self.meaning.terms_in(subject)
        place = style._replace(point=place.point, row=place.row, counter=place.counter)
        lead = next(
            (t for t in terms[:1] if t.kind == "rule" and t.what not in self.quantities.rule.settings), None
        )
        lone = _is_lone(subject, terms)
        if lead and lone and lead.index.kind == "counter":
            lag = 0 if lead.what == X else style.gradient_lag if lead.what == G else style.state_lag
            place = place._replace(counter=place.counter + 1 - lead.index.number - lag)
        else:
            place = place._replace(
                counter=place.counter + (not any(t.index.kind == "counter" for t in terms))
            )
        moves = bool(lead and lone and lead.what == X and lead.index.kind == "plain")
        left = self.meaning.of(subject, place._replace(point=place.point + moves, vectors=style.vectors))
        first = strip_brackets(left[0])
        inner = place_of(first, place) if isinstance(first, Slot) else place
        if isinstance(first, Slot) and first.kind == "rule" and len(left) == 1:
            inner = inner._replace(part=first.part)
        return paired(left, self.meaning.of(side, inner))

    def agree(self, view: View, left: Node, right: Node, tolerance: float = 1e-9) -> bool | None:
        """Whether two sides are equal, up to rounded coefficients. None where the first has no value."""
        ours, theirs = (WrittenArithmetic(self.quantities, side, view) for side in (left, right))
        if math.isnan(ours.value):
            return None
        if math.isclose(ours.value, theirs.value, rel_tol=tolerance, abs_tol=1e-12 + self.quantities.guard):
            return True
        sizes = [
            size
            for side in (left, right)
            for size in parts_of(self.quantities, side, view)
            if size < math.inf
        ]
        slack = 1e-3 * tolerance * max(sizes, default=0)
        spans = [
            each.range({s: n.sources for s, n in each.soft.items() if n.places > 0})
            for each in (ours, theirs)
        ]
        return spans[0].meets(Span(spans[1].low - slack, spans[1].high + slack))

    def _holds(self, view: View, subject: Node, side: Node, style: Place, on_run: bool) -> bool | None:
        rule = any(t.kind == "rule" and t.what != G for t in self.meaning.terms_in(subject)[:1])
        tested = False
        for place in self._places(on_run, rule):
            try:
                pairs = self._pairs(subject, side, place, style)
            except Unclear as error:
                if error.key != "early":
                    raise
                continue
            results = [self.agree(view, *pair) for pair in pairs]
            if False in results:
                # A form such as x^2/x may lack a value at a probe without being wrong.
                if not any(math.isnan(self.quantities.calculate(right, view)) for _, right in pairs):
                    return False
            elif None not in results:
                tested = True
        return tested or None

    def identity(self, subject: Node, side: Node, vectors: bool) -> Status | None:
        """Whether a formula holds everywhere, or at every update of the run if it counts them."""
        terms = [*self.meaning.terms_in(subject), *self.meaning.terms_in(side)]
        counted = any(t.index.kind == "counter" and t.kind != "row" for t in self.meaning.terms_in(subject))
        closed = counted and any(t.kind == "counter" or t.index.kind in ("number", "best") for t in terms)
        results = []
        for ledger in reversed(self.books.ledgers):
            for style, on_run in product(
                variants(self.meaning, Place(0, vectors=vectors), terms), (False, True)[: 1 + closed]
            ):
                results.append(self._holds(ledger.exact, subject, side, style, on_run))
                if results[-1]:
                    return "correct" if ledger is self.books.right else "carried"
        if False not in results:
            raise Unclear("undefined")
        return None

    def adopt(self, subject: Node, side: Node, vectors: bool, ledger: Ledger) -> list[Slot]:
        """Work later values out by the writer's own formula."""
        if self.conditions:
            return []
        style, adopted = Place(0, vectors=vectors), []
        terms = self.meaning.terms_in(side)
        lagged = any(t.what == G and t.index.kind == "counter" and t.index.number < 1 for t in terms)
        ahead = any(t.index.number == 1 and t.index.kind == "counter" for t in self.meaning.terms_in(subject))
        style = style._replace(
            gradient_lag=int(lagged and (ahead or any(t.what == G and t.index.number < 0 for t in terms)))
        )
        for position, (left, right) in enumerate(
            self._pairs(subject, side, self._places(False, False)[0], style)
        ):
            slot = strip_brackets(left)
            if not isinstance(slot, Slot) or slot.k == 0 or (slot.kind != "rule" and slot.part != NO_ROW):
                continue
            if not self._comes_before(right, slot):
                continue

            @cache
            def formula(at: Slot, position: int = position) -> Recipe:
                point = at.k - (at.kind == "rule")
                with suppress(Unclear):
                    tree = self._pairs(subject, side, Place(point, counter=point % BRANCH), style)[position][
                        1
                    ]
                    if self._comes_before(tree, at) and not self.quantities.is_out_of_reach(at):
                        return self.quantities.from_tree(tree)
                return self.quantities.recipe(at)

            ledger.adopt(slot, formula)
            adopted.append(slot)
            if slot.what == G and ledger is self.books.own:
                self.roots.follow_the_slopes(self.probes[0])
        return adopted

    def _comes_before(self, formula: Node, slot: Slot) -> bool:
        """Whether a value can be made by a formula without going round in a circle."""
        rank = self.quantities.rank
        return all(not each.k or rank(each) < rank(slot) for each in slots_in(formula))

    def adopt_rounded(self, subject: Node, side: Node, vectors: bool) -> None:
        """A derivative with rounded coefficients is right, and so is what is worked out from it."""
        ledger = self.books.right.copy()
        if any(slot.what == G for slot in self.adopt(subject, side, vectors, ledger)):
            self.books.right.rounded_formulas |= ledger.formulas

    def slips(self, subject: Node, side: Node, vectors: bool) -> list[Slip]:
        """The slips that give a wrong formula at every probe."""
        ledger, style = self.books.current, Place(0, vectors=vectors)
        rule = any(t.kind == "rule" and t.what != G for t in self.meaning.terms_in(subject)[:1])
        common: dict[str, Slip] | None = None
        ratios = []
        for place in self._places(False, rule and not self.quantities.rule.definition.conventions)[-3:]:
            for left, right in self._pairs(subject, side, place, style):
                if self.agree(ledger.exact, left, right) is not False:
                    continue
                slot, value = as_slot(left), self.quantities.calculate(right, ledger.exact)
                found = {
                    s.name: s
                    for s, v in explanations(ledger, slot)
                    if math.isclose(v, value, rel_tol=1e-9, abs_tol=self.quantities.guard)
                }
                common = found if common is None else {name: s for name, s in common.items() if name in found}
                ratios.append(value / (ledger.exact(slot) or math.nan))
        if (
            ratios
            and ratios[0]
            and not rule
            and all(math.isclose(r, ratios[0], rel_tol=1e-9) for r in ratios[1:])
        ):
            factor = (
                Fraction(ratios[0]).limit_denominator(10_000) if math.isfinite(ratios[0]) else Fraction(0)
            )
            if len(ratios) > 1 and math.isclose(factor, ratios[0], rel_tol=1e-9):
                return [slip("sign", "sign-value") if factor == -1 else scale_slip(self.quantities, factor)]
        terms = side.terms if isinstance(side, Add) and not common and len(side.terms) < 9 else ()
        for at, term in enumerate(terms):
            if self._holds(
                ledger.exact, subject, Add((*terms[:at], Neg(term), *terms[at + 1 :])), style, False
            ):
                return [slip("sign", "sign-term")]
        return list((common or {}).values())


def _is_lone(subject: Node, terms: Sequence[Term]) -> bool:
    """Whether a subject names one value or one vector of them, and is not a formula."""
    node = strip_brackets(subject)
    items = node.items if isinstance(node, Vector) else (node,)
    return bool(terms) and all(isinstance(item, Name | Derivative | Nabla | Prime | Apply) for item in items)
