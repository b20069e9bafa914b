"""Quadratic objectives, solved in full in exact fractions and without SymPy."""

from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from derive.notation.algebra import split_product
from derive.notation.evaluate import Value, evaluate
from derive.notation.measure import width
from derive.notation.polynomial import CONSTANT, Polynomial, TooManyTerms, expand, plus, times, to_node
from derive.notation.tree import INFINITY, ZERO, Add, Name, Node, relation
from derive.problem.model import Problem
from derive.problem.sums import DataSums, NotPolynomial
from derive.solve import forms, linear, systems
from derive.solve.forms import Equation, Quadratic
from derive.solve.formula import Undecided, lies_in
from derive.solve.linear import Affine, Row, dot
from derive.solve.normal import NormalEquations
from derive.solve.page import MOST_ROWS_CHECKED, Page, is_readable, remark
from derive.solve.residuals import write_least_value
from derive.solve.result import Answer, Point, Role, Solution
from derive.steps.arithmetic import shown, with_numbers
from derive.steps.equations import deduce, equation, joined
from derive.steps.working import Chain, Line, Link, Remark

MOST_MINORS = 6
_CLEARLY_NOT_ZERO = Fraction(1, 10**40)


def solve_quadratic(problem: Problem, quadratic: Quadratic) -> Solution | None:
    """None if the domain cuts the answer off, or if rounded coefficients leave it in doubt."""
    solution = _QuadraticSolver(problem, quadratic).solve()
    return solution and replace(solution, complete=True)


def _by_way_of(links: list[Link], chain: Chain) -> Chain:
    """The chain, with links that were checked elsewhere put first."""
    return Chain(chain.start, (*links, *chain.links))


