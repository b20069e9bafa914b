"""Where the two routes meet: each run beside the minimum that it approached."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from derive.descend.curvature import quadratic_curvature
from derive.descend.run import Run, run_descent
from derive.descend.surface import Point as Position
from derive.descend.surface import Surface
from derive.problem.model import Problem
from derive.solve.nearest import nearest_point
from derive.solve.result import Point, Solution
from derive.solve.worker import Solver

NEAR_ENOUGH = 0.01
MINIMISERS = ("global", "local")


def distance(position: Position, point: Point) -> float:
    return math.hypot(
        *(float(x - answer.value.amount) for x, answer in zip(position, point.coordinates, strict=True))
    )


@dataclass(frozen=True)
class Outcome:
    run: Run
    landed: Point | None
    """The stationary point or minimiser at which the run ended, if any."""
    target: Point | None
    """The minimiser that the run is measured against."""
    one_of_infinitely_many: bool

    @property
    def reached(self) -> bool:
        return self.landed is not None and self.landed.role in MINIMISERS

    @property
    def arrival(self) -> int:
        """The first iteration that is kept after which the run stays near where it landed."""
        assert self.landed
        path = self.run.path
        near = NEAR_ENOUGH * distance(path[0].point, self.landed)
        still_far = [n for n, iterate in enumerate(path[:-1]) if distance(iterate.point, self.landed) > near]
        return path[max(still_far, default=-1) + 1].k


def outcome_of(run: Run, solution: Solution) -> Outcome:
    start, end = run.path[0].point, run.last.point
    near = nearest_point(
        run.updater.surface.problem, solution, [*map(float, start if run.stop == "diverged" else end)]
    )
    # Of infinitely many minimisers, the solution lists only an example.
    known = [point for point in solution.points if not (solution.infinite and point.role == "global")]
    known += [near] if near else []

    def is_at(point: Point) -> bool:
        on_it = 1e-14 * max(abs(float(answer.value.amount)) for answer in point.coordinates)
        return run.stop != "diverged" and distance(end, point) <= max(
            NEAR_ENOUGH * distance(start, point), on_it
        )

    def closest(points: list[Point]) -> Point | None:
        return min(
            points, key=lambda point: distance(start if run.stop == "diverged" else end, point), default=None
        )

    landed = closest([point for point in known if is_at(point)])
    minimisers = [point for point in known if point.role in MINIMISERS]
    return Outcome(run, landed, landed if landed in minimisers else closest(minimisers), solution.infinite)


@dataclass(frozen=True)
class Result:
    """A problem with its closed-form answer and its runs."""

    problem: Problem
    surface: Surface
    solution: Solution
    outcomes: tuple[Outcome, ...]

    def as_json(self) -> dict[str, Any]:
        names, solution = list(self.problem.spelled.values()), self.solution
        curvature = quadratic_curvature(self.surface) if self.outcomes else None

        def named(point: Point) -> dict[str, float | None]:
            return {
                name: _double(answer.value.amount)
                for name, answer in zip(names, point.coordinates, strict=True)
            }

        minimum = {
            "kind": solution.kind,
            "value": _double(solution.best[0].value.value.amount) if solution.best else None,
            "points": [named(point) for point in solution.best],
            "infinite": solution.infinite,
            "local": [named(point) for point in solution.points if point.role == "local"],
        }
        runs = [
            {
                "method": outcome.run.rule.method,
                "stop": outcome.run.stop,
                "iterations": outcome.run.last.k,
                "reached": outcome.reached,
                "rate_limit": _double(curvature.rate_limit) if curvature else None,
                "path": [
                    {
                        "k": k,
                        "point": dict(zip(names, map(_double, at.point), strict=True)),
                        "value": _double(at.value),
                    }
                    for k, at in ((at.k, at) for at in outcome.run.path)
                ],
            }
            for outcome in self.outcomes
        ]
        return {"minimum": minimum, "runs": runs}


def _double(number: Any) -> float | None:
    """The nearest double, or None for a number beyond them all. Adding 0.0 turns -0.0 into 0.0."""
    return float(number) + 0.0 if abs(number) < 1.7e308 else None


def compute(problem: Problem, solver: Solver, meanwhile: Callable[[], object] | None = None) -> Result:
    """The runs, and anything else that is given to do `meanwhile`, go on while the solver works."""
    pending, surface = solver.submit(problem), Surface(problem)
    runs = [run_descent(surface, descent) for descent in problem.descents]
    if meanwhile:
        meanwhile()
    solution = pending.result()
    return Result(problem, surface, solution, tuple(outcome_of(run, solution) for run in runs))
