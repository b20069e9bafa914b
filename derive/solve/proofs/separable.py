"""Objectives whose terms can each be minimised alone."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from derive.notation.algebra import add
from derive.notation.functions import has_kinks
from derive.notation.measure import width
from derive.notation.tree import ONE, Apply, Name, Node, names_in, substitute
from derive.problem.model import Problem
from derive.solve.formula import summands, weighted
from derive.solve.giving_up import GaveUp
from derive.solve.proof import Certificate, ProofContext
from derive.solve.result import Answer, Finding, Point, Role
from derive.solve.writer import ProofWriter, remark
from derive.steps.equations import equation
from derive.steps.working import Grid, Heading, Remark, given

MOST_MINIMISERS, MOST_OTHERS, MOST_WORKED, MOST_TERMS = 4_096, 100, 3, 6
WIDEST_TERM = 20


def _used(context: ProofContext, node: Node) -> list[Name]:
    names = names_in(node)
    return [x for x in context.variables if x in names]


def _blocks(context: ProofContext) -> list[tuple[list[Name], Node]]:
    """Groups of variables that share no term, each with its terms."""
    pairs = [(weight, part) for weight, part in summands(context.formula, context.variables) if part != ONE]
    groups = [{x} for x in context.variables]
    for _, part in pairs:
        used = set(_used(context, part))
        groups = [*(g for g in groups if not g & used), set().union(*(g for g in groups if g & used))]
    ordered = sorted(
        ([x for x in context.variables if x in group] for group in groups),
        key=lambda g: context.variables.index(g[0]),
    )
    return [
        (names, add(weighted(*pair) for pair in pairs if _used(context, pair[1])[0] in names))
        for names in ordered
    ]


class Summand(NamedTuple):
    """Some variables, the terms that hold them, and the proof for those alone if there is one."""

    label: Name
    names: list[Name]
    formula: Node
    proof: Certificate | None


@dataclass(frozen=True)
class SeparateParts(Certificate):
    """The objective is a sum of parts that share no variable. `failing` is one that has no minimum."""

    parts: list[Summand]
    failing: Summand | None

    def write(self, page: ProofWriter) -> Remark | None:
        page.say("parts.separate")
        page.add(
            given(*(equation(Apply(part.label, tuple(part.names)), part.formula) for part in self.parts))
        )
        worked: set[object] = set()
        for label, names, formula, proof in [self.failing] if self.failing else self.parts:
            if (
                proof
                and (shape := _shape(page.problem, names, formula)) not in worked
                and len(worked) < MOST_WORKED
            ):
                worked.add(shape)
                page.add(Heading(remark("parts.heading", part=label)), *proof.solution.working)
        page.add(Heading(remark("parts.together")))
        if self.failing:
            page.say("parts.none", part=self.failing.label)
            return remark("verdict.part", names=tuple(self.failing.names))
        if len(worked) < len(self.parts):
            page.say("parts.likewise")
        family = None
        if self.finding.infinite:
            choices = tuple(_choice(part.names, part.proof) for part in self.parts if part.proof)
            page.say("parts.family", family=(family := remark("family.product", choices=choices)))
        else:
            page.say("parts.points", places=page.listed(self.finding.best))
        page.conclude(self.finding.best[0])
        return family


def by_separate_variables(context: ProofContext) -> Certificate:
    blocks, objective = _blocks(context), context.objective
    if len(blocks) < 2 or not np.isfinite(objective.values(objective.starts(200))).any():
        raise GaveUp("the variables do not separate, or it may be nowhere defined")
    known: dict[object, Certificate | None] = {}
    parts = []
    for count, (names, formula) in enumerate(blocks, 1):
        label, shape = (
            Name(context.numbers.fresh("g", "h").stem, str(count)),
            _shape(context.problem, names, formula),
        )
        # A family is phrased in its own variables, so it cannot stand for a part of the same shape.
        if shape not in known or ((twin := known[shape]) and twin.finding.infinite):
            known[shape] = None
            with contextlib.suppress(GaveUp):
                known[shape] = context.solve(context.smaller(formula, names, label=label))
        parts.append(Summand(label, names, formula, known[shape]))
    findings = [part.proof.finding for part in parts if part.proof]
    points = _combined(context, blocks, findings) if len(findings) == len(parts) else []
    if failing := next((part for part in parts if part.proof and part.proof.finding.kind == "none"), None):
        kept = [replace(point, role="local") if point.role == "global" else point for point in points]
        return SeparateParts(context, context.found("none", kept), parts, failing)
    if len(findings) < len(parts):
        raise GaveUp("one of the parts is undecided")
    periods = {
        x: period
        for part, each in zip(parts, findings, strict=True)
        for x, period in zip(part.names, each.periods, strict=False)
    }
    finding = context.found(
        "global",
        points,
        infinite=any(each.infinite for each in findings),
        periods=tuple(map(periods.get, context.variables)) if periods else (),
    )
    return SeparateParts(context, finding, parts, None)


def _shape(problem: Problem, names: list[Name], formula: Node) -> object:
    """The same for parts that differ only in their variables' names."""
    renamed = substitute(formula, {x: Name("_", str(place)) for place, x in enumerate(names)})
    return (renamed, *map(problem.domain.get, names))


