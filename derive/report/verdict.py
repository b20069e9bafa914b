"""Where a run ended, compared with the closed-form answer."""

from derive.descend.compiled import absolute
from derive.descend.run import Iterate
from derive.descend.setup import cost_change, count_of
from derive.descend.surface import as_value
from derive.notation.functions import has_kinks
from derive.notation.names import iterate as at_iteration
from derive.notation.tree import relation
from derive.report.answer import MOST_IN_A_SENTENCE, height, where
from derive.report.diagnosis import Diagnosis
from derive.report.iterations import Iterations
from derive.report.result import MINIMISERS, Result, distance
from derive.steps.arithmetic import places_apart, shown, stated
from derive.steps.working import Chain, Inline, Remark, say


class Verdict:
    def __init__(self, result: Result, iterations: Iterations) -> None:
        self.result, self.iterations, self.worked = result, iterations, iterations.worked
        self.problem, self.outcome, self.run = result.problem, iterations.outcome, iterations.outcome.run
        self.diagnosis = Diagnosis(result, iterations)
        self.behaviour = self.diagnosis.behaviour

    def brief(self) -> Remark:
        """The run in a few words, for a summary."""
        # At a fixed rate, these come close to a minimum and then hover round it.
        hovers = self.run.rule.method in ("rmsprop", "adam", "rule") or self.run.updater.batch(1) is not None
        near = self.behaviour in MINIMISERS and (hovers or has_kinks(self.problem.inlined))
        return say(f"brief.{'near-' * near}{self.behaviour}")

    def ending(self) -> Remark:
        """Where the run ended, in one sentence."""
        run, count = self.run, count_of(self.run.last.k)
        if run.stop == "diverged" and run.cause != "proved":
            return say("ending.diverged", count=count_of(max(run.last.k, 1)))
        if len(self.problem.variables) > MOST_IN_A_SENTENCE:
            return say("ending.cost", count=count, first=self._cost(run.path[0]), cost=self._cost(run.last))
        point = self.worked.where(self.worked.symbols.point(run.last.k), run.last.point)
        return say(
            "ending.at" if run.last.k else "ending.start", count=count, point=point, cost=self._cost(run.last)
        )

    def _cost(self, iterate: Iterate) -> Chain:
        name = at_iteration(self.problem.objective.label, iterate.k, self.worked.symbols.raised)
        return stated(name, self.iterations.cost(iterate), self.worked.decimals)

    def remarks(self) -> list[Remark]:
        return [*self._stop(), self.ending(), *self._comparison(), *self.diagnosis.remarks()]

    def _stop(self) -> list[Remark]:
        run, tolerance = self.run, self.run.descent.tolerance
        if not tolerance or run.stop not in ("steps", "tolerance"):
            return []
        if run.stop == "steps":
            return [say("ending.limit")]
        change, measured = absolute(run.last.value - run.path[-2].value), cost_change(self.worked, run.last.k)
        test: Inline = relation(measured, "<", tolerance.written)
        if not isinstance(change, float) or change > 1e-11 * absolute(run.last.value):
            link = shown(
                as_value(change), places_apart(as_value(change), tolerance.amount, self.worked.decimals)
            )
            test = say(
                "ending.below", change=relation(measured, link.sign, link.side), tolerance=tolerance.written
            )
        return [say("ending.test", k=run.last.k, test=test)]

    def _comparison(self) -> list[Remark]:
        problem, solution, run = self.problem, self.result.solution, self.run
        landed, target = self.outcome.landed, self.outcome.target
        if landed and not self.outcome.reached:
            elsewhere = [say("compare.elsewhere", point=where(problem, target, False))] if target else []
            return [say(f"compare.{self.behaviour}", point=where(problem, landed, False)), *elsewhere]
        if self.behaviour == "aimless" or (self.behaviour == "runs-off" and solution.kind == "none"):
            return [say("compare.none")]
        if not target:
            return [say("compare.unknown")] if self.behaviour == "unknown" else []
        point = where(problem, target, False)
        if run.stop == "diverged":
            return [say("compare.missed", point=point)]
        exact = not distance(run.last.point, target) and float not in map(type, run.last.point)
        how = "on" if exact else "at" if self.behaviour == target.role else "short-of"
        how = "passing" if self.behaviour == "unsettled" else how
        left = self.iterations.distance_in_words(run.last)
        first = say(f"compare.{how}-{target.role}", point=point, value=height(problem, target), distance=left)
        if target.role == "global":
            return (
                [first, say("compare.one-of-many")]
                if solution.infinite or len(solution.best) > 1
                else [first]
            )
        if best := next(iter(solution.best), None):
            return [
                first,
                say("compare.better", point=where(problem, best, False), value=height(problem, best)),
            ]
        return [first, say(f"compare.local-{solution.kind}")]
