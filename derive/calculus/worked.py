"""A derivative worked rule by rule, in the lines that a lecturer would write."""

from derive.calculus.rules import LINEAR_RULES, Rules
from derive.notation.algebra import terms_of, tidy
from derive.notation.numbers import literal
from derive.notation.printers import plain
from derive.notation.tree import (
    ZERO,
    Add,
    Derivative,
    Div,
    Mul,
    Name,
    Neg,
    Node,
    Pow,
    bare,
    rebuild,
    size,
    ungrouped,
    walk,
)
from derive.steps.working import Link, Remark, say

LARGEST_WORKED = 120
MOST_LINES = 8


def derivative_links(formula: Node, rules: Rules, partial: bool, in_full: bool = True) -> list[Link]:
    """The lines from d/dx of the formula to the tidied result."""
    formula = ungrouped(formula)
    result = tidy(rules.slope(formula))
    if not rules.varies(formula):
        return [Link("=", ZERO, _named(["constant"]))]
    if not in_full or size(formula) > LARGEST_WORKED:
        return [Link("=", result)]
    line: Node = Derivative(formula, (rules.name,), partial)
    links = [] if rules.by_row else [Link("=", line)]
    for count in range(MOST_LINES):
        if not any(isinstance(part, Derivative) for part in walk(line)):
            break
        expansion = _Expansion(rules, partial, first=count == 0)
        line = expansion.line(line)
        links.append(Link("=", line, _named(expansion.used)))
    else:
        return [*links, Link("=", result, say("reason.same-rules"))]
    result = tidy(line)
    return links if plain(result) == plain(line) else [*links, Link("=", result, say("reason.simplify"))]


def _named(rules: list[str]) -> Remark | None:
    named = tuple(say(f"rule.{rule}") for rule in dict.fromkeys(rules))
    return say("reason.rules", rules=named) if named else None


class _Expansion:
    """One line of working: each derivative still to be taken moves on by one rule."""

    def __init__(self, rules: Rules, partial: bool, first: bool) -> None:
        self.rules, self.partial, self.first = rules, partial, first
        self.used: list[str] = []

    def line(self, node: Node) -> Node:
        if isinstance(node, Derivative):
            return self._advance(node.of)
        return _without_clutter(rebuild(node, self.line))

    def _advance(self, part: Node) -> Node:
        if self._is_simple(part) and not (self.first and isinstance(part, Add) and self._has_powers(part)):
            self.used += ["power"] if self._has_powers(part) else ["linear"]
            return tidy(self.rules.slope(part))
        return self._linear(part) if self._is_linear(part) else self._apply(part)

    def _apply(self, part: Node) -> Node:
        expanded, used = self.rules.apply(part, self._pending)
        self.used += used
        return expanded

    def _pending(self, part: Node) -> Node:
        return Derivative(part, (self.rules.name,), self.partial)

    def _is_linear(self, part: Node) -> bool:
        used = self.rules.apply(part, self._pending)[1]
        return not used or used[0] in LINEAR_RULES

    def _linear(self, part: Node) -> Node:
        """Sums and constant factors come out together, in one line."""
        if not self._is_linear(part):
            return self._pending(part)
        expanded, used = self.rules.apply(part, self._linear)
        self.used += used
        return _without_clutter(expanded)

    def _is_simple(self, part: Node) -> bool:
        """A sum of multiples of powers, which anyone differentiates at sight."""

        def monomial(term: Node) -> bool:
            match term:
                case Neg(operand):
                    return monomial(operand)
                case Mul(factors):
                    return sum(map(self.rules.varies, factors)) <= 1 and all(map(monomial, factors))
                case Div(top, bottom) if not self.rules.varies(bottom):
                    return monomial(top)
                case Pow(Name(), exponent) if literal(exponent) is not None:
                    return True
            return isinstance(term, Name) or not self.rules.varies(term)

        return all(map(monomial, terms_of(part)))

    def _has_powers(self, part: Node) -> bool:
        return any(isinstance(inner, Pow) and self.rules.varies(inner) for inner in walk(part))


def _without_clutter(node: Node) -> Node:
    """Merge nested products and drop factors of one, and change nothing else."""
    if not isinstance(node, Mul):
        return node
    flat = [part for f in node.factors for part in (f.factors if isinstance(f, Mul) else (f,))]
    kept = [factor for factor in flat if literal(bare(factor)) != 1] or flat[:1]
    if isinstance(kept[0], Neg) and len(kept) > 1:
        return Neg(_without_clutter(Mul((kept[0].operand, *kept[1:]))))
    return Mul(tuple(kept), node.sign) if len(kept) > 1 else kept[0]
