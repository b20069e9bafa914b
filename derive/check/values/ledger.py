"""The values that a writer may fairly be holding, given what they have written so far."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from derive.check.errors import keep_to
from derive.check.values.digits import Span, Written, on_paper
from derive.check.values.quantities import Quantities
from derive.check.values.slots import PREDICTION, STEP, TERM, Recipe, Slot
from derive.descend.rules import X

ALWAYS = 10**18
RESTARTS, MIXED_UPDATES, MOST_MIXES, LONGEST_RETRACED = 24, 10, 48, 300
Edit = Callable[[Slot, "View"], float | None]
Formula = Callable[[Slot], Recipe]


class Entry(NamedTuple):
    """What was written for one value, in order. `pinned` values replace the true one, after a mistake."""

    values: tuple[float, ...]
    sources: tuple[Span, ...] = ()
    pinned: bool = False


class Rounding(NamedTuple):
    """A writer rounds what they do not write down too: the iterates, each named value, or the step also."""

    places: int
    reach: str


class View:
    """One consistent way to have worked: with the written values up to update `until`, then in full.

    `edit` changes how some values are made. `base` supplies everything that comes before `since`.
    """

    def __init__(self, ledger: "Ledger", until: int, rounding: Rounding | None = None) -> None:
        self.ledger, self.until, self.rounding = ledger, until, rounding
        self.edit: Edit | None = None
        self.base: View | None = None
        self.since = (0, False)
        self.known: defaultdict[int, dict[Slot, float]] = defaultdict(dict)
        self.reached = 0

    def edited(self, edit: Edit, since: int, after_update: bool = False) -> "View":
        view = View(self.ledger, self.until, self.rounding)
        view.edit, view.base, view.since = edit, self, (since - (not after_update), True)
        return view

    def forget(self, since: int) -> None:
        for k in range(since, self.reached + 1 if since >= 0 else since + 4):
            self.known.pop(k, None)
        if since == 0:
            self.known.clear()
        self.reached = min(self.reached, since) if since >= 0 else self.reached

    def __call__(self, slot: Slot) -> float:
        known, waiting = self.known, [slot]
        if slot in known[slot.k]:
            return known[slot.k][slot]
        self.reached = max(self.reached, slot.k)
        while waiting:
            top = waiting[-1]
            level = known[top.k]
            if top not in level:
                value = self._taken(top)
                if value is None:
                    recipe = self.ledger.recipe(top, bool(self.rounding))
                    missing = [each for each in recipe.inputs if each not in known[each.k]]
                    if missing:
                        keep_to(self.ledger.deadline)
                        waiting += missing
                        continue
                    value = self.ledger.compute(recipe, [known[each.k][each] for each in recipe.inputs])
                    if self.rounding and self._rounds(top):
                        value = on_paper(value, self.rounding.places)
                level[top] = value
            waiting.pop()
        return known[slot.k][slot]

    def fresh(self, slot: Slot) -> float:
        """The value worked out from its inputs, whatever was written for it."""
        if self.edit and (value := self.edit(slot, self)) is not None:
            return value
        recipe = self.ledger.recipe(slot, bool(self.rounding))
        return self.ledger.compute(recipe, [self(each) for each in recipe.inputs])

    def _taken(self, slot: Slot) -> float | None:
        if self.base and (
            (slot.k, slot.kind != "rule") < self.since or self.ledger.quantities.is_given(slot)
        ):
            return self.base(slot)
        if self.edit and (value := self.edit(slot, self)) is not None:
            return value
        entry = self.ledger.entries.get(slot)
        if entry and not self.edit:
            return entry.values[-1] if slot.k <= self.until else entry.values[0] if entry.pinned else None
        # A replayed slip works everything after it out again, and rounds nothing that it has changed.
        if entry and self.base and slot.k <= self.until and self.fresh(slot) == self.base.fresh(slot):
            return entry.values[-1]
        return None

    def _rounds(self, slot: Slot) -> bool:
        assert self.rounding
        quantities = self.ledger.quantities
        if quantities.is_given(slot) or slot.kind == "formula":
            return slot.part == TERM and slot.kind == "formula" and self.rounding.reach == "all"
        if self.rounding.reach == "iterates":
            return slot.what == X
        residual = slot.kind == "point" and quantities.passes.residual
        unnamed = slot.what in (STEP, PREDICTION) or (residual and slot.what == residual[0])
        return self.rounding.reach == "all" or not unnamed


class Ledger:
    def __init__(self, quantities: Quantities, deadline: float) -> None:
        self.quantities, self.deadline = quantities, deadline
        self.entries: dict[Slot, Entry] = {}
        self.formulas: dict[tuple[object, int], Formula] = {}
        """The writer's own formulas, by the `what` and `part` of the slots that they give."""
        self.rounded_formulas: dict[tuple[object, int], Formula] = {}
        """Right formulas with rounded coefficients, which the writer may or may not go on to use."""
        self.by_hand: set[int] = set()
        """The iterates at which the writer has written an intermediate."""
        self.journal: list[tuple[Slot, Entry | None]] = []
        self._views: dict[tuple[int, Rounding | None], View] = {}
        self.latest, self.exact = self.view(ALWAYS), self.view(-ALWAYS)

    def copy(self, quantities: Quantities | None = None) -> "Ledger":
        other = Ledger(quantities or self.quantities, self.deadline)
        other.entries, other.formulas, other.by_hand = (
            dict(self.entries),
            dict(self.formulas),
            set(self.by_hand),
        )
        return other

    def view(self, until: int, rounding: Rounding | None = None) -> View:
        if (until, rounding) not in self._views:
            if len(self._views) > 4 * RESTARTS:
                self._views = {(ALWAYS, None): self.latest, (-ALWAYS, None): self.exact}
            self._views[until, rounding] = View(self, until, rounding)
        return self._views[until, rounding]

    def recipe(self, slot: Slot, by_hand: bool = False) -> Recipe:
        if self.formulas and slot.kind != "formula" and not self.quantities.is_given(slot):
            own = self.formulas.get((slot.what, slot.part))
            if own:
                return own(slot)
        if self.by_hand and slot.k - (slot.kind == "rule") in self.by_hand:
            return self.quantities.by_hand(slot)
        if by_hand and self.quantities.problem.objective.intermediates:
            return self.quantities.by_hand(slot)
        return self.quantities.recipe(slot)

    def compute(self, recipe: Recipe, inputs: list[float]) -> float:
        keep_to(self.deadline)
        try:
            value = recipe.compute(*inputs) if math.isfinite(sum(inputs)) else math.nan
        except (ArithmeticError, ValueError, LookupError):
            return math.nan
        return value if math.isfinite(value) else math.nan

    def adopt(self, slot: Slot, formula: Formula) -> None:
        self.formulas[slot.what, slot.part] = formula
        for view in self._views.values():
            view.known.clear()

    def write(self, slot: Slot, value: float, number: Written | None = None) -> None:
        old = self.entries.get(slot)
        sources = (number.sources,) if number else ()
        if old is None:
            self.put(slot, Entry((value,), sources))
        elif old.values[-1] != value or (sources and sources[0] not in old.sources):
            values = (*old.values[:3], *old.values[3:][-4:], value)
            self.put(slot, Entry(values, old.sources[-4:] + sources, old.pinned))

    def put(self, slot: Slot, entry: Entry | None) -> None:
        old = self.entries.pop(slot, None)
        self.journal.append((slot, old))
        if entry:
            self.entries[slot] = entry
        everywhere = (entry and entry.pinned) or (old and old.pinned)
        if slot.kind == "point" and slot.what != self.quantities.label and slot.k not in self.by_hand:
            everywhere = not self.quantities.is_slope(slot.what)
            self.by_hand.update([slot.k] * everywhere)
        for view in self._views.values():
            if everywhere or view.until >= slot.k:
                view.forget(slot.k)

    def undo(self, length: int) -> None:
        """Take back what was written since the journal had this length."""
        for slot, old in reversed(self.journal[length:]):
            self.put(slot, old)
        del self.journal[length:]

    def likely(self, slot: Slot) -> Iterator[float]:
        """The values that nearly every writer holds: from the last written numbers, or exact."""
        entry = self.entries.get(slot)
        if entry:
            yield from reversed(entry.values)
        if not (entry and entry.pinned):
            yield self.latest.fresh(slot)
            yield self.exact(slot)

    def restarts(self, slot: Slot) -> list[View]:
        """Going on at full precision from each recent update that was written."""
        written = sorted({each.k for each in self.entries if 0 <= slot.k - each.k <= LONGEST_RETRACED})
        return [self.view(k) for k in reversed(written[-RESTARTS:])]

    def roundings(self, places: int | None) -> list[View]:
        spec = self.quantities.descent.spec
        ways = [Rounding(spec.decimals, "named")] * (spec.carry == "rounded")
        if places is not None and 2 <= places <= 12:
            ways += [Rounding(places, reach) for reach in ("iterates", "named", "all")]
        return [self.view(ALWAYS, way) for way in dict.fromkeys(ways)]

    def possible(self, slot: Slot, near: Span, places: int | None) -> Iterator[Span]:
        """Every value that some mix of precisions gives. Those far from `near` may be left out."""
        values = list(self.likely(slot))
        entry = self.entries.get(slot)
        if not (entry and entry.pinned):
            values += [view.fresh(slot) for view in self.restarts(slot)]
        yield from (Span(value, value) for value in values)
        finite = [value for value in values if not math.isnan(value)]
        if (entry and entry.pinned) or not finite:
            return
        yield from (Span(value, value) for value in (view.fresh(slot) for view in self.roundings(places)))
        if self.rounded_formulas:
            other = self.copy()
            other.formulas |= self.rounded_formulas
            yield from other.possible(slot, near, places)
        reach = 30 * (max(finite) - min(finite) + near.high - near.low)
        if near.meets(Span(min(finite) - reach, max(finite) + reach)):
            yield from self._mixes(slot)

    def _ancestors(self, slot: Slot) -> tuple[list[Slot], list[Slot]]:
        """The recent values that lead to a slot, inputs first, and the older ones that they start from."""
        order: list[Slot] = []
        older: list[Slot] = []
        seen, waiting = set(), [(slot, False)]
        while waiting:
            top, expanded = waiting.pop()
            if expanded:
                order.append(top)
            elif top not in seen:
                seen.add(top)
                if top.k < slot.k - MIXED_UPDATES:
                    older.append(top)
                else:
                    waiting += [(top, True), *((each, False) for each in self.recipe(top).inputs)]
        # Going update by update keeps few values alive at once.
        stage: dict[Slot, int] = {}
        for each in order:
            stage[each] = max([each.k, *(stage.get(used, each.k) for used in self.recipe(each).inputs)])
        return sorted(order, key=stage.__getitem__), older

    def _mixes(self, slot: Slot) -> Iterator[Span]:
        """Each written value is either used as written or kept in full, whichever was done before it."""
        order, older = self._ancestors(slot)
        last_use = {used: place for place, each in enumerate(order) for used in self.recipe(each).inputs}
        starts = [self.exact, self.latest, *(self.restarts(slot) if older else ())]
        live, worlds = older, list({tuple(map(view, older)) for view in starts})
        thinned = False
        for place, each in enumerate(order):
            recipe, entry = self.recipe(each), self.entries.get(each)
            reads = [live.index(used) for used in recipe.inputs]
            kept = [at for at, held in enumerate(live) if last_use[held] > place]
            pinned = bool(entry and entry.pinned)
            fulls = [
                math.nan if pinned else self.compute(recipe, [world[at] for at in reads]) for world in worlds
            ]
            options = (*entry.values, *(_reached(fulls, entry.sources) if thinned else ())) if entry else ()
            if entry and pinned and entry.sources and each.k > 0:
                # Nobody knows what a wrong number was before it was rounded.
                thinned, options = True, (*options, *entry.sources[-1])
            grown: set[tuple[float, ...]] = set()
            for world, full in zip(worlds, fulls, strict=True):
                fits = not (entry and entry.sources) or any(s.low <= full <= s.high for s in entry.sources)
                rest = [world[at] for at in kept]
                grown.update(
                    (*rest, option) for option in (*options, *[full] * (fits and not math.isnan(full)))
                )
            live, worlds = [*(live[at] for at in kept), each], sorted(grown)
            if len(worlds) > MOST_MIXES:
                thinned, worlds = True, _thin(worlds)
        values = [world[-1] for world in worlds]
        if thinned and values:
            # So many mixes lie so close together that any value among them is one.
            margin = (max(values) - min(values)) / 8
            yield Span(min(values) - margin, max(values) + margin)
        yield from (Span(value, value) for value in values)


def _reached(sample: list[float], sources: tuple[Span, ...]) -> list[float]:
    """The ends of the part of a sample's range that gives a written number, which the sample may miss."""
    finite = [value for value in sample if not math.isnan(value)]
    ends = [(max(s.low, min(finite)), min(s.high, max(finite))) for s in sources[-1:] if finite]
    return [end for low, high in ends if low <= high for end in (low, high)]


def _thin(worlds: list[tuple[float, ...]]) -> list[tuple[float, ...]]:
    """An even sample that keeps the extremes of each of the last few values."""
    kept = set(worlds[:: -(-len(worlds) // (MOST_MIXES // 2))])
    for at in range(len(worlds[0]))[-8:]:
        ranked = sorted(worlds, key=lambda world: world[at])
        kept.update((ranked[0], ranked[-1]))
    return sorted(kept)
