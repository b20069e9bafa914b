"""The rule language, and the built-in methods written in it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from derive import limits
from derive.errors import InputError, did_you_mean
from derive.notation.lexer import Vocabulary, normalise
from derive.notation.names import spelling
from derive.notation.parser import parse
from derive.notation.tree import (
    Apply,
    Name,
    Node,
    Relation,
    Sum,
    names_in,
    rewrite,
    strip_brackets,
    substitute,
    walk,
)
from derive.problem.formulas import read_quantity, refuse_impossible_numbers, refuse_non_formula
from derive.problem.model import Descent, Problem, Quantity
from derive.problem.scope import declared_name
from derive.problem.source import key_hint
from derive.problem.spec import DescentSpec, listed

X, G, T, RATE = Name("x"), Name("g"), Name("t"), Name("rate")
GRAD, NEWTON = Name("grad"), Name("newton")
Search = Literal["exact", "backtracking"]


@dataclass(frozen=True)
class Method:
    """`∓` is `-` downhill and `+` uphill. `newton(g)` solves H d = g, and a `search` supplies the rate."""

    rule: tuple[str, ...]
    settings: Mapping[str, str] = field(default_factory=dict)
    rate: str = "0.1"
    search: Search | None = None
    rescales: bool = False
    """Whether it divides the gradient by its size or by the curvature. A course's own rule may."""
    may_hover: bool = False
    """Whether its steps can grow again beside a minimum, however close it has come."""


_PLAIN = ("x = x ∓ rate*g",)
METHODS = {
    "gd": Method(_PLAIN),
    "momentum": Method(("v = beta*v + g", "x = x ∓ rate*v"), {"beta": "0.9"}),
    "nesterov": Method(("v = beta*v + grad(x ∓ rate*beta*v)", "x = x ∓ rate*v"), {"beta": "0.9"}),
    "adagrad": Method(("s = s + g^2", "x = x ∓ rate*(g/(sqrt(s) + eps))"), {"eps": "1e-10"}, rescales=True),
    "rmsprop": Method(
        ("v = beta*v + (1 - beta)*g^2", "x = x ∓ rate*(g/(sqrt(v) + eps))"),
        {"beta": "0.99", "eps": "1e-8"},
        rescales=True,
        may_hover=True,
    ),
    "adam": Method(
        (
            "m = beta1*m + (1 - beta1)*g",
            "v = beta2*v + (1 - beta2)*g^2",
            "m_hat = m/(1 - beta1^t)",
            "v_hat = v/(1 - beta2^t)",
            "x = x ∓ rate*(m_hat/(sqrt(v_hat) + eps))",
        ),
        {"beta1": "0.9", "beta2": "0.999", "eps": "1e-8"},
        rescales=True,
        may_hover=True,
    ),
    "newton": Method(("d = newton(g)", "x = x - rate*d"), rate="1", rescales=True),
    "exact-line-search": Method(_PLAIN, search="exact"),
    "backtracking": Method(_PLAIN, {"shrink": "0.5", "c": "1e-4"}, "1", "backtracking"),
}


_OWN_RULE = Method((), rescales=True, may_hover=True)


def names_more_than_x(spec: DescentSpec) -> bool:
    """Whether a run's rule may have names of its own for each variable, such as a velocity."""
    return bool(spec.rule) or len(METHODS[spec.method or "gd"].rule) > 1


class Assignment(NamedTuple):
    """The formula is `grad(name)`, `newton(name)`, or arithmetic done for each variable in turn."""

    target: Name
    formula: Node


