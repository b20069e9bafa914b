"""Runs made again with NumPy alone, to hold a page's sentences and figures against."""

from dataclasses import dataclass, replace

import numpy as np
import sympy


@dataclass(frozen=True)
class Case:
    """`formula` is in Python's syntax, with the variables x and y."""

    formula: str
    start: tuple
    method: str = "gd"
    rate: float = 0.1
    steps: int | None = None
    maximize: bool = False

    but = replace

    @property
    def toml(self):
        start = ", ".join(f"{name} = {value}" for name, value in zip("xy", self.start, strict=False))
        objective = f'"-({self.formula})"\nmaximize = true' if self.maximize else f'"{self.formula}"'
        steps = f"steps = {self.steps}" if self.steps else ""
        settings = f'method = "{self.method}"\nrate = {self.rate}\n{steps}'
        return f"objective = {objective}\nstart = {{ {start} }}\n[descent]\n{settings}"

    def compiled(self, order):
        """The cost, its gradient or its Hessian, as a function of a point."""
        names = sympy.symbols("x y", real=True)[: len(self.start)]
        formula = sympy.sympify(self.formula, {name.name: name for name in names})
        for _ in range(order):
            formula = sympy.derive_by_array(formula, names)
        function = sympy.lambdify([names], formula.tolist() if order else formula, [np])
        return lambda point: np.array(function(point), float)

    def points(self, count):
        """The first `count` updates, with the start."""
        gradient, hessian = self.compiled(1), self.compiled(2) if self.method == "newton" else None
        path, m, v = [np.array(self.start, float)], 0, 0
        with np.errstate(all="ignore"):
            for t in range(1, count + 1):
                step = g = gradient(path[-1])
                if self.method == "momentum":
                    step = m = 0.9 * m + g
                elif self.method == "adam":
                    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
                    step = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
                elif self.method == "newton":
                    step = np.linalg.pinv(hessian(path[-1])) @ g if np.isfinite(g).all() else g
                path.append(path[-1] - self.rate * step)
        return np.array(path)
