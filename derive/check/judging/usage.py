"""Which of the meanings that the checker gives to a writer's names their working has borne out."""

from derive.check.errors import Unclear
from derive.check.names.meaning import Meaning
from derive.notation.tree import Apply, Derivative, Nabla, Name, Node, Prime, Vector, names_in, walk


class Usage:
    def __init__(self, meaning: Meaning) -> None:
        self.meaning, self.glossary, self.quantities = meaning, meaning.glossary, meaning.quantities
        self.meant: dict[str, tuple[str, Node]] = {}
        """The stems that the writer has used rightly, each with the kind of value and the value."""
        self.misread: set[str] = set()
        """Stems that have not meant what they were taken for."""
        self.misshapen: set[Node] = set()
        """Subjects to which the writer has given more or fewer values than they were taken to hold."""
        self.is_reordered = False
        """Whether the writer lists the variables in another order than the problem does."""

    def check_notation(self, subject: Node, side: Node) -> None:
        """Raise if a statement rests on something that the writer has defined in their own way."""
        if misshapen := [name for name in names_in(side) if name in self.misshapen]:
            raise Unclear("name", misshapen[0])
        if self.is_reordered and any(
            isinstance(part, Vector) or (isinstance(part, Apply) and len(part.args) > 1)
            for node in (subject, side)
            for part in walk(node)
        ):
            raise Unclear("order")
        for name in self.guessed(subject) if self.quantities.problem.maximize else ():
            if name.stem in self.misread and self.meaning.is_cost(name):
                # It may be the negative of what is maximised.
                raise Unclear("name", name)

    def confirm(self, subject: Node) -> None:
        """A statement about the subject has held."""
        for name in (subject,) if isinstance(subject, Name) else names_used(subject):
            if name.stem not in self.meant and (term := self.meaning.term(name)):
                self.meant[name.stem] = (term.kind, term.what)

    def distrust(self, subject: Node) -> None:
        """A statement about the subject could not be read, so its name may be the writer's own."""
        if isinstance(subject, Name) and not self.glossary.is_own(subject) and subject.stem not in self.meant:
            self.misread.add(subject.stem)

    def guessed(self, node: Node) -> list[Name]:
        """The names whose meaning is a guess that nothing in the working has borne out."""
        # What is differentiated or called is the cost, and a count inside a formula is the count.
        loose = [node] if isinstance(node, Name) else [n for n in names_in(node) if not self._is_a_count(n)]
        differentiated = {part.of for part in walk(node) if isinstance(part, Derivative | Nabla | Prime)}
        loose = [name for name in loose if not (name in differentiated and self.meaning.is_cost(name))]
        return [
            name
            for name in names_used(node)
            if name.stem not in self.meant and self.meaning.term(name)
            if name.stem in self.misread or (name in loose and self.glossary.is_guess(name))
        ]

    def _is_a_count(self, name: Name) -> bool:
        term = self.meaning.term(name)
        return bool(term and term.kind == "fixed")

    def has_another_name(self, name: Name) -> bool:
        term = self.meaning.term(name)
        if not term or name.stem in self.meant:
            return False
        is_setting = term.what in self.quantities.rule.settings
        return (is_setting or self.glossary.is_guess(name)) and (term.kind, term.what) in self.meant.values()


def names_used(node: Node) -> list[Name]:
    """Those of functions too, as `f` is in `f'(x)`."""
    found = []
    for part in walk(node):
        inner = getattr(part, "head", None) or getattr(part, "of", None)
        found += [part] if isinstance(part, Name) else names_used(inner) if inner else []
    return found
