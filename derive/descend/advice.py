"""A setting that would work. Nothing is suggested until a trial run has shown that it does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import msgspec

from derive.descend.curvature import quadratic_curvature
from derive.descend.rules import RATE
from derive.descend.run import DEFAULT_STEPS, Run, run_descent
from derive.descend.surface import Point
from derive.descend.update import OLD_X, Values
from derive.notation.evaluate import OutOfRange, Undefined, Value
from derive.notation.numbers import decimal, magnitude
from derive.problem.formulas import read_quantity
from derive.problem.model import Quantity
from derive.problem.settings import DEFAULT_TOLERANCE

TRIAL_WORK = 150_000
"""Updates times the size of one, over all trials."""
SEARCH_POINTS = 40
"""About how many points a numerical line search looks at."""
LEAST_WATCHED = 200
QUICK = 60
"""A trial that works within this many iterations ends the search."""
TIGHT_TOLERANCE = "1e-12"


class Trials:
    """Variations on one run, within a fixed amount of work."""

    def __init__(self, run: Run) -> None:
        self.run, self.surface = run, run.updater.surface
        problem = self.surface.problem
        summed_once = self.surface.polynomial and not run.descent.spec.batch
        cost = len(problem.variables) + (0 if summed_once else 10 + problem.rows // 100)
        if run.rule.search:
            by_formula = self.surface.polynomial and self.surface.polynomial.degree <= 2
            cost = 20 + cost * (SEARCH_POINTS if run.rule.search == "exact" and not by_formula else 4)
        self.budget = TRIAL_WORK // (cost + 100 * (run.rule.method == "newton"))
        self.watched = self.budget // 20
        self.usual = run.descent.tolerance or read_quantity(DEFAULT_TOLERANCE, {})
        self.tight = read_quantity(TIGHT_TOLERANCE, {})

    def _try(self, steps: int, tolerance: Quantity | None, rate: Quantity | None = None) -> Run | None:
        if self.budget < 50:
            return None
        spec = msgspec.structs.replace(
            self.run.descent.spec, steps=min(steps, self.budget // 2), carry="full"
        )
        descent = replace(self.run.descent, spec=spec, tolerance=tolerance)
        rule = replace(self.run.rule, settings=self.run.rule.settings | ({RATE: rate} if rate else {}))
        trial = run_descent(self.surface, descent, rule, exact=False)
        self.budget -= trial.last.k
        return trial

    def going_on(self) -> Run | None:
        """The same run, allowed to go further."""
        return self._try(DEFAULT_STEPS, self.tight if self.run.stop == "tolerance" else self.usual)

    def unrounded(self) -> Run | None:
        """The same run at full precision."""
        steps = self.run.descent.spec.steps
        return self._try(DEFAULT_STEPS if steps is None else steps, self.run.descent.tolerance)

    def leaves(self, run: Run, is_near: Callable[[Point], bool]) -> int | None:
        """The first later iteration that is not near, if the run goes on for a good while and has one."""
        if run.updater.rounds:
            return None
        state: Values = {name: [*map(float, values)] for name, values in run.last.state.items()}
        further = min(max(2 * run.last.k, LEAST_WATCHED), self.watched)
        for k in range(run.last.k + 1, run.last.k + further + 1):
            try:
                values = run.updater.advance(k, state, "float").values
            except Undefined as error:
                return k if isinstance(error, OutOfRange) else None
            state = {old: values[name] for name, old in run.updater.carried}
            if not is_near(state[OLD_X]):
                return k
        return None

    def other_setting(self, works: Callable[[Run], bool], smaller: bool) -> Run | None:
        """A run like this one that `works`, with another rate or a tighter tolerance."""
        rule = self.run.rule
        rates = list(_rates(self.run, smaller)) if RATE in rule.settings and not rule.search else []
        choices: list[tuple[Quantity, Quantity | None]] = [(self.usual, rate) for rate in rates]
        if self.tight.amount < self.usual.amount:
            choices += [(self.tight, rate) for rate in (rates if smaller else [None, *rates])]
        best = None
        for tolerance, rate in choices:
            if best and (best.last.k <= QUICK or tolerance != best.descent.tolerance):
                break
            trial = self._try(best.last.k if best else DEFAULT_STEPS, tolerance, rate)
            best = trial if trial and trial.stop == "tolerance" and works(trial) else best
        return best


def _rates(run: Run, smaller: bool) -> Iterator[Quantity]:
    rate = run.rule.settings[RATE].amount
    curvature = quadratic_curvature(run.updater.surface)
    if curvature and run.is_plain:
        candidates = [Fraction(curvature.best_rate) * (1 + Fraction(1, 10**9))]
    elif smaller:
        candidates = [rate / divisor for divisor in (2, 5, 10, 30, 100, 10**3, 10**4, 10**6)]
    else:
        candidates = [
            each for each in map(Fraction, ("0.1", "0.5", "0.01", "1", "0.001", "1e-4")) if each > rate
        ]
    for candidate in candidates:
        unit = Fraction(10) ** magnitude(candidate)
        if (rounded_down := candidate // unit * unit) != rate:
            yield Quantity(decimal(rounded_down), Value(rounded_down))
