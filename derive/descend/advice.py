"""A setting that would work. Nothing is suggested until a trial run has shown that it does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

import msgspec

from derive.descend.curvature import quadratic_curvature
from derive.descend.rules import RATE
from derive.descend.run import DEFAULT_STEPS, Run, run_descent
from derive.notation.evaluate import Value
from derive.notation.numbers import decimal, magnitude
from derive.problem.formulas import read_quantity
from derive.problem.model import Quantity
from derive.problem.settings import DEFAULT_TOLERANCE

TRIAL_WORK = 150_000
"""Updates times the size of one, over all trials."""
QUICK = 60
"""A trial that works within this many iterations ends the search."""
TIGHT_TOLERANCE = "1e-12"


def working_setting(run: Run, works: Callable[[Run], bool], smaller: bool) -> Run | None:
    """A run like this one that `works`, with another rate or a tighter tolerance."""
    surface, problem = run.updater.surface, run.updater.surface.problem
    cost = len(problem.variables) + (
        0 if surface.polynomial and not run.descent.spec.batch else 10 + problem.rows // 100
    )
    budget = TRIAL_WORK // (cost + 20 * bool(run.rule.search))
    usual = run.descent.tolerance or read_quantity(DEFAULT_TOLERANCE, {})
    tight = read_quantity(TIGHT_TOLERANCE, {})
    rates = list(_rates(run, smaller)) if RATE in run.rule.settings and not run.rule.search else []
    trials: list[tuple[Quantity | None, Quantity]] = [(rate, usual) for rate in rates]
    if tight.amount < usual.amount:
        trials += [(rate, tight) for rate in [*([run.rule.settings.get(RATE)] * (not smaller)), *rates]]
    best = None
    for rate, tolerance in trials:
        if budget < 50 or (best and (best.last.k <= QUICK or tolerance != best.descent.tolerance)):
            break
        steps = min(best.last.k if best else DEFAULT_STEPS, budget // 2)
        spec = msgspec.structs.replace(run.descent.spec, steps=steps, carry="full")
        settings = run.rule.settings | ({RATE: rate} if rate else {})
        descent = replace(run.descent, spec=spec, tolerance=tolerance)
        trial = run_descent(surface, descent, replace(run.rule, settings=settings), exact=False)
        best = trial if trial.stop == "tolerance" and works(trial) else best
        budget -= trial.last.k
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
