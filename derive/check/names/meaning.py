"""What a written formula means at one place in a working: each name becomes a slot or a number."""

from collections.abc import Callable

from derive import limits
from derive.check.errors import Unclear
from derive.check.names.glossary import Glossary, Index, Term
from derive.check.names.scope import MOST_PARTS, Place, Scope, is_arithmetic
from derive.check.names.vectors import combine, entries
from derive.check.values.slots import BRANCH, MOST_ROWS_BY_HAND, NO_ROW, STEP, OfPoint, Slot, slots_in
from derive.check.values.theory import predicted
from derive.descend.rules import G, T, X
from derive.notation.numbers import literal
from derive.notation.tree import (
    Add,
    Apply,
    Call,
    Derivative,
    Div,
    Group,
    Matrix,
    Mul,
    Nabla,
    Name,
    Neg,
    Node,
    Number,
    Prime,
    Sum,
    Vector,
    children,
    point,
    rebuild,
    strip_brackets,
)

Locate = Callable[[list[Node], Place], int]


class Meaning(Scope):
    """`locate` gives the iterate, on the run or off it, that some coordinates stand for.

    `best` gives the one that a star stands for.
    """

    def __init__(
        self, glossary: Glossary, locate: Locate, best: Callable[[bool], int], values: Callable[[Slot], float]
    ) -> None:
        super().__init__(glossary)
        self.locate, self.best, self.values = locate, best, values
        self.has_row_zero = False
        """Whether the writer has spoken of a row 0 of the data."""

    def of(self, node: Node, place: Place) -> list[Node]:
        """The entries of a side: one, unless it is a vector or a matrix."""
        if is_arithmetic(node):
            return [node]
        self._budget = MOST_PARTS
        try:
            found = entries(self._of(node, place))
        except RecursionError:
            raise Unclear("circular") from None
        for entry in found:
            for slot in () if isinstance(entry, Slot) else slots_in(entry):
                self._checked(slot)
        return found

    def _of(self, node: Node, place: Place) -> Node:
        self._spend()
        match node:
            case Number() | Slot():
                return node
            case Name():
                return self._name(node, place)
            case Apply(head, (rate,)) if self._is_line(head):
                return self._along_the_line(isinstance(head, Prime), self._of(rate, place), place)
            case Apply(head, args):
                return self._applied(head, args, place)
            case Derivative(of, by):
                return self._derivative(of, by, place)
            case Prime(of, order) if self.is_cost(of):
                return self._all_derivatives(order, self._moved(place, of))
            case Nabla(of) if self.is_cost(of):
                return self._all_derivatives(1, self._moved(place, of))
            case Prime(of, order) if len(self.problem.variables) == 1 and of in self.own:
                return self._derivative(of, self.problem.variables * order, place)
            case Prime() | Nabla():
                raise Unclear("name", node)
            case Sum(body):
                return self._sum(node, body, place)
            case Vector() | Matrix():
                place = place._replace(vectors=False)
        dot = isinstance(node, Mul) and node.sign == "·"
        return combine(node, [self._of(child, place) for child in children(node)], dot)

    def _along_the_line(self, slope: bool, rate: Node, place: Place) -> Node:
        """φ(α), the cost after a step at that rate, or its derivative."""
        quantities, k = self.quantities, place.point
        way = [Slot("rule", G, part, k + 1) for part in quantities.parts]
        moves: list[Node] = [each if self.problem.maximize else Neg(each) for each in way]
        at = tuple(Add((x, Mul((rate, move)))) for x, move in zip(quantities.point(k), moves, strict=True))
        if not slope:
            return Apply(OfPoint(quantities.label, NO_ROW, k + 1), at)
        slopes = [Apply(OfPoint(quantities.slope(part), NO_ROW, k + 1), at) for part in quantities.parts]
        return Group(Add(tuple(Mul(pair) for pair in zip(slopes, moves, strict=True))))

    def _moved(self, place: Place, name: Node) -> Place:
        """The place of `∇J_2`, whose index is on its function."""
        term = self.term(name)
        return place._replace(point=self._iterate(term.index, place)) if term else place

    def _iterate(self, index: Index, place: Place) -> int:
        branch = place.point - place.point % BRANCH
        if index.number > limits.WORK_ITERATION:
            raise Unclear("far")
        if index.kind == "best":
            return self.best(True) if place.best is None else place.best
        if index.kind == "number":
            return branch + index.number + place.origin
        if index.kind == "counter":
            return branch + place.counter + index.number
        return place.point + (index.kind == "new")

    def _checked(self, slot: Slot) -> Slot:
        if not self.quantities.exists(slot):
            raise Unclear("early")
        return slot

    def _name(self, name: Name, place: Place) -> Node:
        if self.own and (own := self._own(name)):
            formula, index = own
            by_row = self.is_by_row(formula)
            if by_row and place.vectors and index.kind == "plain":
                rows = self.quantities.rows(place.point + 1)[: limits.VARIABLES + 1]
                return point([self._name(name, place._replace(row=row, vectors=False)) for row in rows])
            if index.kind == "number" and by_row:
                place = place._replace(row=self._row(index, place))
            elif not by_row:
                k = self._iterate(index, place)
                place = place._replace(
                    point=k, counter=place.counter if index.kind == "plain" else k % BRANCH
                )
            return combine(Group(formula), [self._of(formula, place)])
        term = self.as_vector(name) if place.vectors else self.glossary.term(name)
        if not term:
            raise Unclear("name", name)
        node = self._term(term, place)
        return combine(Neg(node), [node]) if term.signless and place.flipped else node

    def _row(self, index: Index, place: Place) -> int:
        row = index.number - 1 if index.kind == "number" else place.row
        if row == NO_ROW and len(rows := self.quantities.rows(place.point + 1)) == 1:
            row = rows[0]
        if not 0 <= row < self.problem.rows:
            self.has_row_zero |= index == Index("number", 0)
            raise Unclear("row")
        return row

    def _term(self, term: Term, place: Place) -> Node:
        quantities, what, index = self.quantities, term.what, term.index
        if term.kind == "row" and place.vectors and index.kind == "plain":
            rows = quantities.rows(place.point + 1)[: limits.VARIABLES + 1]
            return point([self._term(term, place._replace(row=row, vectors=False)) for row in rows])
        if term.kind == "row":
            row = self._row(index, place)
            return quantities.fixed(what, row, 0) or self._checked(
                quantities.at_point(what, place.point, row)
            )
        if term.kind == "fixed":
            return quantities.fixed(what, NO_ROW, place.point + 1) or what
        if term.kind == "mean":
            assert isinstance(what, Name)
            return Number(repr(float(self.problem.columns[what].values.mean())))
        if term.kind == "theory":
            value = predicted(quantities, what, self.best(False), self.values)
            return Number(repr(value)) if value >= 0 else Group(Neg(Number(repr(-value))))
        if term.kind == "counter":
            return Number(str(place.counter))
        k = self._iterate(index, place)
        if isinstance(what, Derivative):
            return self._derivative(what.of, what.by, place._replace(point=k))
        if term.kind == "hessian":
            return self._all_derivatives(2, place._replace(point=k))
        if term.kind == "distance":
            best = self.best(False)
            gaps = [
                Add((x, Neg(y))) for x, y in zip(quantities.point(k), quantities.point(best), strict=True)
            ]
            return combine(Call("abs", ()), [point(list[Node](gaps))])
        if term.kind == "point":
            cost = what == quantities.label and place.batch_cost
            return self._checked(Slot("batch", what, NO_ROW, k) if cost else quantities.at_point(what, k))
        if term.kind in ("change", "move"):
            # Δz is the move that the update in hand makes, and ΔJ is the change that the last one made.
            onward = place._replace(point=place.point + (term.kind == "move" and index.kind == "plain"))
            end = self._term(term._replace(kind="point" if term.kind == "change" else "rule"), onward)
            assert isinstance(end, Slot)
            return Group(Add((end, Neg(self._checked(Slot(end.kind, end.what, end.part, end.k - 1))))))
        part = place.part if term.part is None else term.part
        if part is None:
            return Vector(tuple(self._term(term._replace(part=each), place) for each in quantities.parts))
        if what == G and place.ahead:
            what = quantities.gradients[-1]
        if what != X:
            k = self._update(what, index, k, place)
        return self._checked(quantities.named(what, part, k))

    def _update(self, what: Node, index: Index, k: int, place: Place) -> int:
        if index.kind in ("number", "counter"):
            slope = what in self.quantities.gradients or what == STEP
            return k + (place.gradient_lag if slope else place.state_lag)
        order = self.quantities.order
        stale = what in self.quantities.rule.state and order[what] >= order.get(
            place.subject or T, len(order)
        )
        return place.point + (index.kind == "new" or (index.kind != "old" and not stale) or what == G)

    def _all_derivatives(self, order: int, place: Place) -> Node:
        variables, label = self.problem.variables, self.quantities.label
        if len(variables) == 1:
            return self._derivative(label, variables * order, place)
        if order == 1:
            parts = [self._derivative(label, (name,), place) for name in variables]
            return point(parts) if place.part is None else parts[place.part]
        if order > 2:
            raise Unclear("shape")
        rows = (Vector(tuple(self._derivative(label, (a, b), place) for b in variables)) for a in variables)
        return Matrix(tuple(rows))

    def _derivative(self, of: Node, by: tuple[Name, ...], place: Place) -> Node:
        quantities, problem = self.quantities, self.problem
        terms = [self.term(name) for name in by]
        if terms[0] and terms[0].what == X and terms[0].part is None and self.is_cost(of):
            return self._all_derivatives(len(by), place)
        if len(by) == 1 and not terms[0] and len(problem.variables) == 1:
            # By the chain rule, dy/du is dy/dz over du/dz.
            return Div(*(self._derivative(each, problem.variables, place) for each in (of, by[0])))
        names = tuple(self._native(name, place) for name in by)
        if terms[0] and terms[0].kind == "row":
            place = place._replace(row=self._row(terms[0].index, place))
        elif terms[0] and terms[0].index.kind != "plain":
            place = place._replace(point=self._iterate(terms[0].index, place))
        if (top := self.term(of)) and top.kind == "row":
            place = place._replace(row=self._row(top.index, place))
        if not all(isinstance(name, Name) for name in names):
            raise Unclear("name", by[0])
        node = Derivative(self._native(of, place), names, True)  # type: ignore[arg-type]
        if quantities.is_slope(node):
            slot = quantities.at_point(node, place.point)
            ahead = place.ahead and slot.what == G
            return self._checked(Slot("rule", quantities.gradients[-1], slot.part, slot.k) if ahead else slot)
        if problem.objective.intermediates and node in quantities.passes.backward:
            return quantities.at_point(node, place.point, place.row)
        if len(names) == 1 and (local := quantities.local_slope(node.of, node.by[0], place.point, place.row)):
            return Group(local)
        return self._in_full(node, place)

    def _in_full(self, node: Node, place: Place) -> Node:
        return Apply(OfPoint(node, place.row, place.point + 1), self.quantities.point(place.point))

    def _sum(self, node: Sum, body: Node, place: Place) -> Node:
        rows = self.quantities.rows(place.point + 1)
        if not rows or (isinstance(node.count, Number) and node.count.value != len(rows)):
            raise Unclear("sum")
        if len(rows) > MOST_ROWS_BY_HAND:
            raise Unclear("rows")
        terms = [self._of(body, place._replace(row=row, vectors=False)) for row in rows]
        return combine(Group(node), [combine(Add(()), terms)])

    def _applied(self, head: Node, args: tuple[Node, ...], place: Place) -> Node:
        size, term = len(self.problem.variables), self.term(head)
        if isinstance(head, Name) and (known := self.glossary.term(head)) and known.kind == "row":
            return self._of(head, place._replace(row=self._row_of(args[0], place)))
        if not term and isinstance(head, Name):
            raise Unclear("name", head)
        whole = place._replace(part=None, vectors=len(args) == 1 and size > 1)
        at = [entry for arg in args for entry in entries(self._of(arg, whole))]
        if len(at) != size:
            raise Unclear("arguments", head)
        slots = [strip_brackets(entry) for entry in at]
        first = slots[0]
        if isinstance(first, Slot) and tuple(slots) == self.quantities.point(first.k):
            return self._of(head, place._replace(point=first.k))
        if not any(map(slots_in, at)):
            return self._of(head, place._replace(point=self.locate(at, place), ahead=False))
        here = self._of(head, place._replace(ahead=False))
        return self._elsewhere(here, tuple(at), place)

    def _row_of(self, argument: Node, place: Place) -> int:
        """The row that `x_2` or its value stands for in `h(x_2)`."""
        if term := self.term(argument):
            return self._row(term.index, place)
        cells = next(iter(self.problem.columns.values())).values[:MOST_ROWS_BY_HAND].tolist()
        if (value := literal(argument)) is None or float(value) not in cells:
            raise Unclear("row")
        return int(cells.index(float(value)))

    def _elsewhere(self, node: Node, at: tuple[Node, ...], place: Place) -> Node:
        if isinstance(node, Vector | Matrix):
            return rebuild(node, lambda item: self._elsewhere(item, at, place))
        if not isinstance(node, Slot):
            raise Unclear("shape")
        what = self.quantities.slope(node.part) if node.what == G else node.what
        return Apply(OfPoint(what, NO_ROW, place.point + 1 if node.what == G else 0), at)