def _choice(names: list[Name], proof: Certificate) -> Remark:
    if proof.finding.is_constant:
        return remark("family.any", names=tuple(names))
    page = ProofWriter(proof.context.smaller(ONE, names))
    return remark("family.choice", choice=proof.solution.family or page.listed(proof.finding.best))


def _combined(
    context: ProofContext, blocks: list[tuple[list[Name], Node]], findings: list[Finding]
) -> list[Point]:
    if math.prod(len(each.best) for each in findings) > MOST_MINIMISERS:
        raise GaveUp("there are too many minimisers to list")
    names = [x for block, _ in blocks for x in block]
    smooth = not (context.problem.domain or has_kinks(context.formula)) and context.is_smooth
    # Beside a part that is constant, another's peak is no saddle.
    smooth &= not any(each.is_constant for each in findings)
    best = list(product(*(each.best for each in findings)))
    points = []
    others = (
        product(*(each.points for each in findings))
        if math.prod(len(each.points) for each in findings) <= MOST_OTHERS
        else ()
    )
    for choice in (*best, *(c for c in others if any(each.role != "global" for each in c))):
        roles = {each.role for each in choice}
        role: Role = roles.pop() if len(roles) == 1 else "local" if roles == {"global", "local"} else "saddle"
        if "unclassified" not in roles and (smooth or role != "saddle"):
            where = dict(zip(names, (c for each in choice for c in each.coordinates), strict=True))
            points.append(
                Point(
                    role,
                    tuple(where[x] for x in context.variables),
                    _total(context, [each.value for each in choice]),
                )
            )
    return points


def _total(context: ProofContext, values: Sequence[Answer]) -> Answer:
    """The objective's constant term plus its parts' values."""
    symbols = context.symbols
    names = [Name("part", str(k)) for k in range(len(values))]
    constants = [weight for weight, part in summands(context.formula, context.variables) if part == ONE]
    return symbols.value_at(add([*constants, *names]), dict(zip(names, values, strict=True)))


@dataclass(frozen=True)
class TermsAtOnce(Certificate):
    """Each term has a least value, and the minimisers give all the terms theirs at once."""

    terms: list[Node]
    least: list[Answer]

    def write(self, page: ProofWriter) -> Remark | None:
        page.say("parts.terms")
        rows = tuple(
            (term if width(term) <= WIDEST_TERM else count, page.cell(least))
            for count, (term, least) in enumerate(zip(self.terms, self.least, strict=True), 1)
        )
        page.add(Grid(remark("table.terms"), (remark("table.term"), remark("table.least")), rows))
        page.say("parts.at-once", places=page.listed(self.finding.best))
        page.conclude(self.finding.best[0])
        return None


def by_each_term(context: ProofContext) -> Certificate:
    symbols = context.symbols
    parts = [weighted(*pair) for pair in summands(context.formula, context.variables) if pair[1] != ONE]
    ranges = (
        context.signs.intervals(weighted(*pair))
        for pair in summands(context.objective.formula, context.variables)
    )
    if not 2 <= len(parts) <= MOST_TERMS or not all(np.isfinite(each.low) for each in ranges):
        raise GaveUp("it is not a few terms that are each bounded below")
    findings = [
        context.solve(context.smaller(part, _used(context, part))).require_minimum() for part in parts
    ]
    places: list[dict[Name, Answer]] = [{}]
    for part, finding in zip(parts, findings, strict=True):
        options = (
            []
            if finding.infinite
            else [dict(zip(_used(context, part), p.coordinates, strict=True)) for p in finding.best]
        )
        if options:
            places = [
                a | b
                for a in places
                for b in options
                if not any(symbols.compare(a[x], b[x]) for x in b if x in a)
            ]
    least = [each.best[0].value for each in findings]
    if not places or len(places[0]) < len(context.variables):
        raise GaveUp("the terms' own minimisers do not single out points")
    places = [
        w
        for w in places
        if not any(symbols.compare(symbols.value_at(p, w), v) for p, v in zip(parts, least, strict=True))
    ]
    if not places:
        raise GaveUp("no point gives every term its least value")
    best = [
        Point("global", tuple(where[x] for x in context.variables), _total(context, least))
        for where in places
    ]
    return TermsAtOnce(context, context.found("global", best), parts, least)