@dataclass(frozen=True)
class Rule:
    """One update. Each name is assigned once, and `before(name)` is its value from the last update."""

    method: str
    """A key of `METHODS`, or "rule" for a course's own."""
    assignments: tuple[Assignment, ...]
    settings: dict[Name, Quantity]
    state: dict[Name, Quantity]
    """The first value of each name, other than `x`, that one update hands to the next."""
    search: Search | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it is plain gradient descent at a fixed rate."""
        return self.method == "gd"

    @property
    def uses_hessian(self) -> bool:
        return any(isinstance(formula, Apply) and formula.head == NEWTON for _, formula in self.assignments)

    @property
    def rescales(self) -> bool:
        return METHODS.get(self.method, _OWN_RULE).rescales

    @property
    def may_hover(self) -> bool:
        return METHODS.get(self.method, _OWN_RULE).may_hover

    @property
    def shared(self) -> set[Name]:
        """The assigned names that are the same for every variable, such as a decaying rate."""
        own = {X, G, before(X)}
        for _ in self.assignments:
            for target, formula in self.assignments:
                own.update((target, before(target)) if own.intersection(names_in(formula)) else ())
        return {target for target, _ in self.assignments} - own


def before(name: Name) -> Name:
    return replace(name, sup="before")


class _RuleVocabulary(Vocabulary):
    def takes_arguments(self, node: Node) -> bool:
        return node in (GRAD, NEWTON)

    def unknown(self, name: Name, typed: str) -> Node:
        close = did_you_mean(typed, map(spelling, self.declared))
        raise InputError(
            f"{typed} has no value", f"{close} Give it as a setting of this run: {typed} = 0.9".strip()
        )


def rule_for(problem: Problem, descent: Descent) -> Rule:
    spec, source = descent.spec, problem.source
    name = "rule" if spec.rule else spec.method or "gd"
    method = Method(tuple(listed(spec.rule))) if spec.rule else METHODS[name]
    settings = {declared_name(key): read_quantity(value, {}) for key, value in method.settings.items()}
    for key, value in descent.settings.items():
        with source.at("descent", descent.position, key):
            if not spec.rule:
                _check_setting(name, key, value, settings)
            settings[declared_name(key)] = value
    settings[RATE] = descent.rate or read_quantity(method.rate, {})
    with source.at("descent", descent.position, "state"):
        state = {declared_name(key): value for key, value in descent.state.items()}
    with source.at("descent", descent.position, "rule"):
        lines = [line.replace("∓", "+" if problem.maximize else "-") for line in method.rule]
        lines = _in_terms_of_x(lines, problem) if spec.rule else lines
        rule = build_rule(
            name, lines, {**problem.constants, **settings}, state, method.search, descent.rate_symbol
        )
    used = {name for _, formula in rule.assignments for name in names_in(formula)}
    for key in descent.settings if spec.rule else ():
        if not {declared_name(key), before(declared_name(key))} & used:
            raise source.error(
                f"the rule does not use {key}", _setting_hint(key, ()), "descent", descent.position, key
            )
    for unused in state.keys() - rule.state.keys():
        hint = f"The state of this run is: {', '.join(map(spelling, rule.state)) or 'nothing'}."
        raise source.error(f"{spelling(unused)} is not state", hint, "descent", descent.position, "state")
    kept = {
        name: value
        for name, value in rule.settings.items()
        if name in used or (method.search and name in settings)
    }
    return Rule(rule.method, rule.assignments, kept, rule.state, rule.search)


def _in_terms_of_x(lines: list[str], problem: Problem) -> list[str]:
    """A rule for a lone variable may use that variable's own name."""
    (name, typed), *others = problem.spelled.items()
    if others or name in (G, T) or any(re.match(r"\s*x\b", line) for line in lines):
        return lines
    return [re.sub(rf"(?<![\w\\]){re.escape(typed)}(?!\w)", "x", line) for line in lines]


def _setting_hint(key: str, own: tuple[str, ...]) -> str:
    return key_hint(key, (*own, *(name for name in DescentSpec.__struct_fields__ if name != "settings")))


def _check_setting(method: str, key: str, value: Quantity, defaults: Mapping[Name, Quantity]) -> None:
    if not key.replace("_", "").isalnum() or declared_name(key) not in defaults:
        owners = [name for name, other in METHODS.items() if key in other.settings]
        hint = (
            f"It is a setting of {', '.join(owners)}."
            if owners
            else _setting_hint(key, (*METHODS[method].settings,))
        )
        raise InputError(f"{key} is not a key of [descent] for the method {method}", hint)
    if (
        value.amount < 0
        or (key != "eps" and value.amount >= 1)
        or (method == "backtracking" and not value.amount)
    ):
        allowed = "at least 0" if key == "eps" else "between 0 and 1"
        raise InputError(f"{key} must be {allowed}")


