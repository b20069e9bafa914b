"""Words such as "at z = 1", which say where the next values are taken."""

import re

from derive.check.judging.asides import Asides
from derive.check.judging.chains import Chains, has_vectors
from derive.check.judging.cues import OPTIMUM, START, SUPPOSES
from derive.check.judging.cursor import Cursor
from derive.check.names.glossary import Term
from derive.check.names.scope import Place
from derive.check.names.vectors import entries
from derive.check.reading.items import Heading, Item, Side, Statement
from derive.check.values.slots import Slot
from derive.descend.rules import G, X
from derive.notation.tree import (
    Apply,
    Name,
    Node,
    Vector,
    names_in,
    strip_brackets,
)

_LOCATES = re.compile(
    r"\b(?:at|when|for|with|if|given|where|substitut\w+|plug\w*(?: in)?|put\w*|using|suppose|try)"
    r"(?: the point| point)?[\s,:]*$"
)


class Locators:
    def __init__(self, chains: Chains, cursor: Cursor, asides: Asides, ahead: list[Item]) -> None:
        self.chains, self.cursor, self.quantities = chains, cursor, chains.quantities
        self.books, self.meaning, self.findings = chains.books, chains.meaning, chains.findings
        self.asides, self.ahead = asides, ahead

    def _coordinates(self, statement: Statement) -> dict[int, Node]:
        """The variables that a statement such as `z = 0.4` gives plain numbers."""
        sides = statement.sides
        term = self.chains.lead(sides[0].node) if len(sides) == 2 and sides[0].node else None
        if not (
            term and term.what == X and term.kind == "rule" and term.index.kind == "plain" and sides[1].node
        ):
            return {}
        if (
            self.meaning.terms_in(sides[1].node)
            or names_in(sides[1].node)
            or self.asides.updates(sides[1].node)
        ):
            return {}
        left = self.meaning.of(sides[0].node, Place(0, vectors=has_vectors(sides)))  # type: ignore[arg-type]
        right = entries(strip_brackets(sides[1].node))
        return {slot.part: node for slot, node in zip(left, right, strict=False) if isinstance(slot, Slot)}

    def value_at(self, statement: Statement, sides: list[Side]) -> list[Side]:
        """ "Cost at z_3 = 1.05" gives the cost, if the number is that and not z_3."""
        found = re.search(r"\b([a-z]{4,}) at *$", statement.before)
        head, subject, last = Name(found[1] if found else ""), sides[0].node, sides[-1].node
        term, taken = (self.meaning.term(subject), self.meaning.term(head)) if found else (None, None)
        if not (subject and last and term and term.what == X and term.index.kind == "number" and taken):
            return sides
        if (
            taken.what not in (G, self.quantities.label)
            or len(self.quantities.parts) > 1
            or has_vectors(sides)
        ):
            return sides
        places, value = [Place(self.cursor.point, origin=self.cursor.origin)], Apply(head, (subject,))
        with self.books.on_trial():
            if self.chains.attempt(subject, last, places):
                return sides
            self.chains.context.supposed |= not self.chains.attempt(value, last, places)
        return [sides[0]._replace(text=f"{head.stem}({sides[0].text})", node=value), *sides[1:]]

    def locates(self, statement: Statement, sides: list[Side], term: Term | None) -> bool:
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
        if not (used or SUPPOSES.search(words)):
            return False
        cursor, point = self.cursor, self.cursor.point
        nodes = [at.get(part) or Slot("rule", X, part, point) for part in self.quantities.parts]
        k = self.chains.locate(nodes, Place(point))
        in_update = cursor.heading is not None and not (cursor.updated or cursor.unanchored or cursor.after)
        ahead = self.chains.look_ahead(point)
        strict = (
            in_update
            and not SUPPOSES.search(words)
            and k != point
            and not (ahead and self.chains.match(nodes, ahead))
        )
        del self.ahead[len(self.ahead) + 1 - len(group) :]
        for each in group:
            place = Place(point, vectors=has_vectors(each.sides))
            if strict and not ahead:
                self.chains.numbers_at(each.sides, place)
            elif strict:
                marked = self.meaning.glossary.symbols
                names = [marked.of(ahead[part].what, part, point + 1) for part in self._coordinates(each)]  # type: ignore[arg-type]
                subject = each.sides[0]._replace(node=Vector(tuple(names)) if len(names) > 1 else names[0])
                self.chains.numbers([subject, each.sides[1]], each.sides[1:], [place], place)
            else:
                self.findings.note(each.sides, each.sides[1], "correct")
        cursor.at = point if strict and not ahead else k
        return True
