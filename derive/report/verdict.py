"""What really happened in a run, why, and what to change."""

import math
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from derive.descend.advice import working_setting
from derive.descend.compiled import absolute, dot
from derive.descend.curvature import Curvature, curvature_at_minimum, quadratic_curvature
from derive.descend.rules import RATE, X
from derive.descend.run import Run
from derive.descend.setup import cost_change, count_of
from derive.descend.surface import as_value
from derive.notation.evaluate import Value
from derive.notation.names import iterate as at_iteration
from derive.notation.numbers import literal, roughly
from derive.notation.tree import Mul, Name, names_in, relation, walk
from derive.report.answer import MOST_IN_A_SENTENCE, height, where
from derive.report.iterations import Iterations
from derive.report.result import Result, distance, outcome_of
from derive.steps.arithmetic import shown, stated
from derive.steps.working import Inline, Remark, say

ILL_CONDITIONED = 100
_NO_UPDATE = {"singular": "singular", "no minimum on the line": "no-line-minimum", "no trial": "no-trial"}


class Verdict:
    def __init__(self, result: Result, iterations: Iterations) -> None:
        self.result, self.iterations, self.worked = result, iterations, iterations.worked
        self.problem, self.outcome, self.run = result.problem, iterations.outcome, iterations.outcome.run
        self.sense = -1 if self.problem.maximize else 1
        self.quadratic = quadratic_curvature(result.surface)
        self.rate = self.run.rule.settings.get(RATE) if not self.run.rule.search else None
        self.behaviour = self._behaviour()

    def _behaviour(self) -> str:
        """One word for the run: a key of `brief` in the wording."""
        run, outcome = self.run, self.outcome
        if outcome.landed:
            return {"global": "reached", "local": "local"}.get(outcome.landed.role, "stationary")
        if run.stop in ("diverged", "undefined"):
            falls = self.sense * run.last.value < self.sense * run.path[0].value
            return (
                "runs-off"
                if run.stop == "diverged" and falls and self.result.solution.kind != "global"
                else run.stop
            )
        if self._limit_passed() and self.sense * run.last.value > self.sense * run.path[0].value:
            return "growing"
        if self._bounces():
            return "bounces"
        if self.result.solution.kind == "none" and not outcome.target:
            return "aimless"
        if not outcome.target:
            return "unknown"
        return "stalled" if run.stop == "tolerance" or self.worked.resolved[-1] is not run.last else "short"

    def _limit_passed(self) -> bool:
        return bool(
            self.quadratic
            and self.run.is_plain
            and self.rate
            and self.rate.amount > self.quadratic.rate_limit
        )

    def _bounces(self) -> bool:
        """Whether the next update undoes the last one."""
        run = self.run
        if len(run.path) < 2 or run.rule.state or run.updater.batch(1) is not None:
            return False
        try:
            following = run.trace(run.last).values[X]
        except ArithmeticError:
            return False
        there, here, back = (
            [*map(float, point)] for point in (run.path[-2].point, run.last.point, following)
        )
        return math.dist(there, back) < 1e-6 * math.dist(there, here) > 1e-15 * math.hypot(*here)

    def brief(self) -> Remark:
        """The run in a few words, for a summary."""
        return say(f"brief.{self.behaviour}")

    def ending(self) -> Remark:
        """Where the run ended, in one sentence."""
        run, label = self.run, self.problem.objective.label
        if run.stop == "diverged" and run.cause != "proved":
            return say("ending.diverged", count=count_of(max(run.last.k, 1)))
        point = self.worked.where(self.worked.symbols.point(run.last.k), run.last.point)
        cost = stated(
            at_iteration(label, run.last.k, self.worked.symbols.raised),
            self.iterations.cost(run.last),
            self.worked.decimals,
        )
        if len(self.problem.variables) > MOST_IN_A_SENTENCE:
            first = stated(
                at_iteration(label, 0, self.worked.symbols.raised),
                as_value(run.path[0].value),
                self.worked.decimals,
            )
            return say("ending.cost", count=count_of(run.last.k), first=first, cost=cost)
        if not run.last.k:
            return say("ending.start", point=point, cost=cost)
        return say("ending.at", count=count_of(run.last.k), point=point, cost=cost)

    def remarks(self) -> list[Remark]:
        return [*self._stop(), self.ending(), *self._comparison(), *self._causes(), *self._advice()]

    def _stop(self) -> list[Remark]:
        run, tolerance = self.run, self.run.descent.tolerance
        if run.stop == "steps" and tolerance:
            return [say("ending.limit")]
        if run.stop != "tolerance" or not tolerance:
            return []
        change = absolute(run.last.value - run.path[-2].value)
        if isinstance(change, float) and change < 1e-11 * absolute(run.last.value):
            return [
                say(
                    "ending.test",
                    k=run.last.k,
                    test=relation(cost_change(self.worked, run.last.k), "<", tolerance.written),
                )
            ]
        value = as_value(change)
        places = next((p for p in range(self.worked.decimals, 20) if _apart(value, tolerance.amount, p)), 20)
        link = shown(value, places)
        measured = relation(cost_change(self.worked, run.last.k), link.sign, link.side)
        test = say("ending.below", change=measured, tolerance=tolerance.written)
        return [say("ending.test", k=run.last.k, test=test)]

    def _comparison(self) -> list[Remark]:
        problem, solution, run = self.problem, self.result.solution, self.run
        landed, target = self.outcome.landed, self.outcome.target
        if landed and landed.role not in ("global", "local"):
            role = "inflection" if landed.role == "saddle" and len(problem.variables) == 1 else landed.role
            remarks = [say(f"compare.{role}", point=where(problem, landed, False))]
            return (
                [*remarks, say("compare.elsewhere", point=where(problem, target, False))]
                if target
                else remarks
            )
        if self.behaviour == "aimless" or (self.behaviour == "runs-off" and solution.kind == "none"):
            return [say("compare.none")]
        if not target:
            return [say("compare.unknown")] if self.behaviour == "unknown" else []
        if run.stop == "diverged":
            return [say("compare.missed", point=where(problem, target, False))]
        values: dict[str, Inline] = {"point": where(problem, target, False), "value": height(problem, target)}
        values["distance"] = self.iterations.distance_in_words(run.last)
        exact = not distance(run.last.point, target) and float not in map(type, run.last.point)
        remarks = [
            say(f"compare.{'on' if exact else 'at' if landed else 'short-of'}-{target.role}", **values)
        ]
        if target.role == "global":
            return (
                [*remarks, say("compare.one-of-many")]
                if solution.infinite or len(solution.best) > 1
                else remarks
            )
        if solution.best:
            best = solution.best[0]
            return [
                *remarks,
                say("compare.better", point=where(problem, best, False), value=height(problem, best)),
            ]
        return [*remarks, say(f"compare.local-{solution.kind}")]

    def _causes(self) -> list[Remark]:
        remarks = self._main_cause()
        if self.behaviour in ("reached", "local", "short", "stalled") and self._zigzags():
            remarks.append(say("cause.zigzag" if len(self.problem.variables) > 1 else "cause.overshoot-each"))
        return [*remarks, *self._conditioning()]

    def _main_cause(self) -> list[Remark]:
        run, target, variables = self.run, self.outcome.target, self.problem.variables
        match self.behaviour:
            case "diverged" | "growing" if self._limit_passed():
                key = "cause.above-limit" if len(variables) == 1 else "cause.above-limit-many"
                return [say(key, rate=self._rate(), limit=self._about(self.quadratic))]
            case "diverged":
                return [say("cause.overshoots" if self._better_run or self._zigzags() else "cause.grows")]
            case "runs-off":
                return [say("cause.runs-off")]
            case "undefined" if run.outside is not None:
                return [say("cause.outside", point=self.worked.where(variables, run.outside))]
            case "undefined":
                return [say(f"cause.{_NO_UPDATE.get(run.cause, 'no-update')}")]
            case "bounces":
                other, following = run.path[-2], run.trace(run.last).values[X]
                for_ever = (
                    run.is_plain
                    and float not in map(type, following)
                    and list(following) == list(other.point)
                )
                remarks = [
                    say(
                        "cause.bounces" + "-for-ever" * for_ever,
                        point=self.worked.where(variables, other.point),
                    )
                ]
                same = "same-cost" if for_ever and other.value == run.last.value else "close-cost"
                return [*remarks, say(f"cause.{same}")] if run.stop == "tolerance" else remarks
            case "stalled" if run.updater.rounds and list(run.last.point) == list(run.path[-2].point):
                return [say("cause.rounded")]
            case "stalled":
                return [say("cause.stalled" if run.stop == "tolerance" else "cause.still")]
            case "short" if target and run.last.k:
                closing = distance(run.last.point, target) < distance(run.path[-2].point, target)
                remarks = [say("cause.closing" if closing else "cause.not-closing")]
                return remarks if run.updater.batch(1) is None else [*remarks, say("cause.batches")]
        return []

    def _rate(self) -> Inline:
        return relation(self.worked.symbols.rate, "=", self.rate.written) if self.rate else ""

    def _about(self, curvature: Curvature | None) -> Inline:
        assert curvature and self.rate
        limit, rate = as_value(curvature.rate_limit), self.rate.amount
        places = next((p for p in range(self.worked.decimals, 20) if _apart(limit, rate, p)), 20)
        name = self.worked.symbols.rate
        return stated(Name(name.stem, "max"), limit, places)

    def _zigzags(self) -> bool:
        if self.run.updater.batch(1) is not None:
            return False
        points = [[*map(float, iterate.point)] for iterate in self.worked.resolved[:12]]
        steps = [[b - a for a, b in zip(*pair, strict=True)] for pair in pairwise(points)]
        turns = [
            dot(first, second) <= 1e-9 * dot(first, first) for first, second in pairwise(steps) if any(second)
        ]
        return len(turns) >= 3 and all(turns[:3])

    def _conditioning(self) -> list[Remark]:
        target, problem = self.outcome.target, self.problem
        slow = self.behaviour in ("stalled", "short", "diverged", "growing") or self.run.last.k > 500
        if not target or not slow or self.run.rule.method == "newton":
            return []
        at = [float(answer.value.amount) for answer in target.coordinates]
        curvature = self.quadratic or curvature_at_minimum(self.result.surface, at)
        if not curvature or curvature.condition < ILL_CONDITIONED:
            return []
        remarks = [say("cause.valley", condition=roughly(Fraction(curvature.condition)))]
        unscaled = {}
        for name, column in problem.columns.items():
            size, spread = float(abs(column.values).mean()), float(column.values.std())
            if spread and (size > 3 * spread or not 0.1 < spread < 10) and self._is_feature(name):
                unscaled[name] = size
        if unscaled:
            worst = max(unscaled, key=lambda name: abs(math.log(unscaled[name])))
            remarks.append(say("cause.scale", column=worst, size=roughly(Fraction(unscaled[worst]))))
        return remarks

    def _is_feature(self, column: Name) -> bool:
        """Whether a column multiplies a variable."""
        variables = set(self.problem.variables)
        products = [part for part in walk(self.problem.inlined) if isinstance(part, Mul)]
        return any(
            variables.intersection(product.factors) and column in names_in(product) for product in products
        )

    @cached_property
    def _better_run(self) -> Run | None:
        """A run with other settings that does reach a minimum, if this one's were at fault."""
        run, behaviour = self.run, self.behaviour
        too_large = behaviour in ("diverged", "growing", "bounces", "undefined")
        crawls = behaviour == "stalled" or (behaviour == "short" and run.descent.spec.steps is None)
        if not (too_large or crawls) or not self.outcome.target or (crawls and run.updater.rounds):
            return None
        return working_setting(run, lambda trial: outcome_of(trial, self.result.solution).reached, too_large)

    def _advice(self) -> list[Remark]:
        run, trial = self.run, self._better_run
        if self.behaviour == "stationary":
            return [say("advice.start")]
        if trial is None:
            return (
                [say("advice.go-on")]
                if self.behaviour == "stalled" and run.stop == "tolerance" and not run.updater.rounds
                else []
            )
        changes: list[Inline] = []
        if trial.rule.settings.get(RATE) is not run.rule.settings.get(RATE):
            changes.append(relation(self.worked.symbols.rate, "=", trial.rule.settings[RATE].written))
        if (
            run.descent.tolerance
            and trial.descent.tolerance
            and trial.descent.tolerance != run.descent.tolerance
        ):
            changes.append(say("advice.tolerance", tolerance=trial.descent.tolerance.written))
        found = outcome_of(trial, self.result.solution).landed
        goal = say(f"advice.{found.role if found else 'global'}")
        return (
            [say("advice.works", changes=tuple(changes), goal=goal, count=count_of(trial.last.k))]
            if changes
            else []
        )


def _apart(value: Value, other: Fraction, places: int) -> bool:
    """Whether the value, as shown, is on its true side of `other`."""
    written = literal(shown(value, places).side) or 0
    return (written - other) * (value.amount - other) > 0
