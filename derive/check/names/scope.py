"""The names in force in a working: the problem's, and those that the writer has defined."""

from functools import lru_cache
from typing import NamedTuple

from derive.check.errors import Unclear
from derive.check.names.glossary import Glossary, Index, Kind, Term, numberings
from derive.check.values.slots import NO_ROW, Slot
from derive.descend.rules import G, X
from derive.notation.functions import FUNCTIONS
from derive.notation.tree import (
    Add,
    Apply,
    Call,
    Constant,
    Derivative,
    Div,
    Group,
    Mul,
    Nabla,
    Name,
    Neg,
    Node,
    Number,
    Pow,
    Prime,
    Sum,
    children,
    rebuild,
    walk,
)

MOST_PARTS = 20_000


class Place(NamedTuple):
    """Where a statement stands. It is about the update from iterate `point`, or about that iterate."""

    point: int
    subject: Node | None = None
    """The name of the rule that the statement gives. Names that the rule gives later are still old."""
    row: int = NO_ROW
    counter: int = 0
    """The value of `k` in `z_k`."""
    origin: int = 0
    """What is added to a written number to give the iterate: -1 if the start is called `z_1`."""
    gradient_lag: int = 0
    """1 if `g_k` is the gradient at `z_k`, and 0 if it is the one that gives `z_k`."""
    state_lag: int = 0
    flipped: bool = False
    """Whether an error or a step is counted the other way round."""
    batch_cost: bool = False
    ahead: bool = False
    """Whether "the gradient" is the one that the rule takes at another point."""
    vectors: bool = False
    part: int | None = None
    best: int | None = None


def _is_function(node: Node) -> bool:
    return isinstance(node, Call) and node.function in FUNCTIONS


@lru_cache(maxsize=4096)
def is_arithmetic(node: Node) -> bool:
    """Whether it is one value made of numbers alone, which means the same everywhere."""
    if isinstance(node, Add | Mul | Neg | Group | Div | Pow) or _is_function(node):
        return all(map(is_arithmetic, children(node)))
    return isinstance(node, Number | Constant)


class Scope:
    def __init__(self, glossary: Glossary) -> None:
        self.glossary, self.quantities, self.problem = glossary, glossary.quantities, glossary.problem
        self.own: dict[Name, Node] = dict(glossary.implied)
        """The writer's own names, with their formulas as written or their slots."""
        self._budget = 0

    def _spend(self) -> None:
        self._budget -= 1
        if self._budget < 0:
            raise Unclear("large")

    def term(self, node: Node | None) -> Term | None:
        """What a lone name stands for, unless the writer has defined it."""
        if not isinstance(node, Name) or (self.own and self._own(node)):
            return None
        return self.glossary.term(node)

    def knows(self, name: Name) -> bool:
        return bool(self.glossary.term(name) or self._own(name))

    def as_vector(self, name: Name) -> Term | None:
        """`x_1 = (1, 2)` is the whole point, though x or x_1 is a variable too. So with `g_1`."""
        term, index = self.glossary.term(name), numberings(name)[0][1] if numberings(name) else Index()
        if not term or term.part is None or self.glossary.all_parts is not None:
            return term
        whole = term.what == X or (term.what == G and name.sub.isdigit() and name.stem != "f")
        return (
            term._replace(part=None, index=index)
            if whole and (index.kind != "plain" or not name.sub)
            else term
        )

    def _own(self, name: Name) -> tuple[Node, Index] | None:
        if name in self.own:
            return self.own[name], Index()
        known = self.glossary.term(name)
        if known and not known.weak:
            return None
        return next(((self.own[base], index) for base, index in numberings(name) if base in self.own), None)

    def is_by_row(self, formula: Node) -> bool:
        """Whether a formula has a value for each row of the data."""
        if isinstance(formula, Name):
            term = self.glossary.term(formula)
            return bool(term and term.kind == "row")
        return not isinstance(formula, Sum) and any(map(self.is_by_row, children(formula)))

    def _is_line(self, head: Node) -> bool:
        name = head.of if isinstance(head, Prime) and head.order == 1 else head
        return name == self.glossary.symbols.line_function and bool(self.quantities.rule.search)

    def is_cost(self, node: Node) -> bool:
        term = self.term(node)
        return bool(term and term.kind == "point" and term.what == self.quantities.label)

    def _native(self, node: Node, place: Place) -> Node:
        """The formula in the problem's own names, for what must be differentiated or summed whole."""
        self._spend()
        if isinstance(node, Apply) and self.is_cost(node.head):
            return self.quantities.label
        if isinstance(node, Derivative):
            return Derivative(self._native(node.of, place), node.by, True)
        if not isinstance(node, Name):
            if isinstance(node, Call) and not _is_function(node):
                raise Unclear("shape")
            return rebuild(node, lambda child: self._native(child, place))
        if own := self._own(node):
            return Group(self._native(own[0], place))
        term = self.glossary.term(node)
        if term and term.what == X and term.part is not None:
            return self.problem.variables[term.part]
        if not term or term.kind not in ("row", "fixed", "point"):
            raise Unclear("name", node)
        if term.what in self.problem.names:
            return term.what
        formula = Group(self._native_pass(term.what))
        return Neg(formula) if term.signless and place.flipped else formula

    def _native_pass(self, node: Node) -> Node:
        if isinstance(node, Name) and node not in self.problem.names:
            return Group(self._native_pass(self.quantities.passes.forward[node]))
        return rebuild(node, self._native_pass)

    def terms_in(self, node: Node) -> list[Term]:
        """The problem's values that a side mentions. A derivative counts as a gradient."""
        found: list[Term] = []
        for part in (node,) if isinstance(node, Name) else () if is_arithmetic(node) else walk(node):
            if isinstance(part, Apply) and self._is_line(part.head):
                continue
            if isinstance(part, Apply):
                inner = [
                    t for arg in part.args for t in self.terms_in(arg) if t.kind not in ("fixed", "counter")
                ]
                index = inner[0].index if inner else Index("number")
                found += [term._replace(index=index) for term in self.terms_in(part.head)[:1]]
            elif isinstance(part, Derivative | Nabla | Prime):
                by = self.term(part.by[0] if isinstance(part, Derivative) else part.of)
                found.append(Term("rule", G, index=by.index if by and by.kind != "row" else Index()))
            elif isinstance(part, Name) and (own := self._own(part) if self.own else None):
                kind: Kind = "row" if self.is_by_row(own[0]) else "point"
                found += [Term(kind, part, index=own[1])] * (not isinstance(own[0], Slot))
            elif isinstance(part, Name) and (term := self.glossary.term(part)):
                found.append(term)
        return found
