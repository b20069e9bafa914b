"""Workings by a simulated student, whose optimisers owe nothing to derive's."""

import math
import random
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

import pytest

from derive.check.marking import Marker
from derive.problem.load import problem_from

SURFACES = {
    "J = 3(z - 2)^2 + 1": ({"z": 7}, lambda z: [6 * (z - 2)]),
    "J = z^2 + 2 sin(z)": ({"z": 3}, lambda z: [2 * z + 2 * math.cos(z)]),
    "J = 2a^2 + a b + 3b^2": ({"a": 4, "b": -3}, lambda a, b: [4 * a + b, a + 6 * b]),
}
METHODS = ("gd", "momentum", "adagrad", "adam")
RATE = 0.04


class Student:
    """Writes each value at a random precision, and goes on from the written or the full value at random."""

    def __init__(self, seed, slip_at=None):
        self.draw, self.slip_at, self.lines, self.wrong_line = random.Random(seed), slip_at, [], None
        self.substitutes, self.shows_gradient = self.draw.random() < 0.5, self.draw.random() < 0.5

    def cut(self, value):
        places = self.draw.randint(2, 5) + max(0, -math.floor(math.log10(abs(value) or 1)))
        how = self.draw.choice((ROUND_HALF_UP, ROUND_DOWN))
        return f"{Decimal(f'{value:.12g}').quantize(Decimal(10) ** -places, how):f}"

    def write(self, name, value, working=""):
        text = self.cut(value)
        self.lines.append(f"{name} = {working}{text}")
        return float(text) if self.draw.random() < 0.5 else value

    def work(self, start, gradient, method):
        x, m, v = dict(start), dict.fromkeys(start, 0), dict.fromkeys(start, 0)
        for t in range(1, 8):
            self.lines.append(f"Iteration {t}")
            slopes = dict(zip(x, gradient(*x.values()), strict=True))
            if self.shows_gradient:
                slopes = {name: self.write(f"dJ/d{name}", g) for name, g in slopes.items()}
            for name, g in slopes.items():
                if method == "momentum":
                    g = v[name] = self.write(f"v_{name}", 0.9 * v[name] + g)
                elif method == "adagrad":
                    v[name] = self.write(f"s_{name}", v[name] + g * g)
                    g /= math.sqrt(v[name]) + 1e-10
                elif method == "adam":
                    m[name] = self.write(f"m_{name}", 0.9 * m[name] + 0.1 * g)
                    v[name] = self.write(f"v_{name}", 0.999 * v[name] + 0.001 * g * g)
                    g = m[name] / (1 - 0.9**t) / (math.sqrt(v[name] / (1 - 0.999**t)) + 1e-8)
                slips = t == self.slip_at and not self.wrong_line
                rate = 1 if slips else RATE
                working = ""
                if self.substitutes and method in ("gd", "momentum"):
                    working = f"{self.cut(x[name])} - {f'{RATE}*' * (not slips)}({self.cut(g)}) = "
                x[name] = self.write(name, x[name] - rate * g, working)
                self.wrong_line = len(self.lines) if slips else self.wrong_line
        return "\n".join(self.lines)


@pytest.fixture(params=[(objective, method) for objective in SURFACES for method in METHODS], ids=str)
def course(request):
    objective, method = request.param
    start, gradient = SURFACES[objective]
    table = {"objective": objective, "start": start, "descent": {"method": method, "rate": str(RATE)}}
    return Marker(problem_from(table)), (start, gradient, method)


def test_any_mix_of_rounding_and_truncation_is_correct(course):
    marker, task = course
    for seed in range(12):
        text = Student(seed).work(*task)
        marked = marker.check_text(text)
        assert marked.verdict == "correct", (
            seed,
            [c.text for c in marked.claims if c.status != "correct"],
            text,
        )
        assert len(marked.claims) == text.count("\n") + 1 - 7


def test_a_planted_slip_is_named_and_the_rest_is_carried(course):
    marker, task = course
    for seed in range(6):
        student = Student(seed, slip_at=1 + seed % 3)
        marked = marker.check_text(text := student.work(*task))
        assert [claim.line for claim in marked.having("wrong")] == [student.wrong_line], (seed, text)
        assert "rate-omitted" in marked.first_mistake.slips, (seed, text)
        assert marked.having("carried")
        assert marked.credit[0] == marked.credit[1] - 1
