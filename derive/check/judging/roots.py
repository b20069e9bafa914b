"""The stationary points of the problem, and those that a writer's mistake leads to."""

from collections.abc import Callable, Sequence

from derive.check.values.books import Books
from derive.check.values.slots import Slot
from derive.check.values.stationary import Point, StationaryPoints, System, solutions, starts
from derive.descend.rules import G
from derive.notation.tree import Node


class Roots:
    def __init__(self, books: Books, landscape: Callable[[], StationaryPoints]) -> None:
        self.books, self.quantities, self.landscape = books, books.quantities, landscape
        self.own: list[int] = []
        """The solutions of the writer's last wrong equation."""
        self._probe: int | None = None

    def follow_the_slopes(self, probe: int) -> None:
        """The writer's derivative is wrong. It is solved, about this iterate, only if that is needed."""
        self.own, self._probe = [], probe

    def branches(self, points: Sequence[Point]) -> list[int]:
        return [self.books.branch([[x] for x in point], self.quantities.unbatched) for point in points]

    def stationary(self, optima: bool = False) -> list[int]:
        """The stationary points, or only the optima, best first."""
        landscape = self.landscape()
        points = [point for point in landscape.points if not optima or landscape.is_optimum(point)]
        return self.branches(sorted(points, key=lambda point: round(landscape.height(point), 9)))

    def near(self, claimed: dict[int, float]) -> list[int]:
        """Stationary points with some coordinates as claimed, which a line of minima or a search may hold."""
        landscape = self.landscape()

        def system(point: Sequence[float]) -> list[float]:
            return [*landscape.gradient(point), *(point[part] - x for part, x in claimed.items())]

        guesses = [[claimed.get(p, x) for p, x in enumerate(guess)] for guess in starts(landscape.surface, 3)]
        return self.branches([*solutions(system, guesses), *solutions(landscape.gradient, guesses[:1])])

    def _system(self, formulas: Sequence[Node], k: int) -> System:
        ledger, slots = self.books.current, self.quantities.point(k)

        def system(point: Sequence[float]) -> list[float]:
            view = ledger.exact.edited(lambda slot, _: None, k, after_update=True)
            view.known[k] = dict(zip(slots, point, strict=True))
            return [self.quantities.calculate(formula, view) for formula in formulas]

        return system

    def followed(self) -> list[int]:
        """Where the writer's own wrong derivative or equation leads."""
        if self._probe is not None:
            self.own, self._probe = self.solve([], self._probe), None
        return self.own

    def solve(self, misses: Sequence[Node], k: int) -> list[int]:
        """Points at which formulas about iterate `k` vanish, each in place of one part of the gradient."""
        slopes: list[Node] = [Slot("rule", G, part, k + 1) for part in self.quantities.parts]
        spare = max(len(slopes) - len(misses), 0)
        choices = [
            (slopes * 2)[first : first + spare] for first in range(len(slopes) if misses and spare else 1)
        ]
        guesses = starts(self.quantities.surface, 8 if len(slopes) == 1 else 3)
        systems = [self._system([*misses, *others], k) for others in choices[:4]]
        return self.branches([point for system in systems for point in solutions(system, guesses)])