def build_rule(
    method: str,
    lines: list[str],
    settings: Mapping[Name, Quantity],
    state: Mapping[Name, Quantity],
    search: Search | None = None,
    rate_symbol: Name = RATE,
) -> Rule:
    """Parse a rule's lines. A name that is read before it is assigned is state."""
    if len(lines) > limits.RULE_LINES:
        raise InputError(f"a rule may have at most {limits.RULE_LINES} lines")
    typed = _parse_lines(method, lines, settings, state, rate_symbol)
    if X not in [target for target, _ in typed]:
        raise InputError(
            "the rule never changes x", 'In a rule, x is each variable in turn: "x = x - rate*g".'
        )
    assignments = _assigned_once(typed)
    read = {name for _, formula in assignments for name in names_in(formula)}
    first = {**settings, **state}
    zero = read_quantity(0, {})
    carried = {name: first.get(name, zero) for name, _ in typed if name != X and before(name) in read}
    fixed = {name: value for name, value in first.items() if name not in [target for target, _ in typed]}
    return Rule(method, tuple(assignments), fixed, carried, search)


def _parse_lines(
    method: str,
    lines: list[str],
    settings: Mapping[Name, Quantity],
    state: Mapping[Name, Quantity],
    rate: Name,
) -> list[Assignment]:
    hint = 'Each line gives one name a value: "v = beta*v - rate*g".'
    lines = [normalise(line).replace("<-", "←") for line in lines]
    lefts = [line.replace("←", "=").replace(":=", "=").partition("=") for line in lines]
    for line, (left, sign, _) in zip(lines, lefts, strict=True):
        if not sign or left.rstrip()[-1:] in ("+", "-", "*"):
            raise InputError("this is not an assignment", hint, text=line)
    targets = [declared_name(left) for left, _, _ in lefts]
    names = (X, G, T, GRAD, *([NEWTON] if method == "newton" else []), *settings, *state, *targets)
    vocabulary = _RuleVocabulary({rate: RATE} | {name: name for name in names})
    typed = []
    for line, target in zip(lines, targets, strict=True):
        parsed = parse(line, vocabulary)
        if not isinstance(parsed, Relation) or len(parsed.sides) != 2 or target in (T, GRAD):
            raise InputError("this is not an assignment", hint, text=line)
        formula = parsed.sides[1]
        refuse_non_formula(formula, line)
        for part in walk(formula):
            if isinstance(part, Sum) or part == GRAD or (isinstance(part, Apply) and len(part.args) != 1):
                raise InputError(
                    "a rule is arithmetic on each variable, with grad(p) at one point", text=line
                )
        refuse_impossible_numbers(
            formula, {n: v for n, v in settings.items() if n not in (X, G, T, *targets)}
        )
        typed.append(Assignment(target, formula))
    return typed


def _assigned_once(typed: list[Assignment]) -> list[Assignment]:
    """Give each value its own name, and each `grad(p)` its own line."""
    current: dict[Name, Node] = {target: before(target) for target, _ in typed} | {G: G}
    done: list[Assignment] = []
    taken = {target for target, _ in typed} | {G}

    def fresh(name: Name) -> Name:
        marked = (
            replace(name, mark=m, sub=name.sub + s)
            for s in ("", *"23456789")
            for m in ("tilde", "bar", "hat")
        )
        spare = next((each for each in marked if each not in taken), None)
        if spare is None:
            raise InputError(f"the rule gives {spelling(name)} too many values")
        taken.add(spare)
        return spare

    def assign(target: Name, formula: Node) -> Name:
        done.append(Assignment(target, formula))
        return target

    def hoist(part: Node) -> Node:
        if not isinstance(part, Apply) or part.head != GRAD:
            return part
        at = strip_brackets(part.args[0])
        if at == before(X):
            return G
        return assign(fresh(G), Apply(GRAD, (at if isinstance(at, Name) else assign(fresh(X), at),)))

    for position, (target, formula) in enumerate(typed):
        formula = rewrite(substitute(formula, current), hoist)
        again = target == G or any(later == target for later, _ in typed[position + 1 :])
        current[target] = assign(fresh(target) if again else target, formula)
    uses_gradient = any(G in names_in(formula) for _, formula in done)
    return [Assignment(G, Apply(GRAD, (before(X),)))] * uses_gradient + done
