"""What a run is told before it starts: its start, gradient, update rule and stopping rule."""

from derive.descend.rules import GRAD, NEWTON, RATE, SHRINK, G, before
from derive.descend.run import DEFAULT_STEPS
from derive.descend.worked import WorkedRun
from derive.notation.algebra import subtract
from derive.notation.names import iterate
from derive.notation.tree import Call, Node, Relation, point, relation
from derive.steps.working import Given, Inline, Item, Line, Paragraph, Remark, Stack, say

MOST_RULE_LINES, MOST_GRADIENT_LINES = 6, 3


def setup_items(worked: WorkedRun, with_gradient: bool = True) -> list[Item]:
    problem = worked.problem
    starts = [first.written for first in (problem.start or {}).values()]
    shared: list[Item] = [
        say("setup.objective", objective=problem.head, variables=problem.variables),
        say("setup.start", start=relation(point(worked.symbols.point(0)), "=", point(starts))),
    ]
    if with_gradient and len(problem.variables) <= MOST_GRADIENT_LINES:
        partials = problem.gradient.partials.items()
        facts = (problem.verifier.fact(problem.objective.slope(x), "=", formula) for x, formula in partials)
        shared += [say("setup.gradient"), Stack(tuple(facts))]
    items: list[Item] = [say("setup.as-before")] if worked.run.descent.position else shared
    if with_gradient and worked.run.rule.uses_hessian and (entries := worked.hessian):
        items += [say("setup.second" if len(entries) == 1 else "setup.hessian"), Stack(tuple(entries))]
    return [*items, *_rule(worked), _stopping(worked)]


def settings_of(worked: WorkedRun) -> tuple[Relation, ...]:
    """`α = 0.1`, and the method's other settings."""
    rule, symbols = worked.run.rule, worked.symbols
    names = sorted(rule.settings, key=lambda name: name != RATE)
    return tuple(
        relation(
            symbols.rate if name == RATE else symbols.of(name, 0, None), "=", rule.settings[name].written
        )
        for name in names
        if not (name == RATE and rule.searches_exactly)
    )


def _rule(worked: WorkedRun) -> list[Item]:
    problem, run, symbols = worked.problem, worked.run, worked.symbols
    rule, spec, count = run.rule, run.descent.spec, len(problem.variables)
    assignments = [each for each in rule.assignments if each.target != G]
    positions = range(count if count * len(assignments) <= MOST_RULE_LINES else 1)
    lines = [
        Line(relation(left, "=", right))
        for each in assignments
        if not (each.operation == NEWTON and count > 1)
        for left, right in (
            symbols.line(each, position, None) for position in symbols.positions(each.target, positions)
        )
    ]
    settings = settings_of(worked)
    opening = say("setup.rule", method=say(f"explain.{rule.method}"), k=symbols.counter)
    after: list[Remark] = []
    if len(positions) < count:
        after.append(say("setup.likewise"))
    gradients = [each.target for each in rule.assignments if each.operation == GRAD]
    if gradients == [G]:
        after.append(say("setup.slope-at" if count == 1 else "setup.slopes-at"))
    if rule.uses_hessian and count > 1:
        after.append(say("setup.newton"))
    if settings:
        after.append(say("setup.settings", settings=settings))
    if rule.state:
        firsts: list[Inline] = [
            relation(symbols.of(before(name), position, 1), "=", first.written)
            for name, first in rule.state.items()
            for position in symbols.positions(name, positions)
        ]
        after.append(say("setup.state", state=tuple(firsts)))
    if rule.searches_exactly:
        after.append(say("setup.exact", rate=symbols.of(RATE, 0, None)))
    if rule.backtracks:
        after.append(
            say(
                "setup.backtracking",
                rate=symbols.of(RATE, 0, None),
                alpha=symbols.rate,
                shrink=symbols.of(SHRINK, 0, None),
                bound=symbols.armijo_bound,
                s=symbols.directional_slope,
                meaning=say("setup.gradient-norm" if rule.searches_along_gradient else "setup.inner-product"),
            )
        )
    if run.updater.batch(1) is not None:
        order = (
            say("setup.in-order") if spec.shuffle is None else say("setup.shuffled", seed=str(spec.shuffle))
        )
        rows = say("setup.one-row") if spec.batch == 1 else say("setup.some-rows", size=spec.batch or 0)
        after.append(say("setup.batch", rows=rows, order=order, count=problem.counts[0]))
        if left := problem.rows % (spec.batch or 1):
            after.append(say("setup.short-batch", size=left))
    if run.updater.rounds:
        after.append(say("setup.rounded", decimals=decimals_of(spec.decimals)))
    if len(worked.shown) < count:
        after.append(say("setup.some-variables", shown=len(worked.shown), count=count))
    return [opening, Given(tuple(lines)), Paragraph(tuple(after))]


def cost_change(worked: WorkedRun, k: int | None) -> Node:
    """|y_k - y_{k-1}|."""
    label, symbols = worked.problem.objective.label, worked.symbols
    now, last = (iterate(label, symbols.index(k, back), symbols.raised) for back in (0, 1))
    return Call("abs", (subtract(now, last),))


def _stopping(worked: WorkedRun) -> Remark:
    descent = worked.run.descent
    steps = descent.spec.steps
    if not descent.tolerance:
        return say("setup.stop-steps", count=count_of(steps or 0))
    test = relation(cost_change(worked, None), "<", descent.tolerance.written)
    return say("setup.stop-tolerance", test=test, most=count_of(DEFAULT_STEPS if steps is None else steps))


def decimals_of(decimals: int) -> Remark:
    return say("count.decimal") if decimals == 1 else say("count.decimals", count=decimals)


def count_of(iterations: int) -> Remark:
    return say("count.one") if iterations == 1 else say("count.many", count=iterations)
