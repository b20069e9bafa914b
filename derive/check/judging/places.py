"""The places in the run that a statement about a value may stand at, likeliest first."""

from derive.check.judging.chains import Chains
from derive.check.judging.cursor import Cursor
from derive.check.names.glossary import Term
from derive.check.names.scope import Place
from derive.check.reading.items import Statement
from derive.check.values.digits import Written
from derive.check.values.slots import MOST_ROWS_BY_HAND
from derive.descend.rules import G, X
from derive.notation.tree import (
    ZERO,
    Sum,
    walk,
)


class Places:
    def __init__(self, chains: Chains, cursor: Cursor) -> None:
        self.chains, self.cursor = chains, cursor
        self.quantities, self.books, self.meaning = chains.quantities, chains.books, chains.meaning

    def _on_each_row(self, places: list[Place], terms: list[Term]) -> list[Place]:
        """A plain `ŷ` or `error` is about the row in hand, or else the next, or else any of the update's."""
        if not any(term.kind == "row" and term.index.kind != "number" for term in terms):
            return places
        rows = list(self.quantities.rows(places[0].point + 1)[:MOST_ROWS_BY_HAND])
        at = rows.index(self.cursor.row) if self.cursor.row in rows else 0
        return [place._replace(row=row) for place in places for row in (*rows[at:], *rows[:at])]

    def of(
        self, statement: Statement, term: Term | None, number: Written | None, vectors: bool
    ) -> tuple[list[Place], Place]:
        cursor = self.cursor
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
            points = cursor.for_other(term, statement, number)
            if term and term.kind == "point" and term.index.kind == "new" and cursor.heading is None:
                # The new cost is that of the update just made, or else of the next.
                points = [max(cursor.point - 1, 0), *points]
            elif (
                term
                and term.what == self.quantities.label
                and term.kind == "point"
                and len(statement.before.replace("§", "").split()) < 3
            ):
                # A cost that has been given already is not the cost at a later point.
                given = self.books.right.entries
                points = [
                    k
                    for k in points
                    if k >= points[0] or k < 0 or self.quantities.at_point(term.what, k) not in given
                ]
            places = [base._replace(point=k, counter=max(k, 0)) for k in dict.fromkeys(points)]
        subject = statement.sides[0].node or ZERO
        mentioned = self.meaning.terms_in(subject)
        terms = [term] if term else mentioned
        if self.quantities.problem.columns and not any(isinstance(part, Sum) for part in walk(subject)):
            places = self._on_each_row(places, mentioned)
        if not term and any(each.what in self.quantities.rule.state for each in terms):
            # In `x + 0.9v` the velocity may not have been updated yet.
            places += [place._replace(subject=G) for place in places]
        if any(each.signless for each in terms):
            places += [place._replace(flipped=True) for place in places]
        if any(each.what == G for each in terms) and self.quantities.gradients[-1] != G and cursor.at is None:
            places = [*(place._replace(ahead=True) for place in places), *places]
        if term and term.what == self.quantities.label and self.quantities.descent.spec.batch:
            places += [place._replace(batch_cost=True) for place in places]
        if self.quantities.unbatched and all(t.kind in ("fixed", "row") for t in mentioned):
            places.append(base._replace(point=self.chains.algebra.probes[0]))
        return places, next((place for place in places if place.point != -1), places[0])