class _QuadraticSolver:
    def __init__(self, problem: Problem, quadratic: Quadratic) -> None:
        self.problem, self.quadratic, self.exact = problem, quadratic, quadratic.sums.exact
        self.page = page = Page(problem)
        self.size = len(page.variables)
        if problem.rows * self.size > MOST_ROWS_CHECKED or self.size > systems.MOST_IN_A_TABLE:
            page.verifier = page.defining({page.label: to_node(quadratic.polynomial, list(page.variables))})
        self.shape = linear.curvature([[page.sign * entry for entry in row] for row in quadratic.hessian])
        self.found = linear.solve(quadratic.rows, self.size)

    def solve(self) -> Solution | None:
        page, found = self.page, self.found
        if not self._is_in_reach():
            return None
        equations = self._lettered_equations()
        bending = forms.letters_of([part for row in equations or () for part in row[:-1]])
        self.exact_hessian = self.exact or bool(equations and not bending)
        closed = self._closed_forms(equations) if found and not found.directions else [None] * (self.size + 1)
        amounts = [*found.base, self.quadratic.at(found.base)] if found else []
        if not self.exact:
            amounts = self._without_noise(amounts)
        numbers = [page.answer(Value(a, self.exact), form) for a, form in zip(amounts, closed, strict=False)]
        numbers = [n if self.exact or n.form is None else self._revalued(n.form) for n in numbers]
        in_sums: list[Link] = []
        if self.problem.columns:
            general = forms.equations_of(forms.lettered(self.problem), page.variables)
            normal = NormalEquations(page, self.quadratic, general)
            normal.write(found, numbers[:-1] if found and not found.directions else [])
            self.exact_hessian = self.exact_hessian or normal.has_exact_hessian
            in_sums = normal.hessian()
        else:
            self._write_system(equations, numbers[:-1])
        if not found:
            page.say("quadratic.no-point")
            return self._unbounded(self.shape.falling or self._drift(), [])
        stationary = Point(self._role(), tuple(numbers[:-1]), numbers[-1])
        family = self._family(found)
        self._write_curvature(in_sums)
        if self.shape.falling:
            return self._unbounded(self.shape.falling, [stationary])
        if self.problem.domain:
            page.say("quadratic.in-domain")
        if self.problem.columns and not family:
            write_least_value(page, self.quadratic.sums, stationary)
            return page.solution("global", [stationary])
        return replace(page.conclude([stationary], family), directions=tuple(map(tuple, found.directions)))

    def _is_in_reach(self) -> bool:
        found, pivots, problem = self.found, self.shape.pivots, self.problem
        if not self.exact:
            diagonal = (abs(row[k]) for k, row in enumerate(self.quadratic.hessian))
            clear = all(
                p > _CLEARLY_NOT_ZERO * max(d, _CLEARLY_NOT_ZERO)
                for p, d in zip(pivots, diagonal, strict=False)
            )
            if self.shape.falling or not clear or min(map(abs, pivots)) < Fraction(1, 10**60):
                return False
        if not problem.domain:
            return True
        if not found or found.directions or self.shape.falling:
            return False
        try:
            return lies_in(problem, [Value(x, self.exact) for x in found.base])
        except Undecided:
            return False

    def _without_noise(self, amounts: Row) -> Row:
        """Rounded coefficients leave a trace where the answer is zero."""
        scale = max(abs(self.quadratic.constant), *map(abs, amounts))
        return [amount if abs(amount) > scale / 10**60 else Fraction(0) for amount in amounts]

    def _revalued(self, form: Node) -> Answer:
        return self.page.answer(evaluate(form, self.problem.bindings), form)

    def _lettered_equations(self) -> list[Equation] | None:
        """The equations with `[where]` constants and irrational numbers as letters, if there are any."""
        if self.exact and not self.problem.constants:
            return None
        try:
            if self.problem.columns:
                sums = DataSums(self.problem, keep_constants=True)
                self.symbolic = sums.polynomial(self.problem.objective.formula)
                if not sums.exact:
                    return None
            else:
                self.symbolic = expand(self.problem.inlined)
        except (NotPolynomial, TooManyTerms):
            return None
        degrees = (sum(power for base, power in m if base in self.page.variables) for m in self.symbolic)
        if max(degrees, default=0) > 2:
            return None
        return forms.equations_of(self.symbolic, self.page.variables)

    def _closed_forms(self, equations: list[Equation] | None) -> list[Node | None]:
        """Each coordinate by Cramer's rule, on the unknowns that it is tied to, and then the value."""
        if equations is None:
            return [None] * (self.size + 1)
        closed: list[Node | None] = []
        value: tuple[Polynomial, Polynomial] | None = (self._constant_term(), {CONSTANT: Fraction(1)})
        for place in range(self.size):
            block = [place]
            for row in block:
                block += [k for k in range(self.size) if equations[row][k] and k not in block]
            if len(block) > systems.MOST_BY_HAND:
                return [None] * (self.size + 1)
            block.sort()
            bottom = forms.determinant([[equations[r][k] for k in block] for r in block])
            top = forms.determinant([[equations[r][-1 if k == place else k] for k in block] for r in block])
            closed.append(forms.quotient(top, bottom, self.page.decimal_style))
            if value and top:
                share = forms.scaled(times(top, equations[place][-1]), Fraction(1, 2))
                above, below = value
                if below == bottom:
                    value = forms.minus(above, share), below
                elif len(above) * len(bottom) < 200:
                    value = forms.minus(times(above, bottom), times(share, below)), times(below, bottom)
                else:
                    value = None
        return [*closed, forms.quotient(*value, self.page.decimal_style) if value else None]

    def _constant_term(self) -> Polynomial:
        variables = self.page.variables
        return plus({m: c for m, c in self.symbolic.items() if not any(base in variables for base, _ in m)})

    def _write_system(self, equations: list[Equation] | None, answers: Sequence[Answer]) -> None:
        page, rows, found = self.page, self.quadratic.rows, self.found
        unique = bool(found and not found.directions)
        lines = page.slopes_vanish()
        page.say("set-to-zero.several" if self.size > 1 else "set-to-zero.one")
        lettered = equations and unique and forms.letters_of([part for row in equations for part in row])
        if self.size > systems.MOST_BY_HAND:
            lines = lines[:1]
        if equations and lettered and self.size <= systems.MOST_BY_HAND:
            cells = [
                [forms.written(p) for p in forms.lowest_terms(row, k)] for k, row in enumerate(equations)
            ]
            collected = [equation(forms.combination(row[:-1], page.variables), row[-1]) for row in cells]
            lines += [Line(joined("and", collected), remark("step.collect"))] * (not self._is_factored())
            if solved := [
                equation(x, a.form) for x, a in zip(page.variables, answers, strict=True) if a.form
            ]:
                lines += [Line(joined("and", solved))] * (len(solved) == self.size)
        elif self.exact and systems.are_readable(rows) and any(map(any, rows)):
            lines += self._numeric_lines(rows)
        page.add(
            deduce(page.verifier, page.variables, lines)
            if self.size <= systems.MOST_IN_A_TABLE
            else remark("quadratic.many", count=self.size)
        )
        if self.size > systems.MOST_BY_HAND and len(lines) == 1:
            page.add(*systems.as_table(page, rows, self.exact))
        plain = all(len(page.links(answer)) == 1 and answer.form for answer in answers)
        if unique and (not plain or len(lines) == 1 or lettered):
            page.say("quadratic.point")
            page.add(page.state_all(answers))

    def _numeric_lines(self, rows: list[Row]) -> list[Line]:
        page = self.page
        if self.size > systems.MOST_BY_HAND:
            shape = systems.as_matrices(page, [list(map(page.number, row)) for row in rows])
            if width(shape) > systems.WIDEST_MATRIX:
                return []
            return [Line(shape, remark("step.matrix")), *systems.elimination(page, rows)]
        if self._is_factored() or not any(map(any, self.quadratic.hessian)):
            return systems.elimination(page, rows)
        kept = [row for row in rows if any(row)]
        return [Line(systems.as_system(page, kept), remark("step.collect")), *systems.elimination(page, rows)]

    def _is_factored(self) -> bool:
        """Whether each derivative already reads as `2(z - 2)`, so that collecting would be a step back."""
        for name, partial in self.problem.gradient.partials.items():
            factors = split_product(partial)[1]
            if not any(
                name in (b.terms if isinstance(b, Add) and len(b.terms) == 2 else (b,)) for b in factors
            ):
                return False
        return all(sum(map(bool, row)) == 1 for row in self.quadratic.hessian)

    def _role(self) -> Role:
        if not self.shape.falling:
            return "global"
        opposite = linear.curvature(
            [[-self.page.sign * entry for entry in row] for row in self.quadratic.hessian]
        )
        return "saddle" if opposite.falling else "opposite"

    def _family(self, found: Affine) -> Remark | None:
        if not found.directions:
            return None
        page, rows = self.page, linear.reduced(self.quadratic.rows)
        tidy = [linear.primitive(row) for row in rows]
        if not rows:
            family = remark("family.everywhere")
        elif systems.are_readable(tidy):
            family = remark("family.where", condition=systems.as_system(page, tidy))
        else:
            family = remark("family.solutions")
        page.say("quadratic.infinite", family=family)
        return family

    def _signed(self, start: Node, amount: Fraction) -> Chain:
        """`d²y/dz² = 2 > 0`."""
        answer = self.page.answer(Value(amount, self.exact_hessian))
        last = Link("=", answer.form) if answer.form else shown(answer.value, self.problem.decimals)
        sign = [Link(">" if amount > 0 else "<", ZERO)] if amount else []
        return self.page.verifier.chain(start, last, *sign)

    def _write_curvature(self, in_sums: list[Link]) -> None:
        page, hessian, slope = self.page, self.quadratic.hessian, self.problem.objective.slope
        if not any(map(any, hessian)):
            page.say("quadratic.constant")
            return
        if self.size == 1:
            second = _by_way_of(in_sums, self._signed(slope(*page.variables * 2), hessian[0][0]))
            page.say("quadratic.wrong-way" if self.shape.falling else "quadratic.parabola", second=second)
            return
        entries = [[page.number(entry) for entry in row] for row in hessian]
        narrow = self.size <= 4 and self.exact_hessian and systems.are_readable(hessian)
        if narrow and width(systems.matrix(entries)) <= systems.WIDEST_MATRIX:
            page.say("quadratic.hessian")
            page.add(_by_way_of(in_sums, page.hessian(systems.matrix(entries))))
        elif in_sums:
            narrow = False
            page.say("quadratic.hessian")
            page.add(Chain(page.fresh("H", "Q", "A"), tuple(in_sums)))
        else:
            narrow = False
            page.say("quadratic.hessian-unshown")
        role, singular = self._role(), bool(self.found and self.found.directions)
        if self.size == 2 and narrow:
            (a, b), (_, c) = hessian
            names = [Name("a"), Name("b"), Name("c")]
            formula = forms.written(
                forms.minus(times(*map(expand, names[::2])), times(*[expand(names[1])] * 2))
            )
            filled = with_numbers(formula, {n: page.number(e) for n, e in zip(names, (a, b, c), strict=True)})
            page.say("quadratic.determinant", determinant=self._signed(filled, a * c - b * b))
            if role != "saddle":
                corner = page.variables[not a]
                page.say("quadratic.corner", corner=self._signed(slope(corner, corner), a or c))
        elif role == "global" and self.size <= MOST_MINORS:
            pivots = tuple(
                page.cell(page.answer(Value(page.sign * p, self.exact_hessian))) for p in self.shape.pivots
            )
            page.say("quadratic.pivots", pivots=pivots)
        elif role == "global":
            page.say("quadratic.pivots-unshown" if not singular else "quadratic.pivots-zero")
        page.say(f"quadratic.{'semidefinite' if singular and role == 'global' else role}")

    def _drift(self) -> Row:
        """A direction without curvature in which the objective falls."""
        flat = linear.solve([[*row, Fraction(0)] for row in self.quadratic.hessian], self.size)
        assert flat
        direction = next(linear.primitive(d) for d in flat.directions if dot(d, self.quadratic.pull))
        return (
            direction if self.page.sign * dot(direction, self.quadratic.pull) > 0 else [-d for d in direction]
        )

    def _unbounded(self, direction: Row, points: list[Point]) -> Solution:
        page, quadratic = self.page, self.quadratic
        t = page.fresh("t", "s")
        bend = dot(direction, [dot(row, direction) for row in quadratic.hessian]) / 2
        terms = {
            frozenset({(t, 2)}): bend,
            frozenset({(t, 1)}): -dot(direction, quadratic.pull),
            CONSTANT: quadratic.constant,
        }
        if self.size == 1 or not all(map(is_readable, [*terms.values(), *direction])):
            page.say("none.unbounded")
            return page.solution("none", points, verdict=remark("verdict.unbounded", f=page.label))
        path = [forms.combination([page.number(d)], [t]) for d in direction]
        along = to_node(plus(terms), [t], page.decimal_style)
        return page.falls_along(path, along, relation(t, "→", INFINITY), points)
