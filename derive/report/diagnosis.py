"""What really happened in a run, why, and what to change."""

import math
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from derive.descend.advice import Trials
from derive.descend.compiled import dot
from derive.descend.curvature import curvature_at_minimum, quadratic_curvature
from derive.descend.rules import RATE, X
from derive.descend.run import Run
from derive.descend.setup import count_of, decimals_of
from derive.descend.surface import as_value
from derive.notation.functions import has_kinks
from derive.notation.numbers import roughly
from derive.notation.tree import Mul, Name, names_in, relation, walk
from derive.report.answer import where
from derive.report.iterations import Iterations
from derive.report.result import NEAR_ENOUGH, Outcome, Result, distance, outcome_of
from derive.steps.arithmetic import places_apart, stated
from derive.steps.working import Inline, Remark, say

ILL_CONDITIONED = 100
RECENT = 20
CRAWL = 100
"""A run that needs more iterations than this, and several times its own, crawls."""
_NO_UPDATE = {"singular": "singular", "no minimum on the line": "no-line-minimum", "no trial": "no-trial"}


class Diagnosis:
    """`behaviour` is one word for the run: a key of `brief` in the wording."""

    def __init__(self, result: Result, iterations: Iterations) -> None:
        self.result, self.worked = result, iterations.worked
        self.problem, self.outcome, self.run = result.problem, iterations.outcome, iterations.outcome.run
        self.quadratic = quadratic_curvature(result.surface)
        self.trials = Trials(self.run)
        self.behaviour = self._behaviour()

    def _behaviour(self) -> str:
        run, outcome, kind = self.run, self.outcome, self.result.solution.kind
        worse = (
            run.last.value < run.path[0].value
            if self.problem.maximize
            else run.last.value > run.path[0].value
        )
        if outcome.landed and not outcome.reached:
            flat = outcome.landed.role == "saddle" and len(self.problem.variables) == 1
            return "inflection" if flat else outcome.landed.role
        if run.stop == "diverged":
            return "diverged" if worse or kind == "global" else "runs-off"
        if run.stop != "undefined" and run.bounces:
            return "bounces"
        if outcome.landed:
            return "unsettled" if self._departure else outcome.landed.role
        if run.stop == "undefined":
            return run.stop
        if worse and (self._above_limit() or self._ends_further_away()):
            diverges = self._above_limit() or (
                self._left_to_go_on and self._left_to_go_on.run.stop == "diverged"
            )
            return "growing" if diverges else "astray"
        if kind == "none" and self._ends_further_away():
            return "runs-off"
        if not outcome.target:
            return "aimless" if kind == "none" else "unknown"
        return "stalled" if run.stop == "tolerance" or self.worked.resolved[-1] is not run.last else "short"

    @cached_property
    def _departure(self) -> int | None:
        return self._leaves(self.outcome)

    def _leaves(self, outcome: Outcome) -> int | None:
        """When a run would be well away from where it landed again. It may only be passing."""
        run, landed = outcome.run, outcome.landed
        assert landed
        room = 2 * NEAR_ENOUGH * distance(run.path[0].point, landed)
        rate = run.rule.settings.get(RATE)
        shrinks = self.quadratic and run.is_plain and rate and rate.amount < self.quadratic.rate_limit
        at_rest = not run.rule.state and not distance(run.last.point, landed)
        # Among infinitely many minimisers, to leave one may be to reach another.
        if shrinks or at_rest or not room or outcome.one_of_infinitely_many:
            return None
        place = [float(answer.value.amount) for answer in landed.coordinates]
        return self.trials.leaves(run, lambda point: math.dist(point, place) <= room)

    def _settles(self, outcome: Outcome) -> bool:
        """Whether a trial ended at a minimum and stays there, so that it can be recommended."""
        return outcome.reached and not outcome.run.bounces and not self._leaves(outcome)

    def _ends_further_away(self) -> bool:
        target = self.outcome.target
        return bool(
            target and distance(self.run.last.point, target) > distance(self.run.path[0].point, target)
        )

    def _above_limit(self) -> bool:
        plain = self.quadratic and self.run.is_plain
        return bool(
            self.quadratic and plain and self.run.rule.settings[RATE].amount > self.quadratic.rate_limit
        )

    @cached_property
    def _left_to_go_on(self) -> Outcome | None:
        longer = self.trials.going_on()
        return outcome_of(longer, self.result.solution) if longer else None

    @cached_property
    def _rounding_is_at_fault(self) -> bool:
        """Whether the same updates at full precision end much closer."""
        target = self.outcome.target
        if not self.run.updater.rounds or not target or self.outcome.reached:
            return False
        unrounded = self.trials.unrounded()
        return bool(
            unrounded and distance(unrounded.last.point, target) < distance(self.run.last.point, target) / 2
        )

    @cached_property
    def _as_close_before(self) -> int | None:
        """The latest iteration, if any, that was at least as close to the minimum as the last."""
        path, target = self.run.path, self.outcome.target
        assert target
        left = distance(path[-1].point, target)
        return next((it.k for it in reversed(path[:-1]) if distance(it.point, target) <= left), None)

    @cached_property
    def _wanders(self) -> bool:
        """Whether the distance keeps going up and down, with no end in sight."""
        target, arrives = self.outcome.target, self._arrives_later
        assert target
        gaps = [distance(iterate.point, target) for iterate in self.run.path[-RECENT:]]
        rises = sum(later > earlier for earlier, later in pairwise(gaps))
        return rises > 2 and not arrives

    @cached_property
    def _arrives_later(self) -> bool:
        longer = self._left_to_go_on
        return bool(longer and longer.reached and longer.arrival > self.run.last.k and self._settles(longer))

    @cached_property
    def _is_flat(self) -> bool:
        """Whether the run stands still where the gradient is zero, as a ReLU's is when it is off."""
        path = self.run.path
        if len(path) < 2 or path[-1].point != path[-2].point or not has_kinks(self.problem.inlined):
            return False
        try:
            return not any(self.result.surface.gradient(path[-1].point))
        except ArithmeticError:
            return False

    @cached_property
    def _crawls(self) -> bool:
        if self.behaviour != "short":
            return self.behaviour == "stalled"
        longer = self._left_to_go_on
        steady = self.run.updater.batch(1) is None and not self._zigzags()
        needs = max(CRAWL, 5 * self.run.last.k)
        return self.run.descent.spec.steps is None or bool(steady and longer and longer.run.last.k > needs)

    @cached_property
    def _better_run(self) -> Run | None:
        """A run with other settings that does reach a minimum, if this one's were at fault."""
        too_large = self.behaviour in ("diverged", "growing", "astray", "bounces", "undefined", "unsettled")
        too_large |= self.behaviour == "short" and self._wanders
        if not self.outcome.target or self._rounding_is_at_fault or not (too_large or self._crawls):
            return None

        solution = self.result.solution
        return self.trials.other_setting(lambda trial: self._settles(outcome_of(trial, solution)), too_large)

    def remarks(self) -> list[Remark]:
        if self._rounding_is_at_fault:
            return [say("cause.rounded", decimals=decimals_of(self.worked.decimals))]
        if not self.outcome.landed and self._is_flat:
            return [say("cause.flat"), say("advice.start")]
        remarks = self._cause()
        if self.behaviour in ("global", "local", "short", "stalled") and self._zigzags():
            kind = "right-angles" if self.run.rule.search == "exact" else "zigzag"
            remarks.append(say(f"cause.{kind if self._turns_aside() else 'overshoot-each'}"))
        return [*remarks, *self._conditioning(), *self._advice()]

    def _cause(self) -> list[Remark]:
        run, target, variables = self.run, self.outcome.target, self.problem.variables
        match self.behaviour:
            case "diverged" | "growing" if self._above_limit():
                return [self._limit()]
            case "diverged" | "growing":
                overshoots = self._better_run or self._zigzags()
                return [
                    say(
                        "cause.overshoots"
                        if overshoots
                        else "cause.uphill"
                        if self._climbs()
                        else "cause.grows"
                    )
                ]
            case "astray" | "runs-off":
                return [say(f"cause.{self.behaviour}")]
            case "saddle" | "inflection" | "opposite" | "unclassified" if self._departure:
                return [say("cause.unsettled", k=self._departure)]
            case "saddle" | "inflection" | "opposite" if run.rule.method == "newton":
                return [say("cause.newton")]
            case "undefined" if run.refused is not None:
                return [say("cause.outside", point=self.worked.where(variables, run.refused))]
            case "undefined":
                return [say(f"cause.{_NO_UPDATE.get(run.cause, 'no-update')}")]
            case "unsettled":
                return [say("cause.unsettled", k=self._departure or 0), *self._why_restless()]
            case "bounces":
                return self._bounce()
            case "stalled" if run.stop == "tolerance":
                return [say("cause.stalled" if run.updater.batch(1) is None else "cause.quiet-batch")]
            case "stalled":
                return [say("cause.still")]
            case "short" if target and run.last.k:
                return self._progress()
        return []

    def _limit(self) -> Remark:
        assert self.quadratic
        symbol, rate = self.worked.symbols.rate, self.run.rule.settings[RATE]
        limit = as_value(self.quadratic.rate_limit)
        return say(
            "cause.above-limit" if len(self.problem.variables) == 1 else "cause.above-limit-many",
            rate=relation(symbol, "=", rate.written),
            limit=stated(
                Name(symbol.stem, "max"), limit, places_apart(limit, rate.amount, self.worked.decimals)
            ),
        )

    def _bounce(self) -> list[Remark]:
        run = self.run
        other, following = run.path[-2], run.trace(run.last).values[X]
        for_ever = run.is_plain and float not in map(type, following) and list(following) == list(other.point)
        point = self.worked.where(self.problem.variables, other.point)
        remarks = [say("cause.bounces-for-ever" if for_ever else "cause.bounces", point=point)]
        if run.stop == "tolerance":
            remarks.append(
                say("cause.same-cost" if for_ever and other.value == run.last.value else "cause.close-cost")
            )
        return [*remarks, *self._why_restless()]

    def _why_restless(self) -> list[Remark]:
        if self.run.updater.batch(1) is not None:
            return [say("cause.batches")]
        return [say("cause.kink")] if has_kinks(self.problem.inlined) else []

    def _progress(self) -> list[Remark]:
        if self._wanders:
            return [say("cause.wanders"), *self._why_restless()]
        before = self._as_close_before
        if before is not None:
            return [say("cause.not-closing", k=before), *self._why_restless()]
        return [say("cause.closing"), *[say("cause.batches")] * (self.run.updater.batch(1) is not None)]

    def _climbs(self) -> bool:
        """Whether the first step goes the wrong way along the gradient."""
        if len(self.run.path) < 2 or self.run.updater.batch(1) is not None:
            return False
        start, after = (iterate.point for iterate in self.run.path[:2])
        try:
            slope = dot(
                self.result.surface.gradient(start), [b - a for a, b in zip(start, after, strict=True)]
            )
        except ArithmeticError:
            return False
        return slope < 0 if self.problem.maximize else slope > 0

    @cached_property
    def _first_steps(self) -> list[list[float]]:
        points = [[*map(float, iterate.point)] for iterate in self.worked.resolved[:5]]
        return [[b - a for a, b in zip(*pair, strict=True)] for pair in pairwise(points)]

    def _zigzags(self) -> bool:
        if self.run.updater.batch(1) is not None:
            return False
        turns = [dot(a, b) <= 1e-9 * dot(a, a) for a, b in pairwise(self._first_steps) if any(b)]
        return len(turns) == 3 and all(turns)

    def _turns_aside(self) -> bool:
        """Whether the second step leaves the line of the first."""
        first, second = self._first_steps[:2]
        return abs(float(dot(first, second))) < (1 - 1e-9) * math.hypot(*first) * math.hypot(*second)

    def _conditioning(self) -> list[Remark]:
        target = self.outcome.target
        slow = self.behaviour in ("stalled", "short", "diverged", "growing") or self.run.last.k > 500
        if not target or not slow or self.run.rule.method == "newton":
            return []
        at = [float(answer.value.amount) for answer in target.coordinates]
        curvature = self.quadratic or curvature_at_minimum(self.result.surface, at)
        if not curvature or curvature.condition < ILL_CONDITIONED:
            return []
        remarks = [say("cause.valley", condition=roughly(Fraction(curvature.condition)))]
        unscaled = {}
        for name, column in self.problem.columns.items():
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
        products = (part for part in walk(self.problem.inlined) if isinstance(part, Mul))
        return any(variables.intersection(each.factors) and column in names_in(each) for each in products)

    def _advice(self) -> list[Remark]:
        if self.outcome.landed and not self.outcome.reached:
            return [] if self._departure else [say("advice.start")]
        remarks: list[Remark] = []
        longer = self._left_to_go_on if self.behaviour in ("short", "astray", "stalled") else None
        if longer and longer.landed and not longer.reached and not self._leaves(longer):
            return [
                say("advice.elsewhere", point=where(self.problem, longer.landed, False)),
                say("advice.start"),
            ]
        if longer and not self.run.descent.tolerance and self._arrives_later:
            remarks.append(self._arrival("advice.go-on", longer.run))
        trial, tolerance = self._better_run, self.run.descent.tolerance
        if trial is None or (remarks and longer and trial.last.k > longer.run.last.k / 2):
            return remarks
        changes: list[Inline] = []
        if trial.rule.settings.get(RATE) is not self.run.rule.settings.get(RATE):
            changes.append(relation(self.worked.symbols.rate, "=", trial.rule.settings[RATE].written))
        if tolerance and trial.descent.tolerance and trial.descent.tolerance != tolerance:
            changes.append(say("advice.tolerance", tolerance=trial.descent.tolerance.written))
        return (
            [*remarks, self._arrival("advice.works", trial, changes=tuple(changes))] if changes else remarks
        )

    def _arrival(self, key: str, trial: Run, **values: Inline) -> Remark:
        """When a trial came within 1% of its minimum, for good."""
        outcome = outcome_of(trial, self.result.solution)
        assert outcome.landed
        return say(key, goal=say(f"advice.{outcome.landed.role}"), count=count_of(outcome.arrival), **values)
