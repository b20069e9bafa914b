"""Every real solution of a system of polynomial equations."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, pairwise, product

import numpy as np
import sympy

from derive.notation.bridge import Expr
from derive.notation.evaluate import Undefined
from derive.numeric.elimination import Row
from derive.solve import linear
from derive.solve.exact.common_zeros import AlgebraicNumber, common_zeros
from derive.solve.exact.factors import factored, polynomial_forms, real_roots, require_small
from derive.solve.exact.symbols import Symbols, are_close, as_fraction, as_rational, shortest
from derive.solve.exact.zeros import with_forms
from derive.solve.giving_up import GaveUp
from derive.solve.result import Answer

# Bézout's bound on the number of solutions, past which elimination may take minutes.
MOST_IN_THE_PLANE, MOST_IN_SPACE, MOST_IF_SPARSE = 81, 18, 81
FEW_TERMS = 4
SLICES = (1, 0, -1, 2, Fraction(1, 2), -2, 3, Fraction(-1, 2), 5, Fraction(1, 10), 10, -10)
Root = tuple[Answer, ...]


class InfinitelyMany(GaveUp):
    """The solutions cannot be listed, though a real curve of them may be found."""


def _polynomials(equations: Sequence[Expr], unknowns: Sequence[Expr]) -> list[Expr]:
    for each in equations:
        require_small(each)
    polynomials = (sympy.Poly(each, *unknowns, domain="QQ") for each in equations)
    return list(dict.fromkeys(each.monic() for each in polynomials if not each.is_zero))


def real_solutions(symbols: Symbols, equations: Sequence[Expr], unknowns: Sequence[Expr]) -> list[Root]:
    """The equations are expressions with rational coefficients. Raises Curve or GaveUp."""
    if not unknowns:
        return [] if any(each != 0 for each in equations) else [()]
    system = _polynomials(equations, unknowns)
    if any(each.is_ground for each in system):
        return []
    if line := min(
        (each for each in system if each.total_degree() == 1), key=lambda p: p.length(), default=None
    ):
        return _by_substitution(symbols, system, line)
    if len(system) < len(unknowns):
        raise InfinitelyMany("the equations have infinitely many complex solutions")
    columns = [_roots(symbols, eliminant) for eliminant in _eliminants(system)]
    return common_zeros(system, columns)


def _by_substitution(symbols: Symbols, system: list[Expr], line: Expr) -> list[Root]:
    place = max(k for k, x in enumerate(line.gens) if line.degree(x))
    x, rest = line.gens[place], [*line.gens[:place], *line.gens[place + 1 :]]
    value = sympy.expand(x - line.as_expr() / line.coeff_monomial(x))
    others = [each.as_expr().xreplace({x: value}) for each in system if each != line]
    solutions = []
    for found in real_solutions(symbols, others, rest):
        coordinate = symbols.value_of(value, dict(zip(rest, found, strict=True)))
        solutions.append((*found[:place], coordinate, *found[place:]))
    return sorted(solutions, key=lambda point: [each.value.amount for each in point])


def _eliminants(system: list[Expr]) -> list[Expr]:
    """For each unknown, a polynomial in it alone that every solution satisfies."""
    unknowns = system[0].gens
    if len(unknowns) == 1:
        return [sympy.Poly(sympy.gcd_list([each.as_expr() for each in system]), *unknowns)]
    system = sorted(system, key=lambda each: each.total_degree())
    bezout = math.prod(each.total_degree() for each in system[: len(unknowns)])
    if len(unknowns) == 2:
        if bezout > MOST_IN_THE_PLANE:
            raise GaveUp("elimination in the plane would take too long")
        return [_by_resultants(system, *order) for order in (unknowns[::-1], unknowns)]
    sparse = max(each.length() for each in system) <= FEW_TERMS
    if bezout > (MOST_IF_SPARSE if sparse else MOST_IN_SPACE):
        raise GaveUp("a Gröbner basis would take too long")
    basis = sympy.groebner(system, *unknowns, order="grevlex", domain="QQ")
    if basis.exprs == [1]:
        return [sympy.Poly(1, x) for x in unknowns]
    if not basis.is_zero_dimensional:
        raise InfinitelyMany("the equations have infinitely many complex solutions")
    return [_least_polynomial(basis, x) for x in unknowns]


def _by_resultants(system: list[Expr], gone: Expr, kept: Expr) -> Expr:
    whole = [sympy.Poly(each.clear_denoms(convert=True)[1], gone, kept) for each in system]
    found = [sympy.Poly(each.as_expr(), kept) for each in whole if not each.degree(gone)]
    first, *others = [each for each in whole if each.degree(gone)] or [None]
    for weight in (2, 3) if len(others) > 1 else (1,) * len(others):
        mixed = sum((each * weight**k for k, each in enumerate(others[1:], 1)), others[0])
        found.append(sympy.Poly(first.resultant(mixed).as_expr(), kept))
    if not (found := [each for each in found if not each.is_zero]):
        raise InfinitelyMany("the equations have infinitely many complex solutions")
    return (
        sympy.Poly(sympy.gcd_list([each.as_expr() for each in found]), kept) if len(found) > 1 else found[0]
    )


def _least_polynomial(basis: Expr, x: Expr) -> Expr:
    """The first linear relation between the remainders of 1, x, x², ... on division by the basis."""
    ring, *letters = sympy.ring(basis.gens, sympy.QQ, sympy.grevlex)
    divisors, letter = [ring(each) for each in basis.exprs], letters[basis.gens.index(x)]
    remainder, power = ring.one, sympy.Poly(1, x, domain="QQ")
    known: list[tuple[Expr, Expr]] = []
    while True:
        rest, combination = remainder, power
        for row, made_from in known:
            if ratio := rest.get(row.LM, 0) / row.LC:
                rest, combination = rest - row * ratio, combination - made_from.mul_ground(ratio)
        if not rest:
            return combination
        known.append((rest, combination))
        remainder, power = (remainder * letter).rem(divisors), power * sympy.Poly(x, x)


def _roots(symbols: Symbols, polynomial: Expr) -> list[AlgebraicNumber]:
    roots = []
    for factor, _ in polynomial.factor_list()[1]:
        found = real_roots(factor)
        if found and factor.degree() > 1:
            found = with_forms(symbols, found, polynomial_forms(factor.as_expr(), factor.gen))
        roots += [AlgebraicNumber(root, factor, index) for index, root in enumerate(found)]
    roots.sort(key=lambda root: root.answer.value.amount)
    amounts = [root.answer.value.amount for root in roots]
    # A root is given its closed form, and shown, by its digits.
    if any(b - a < (1 + abs(a)) / 10**15 for a, b in pairwise(amounts)):
        raise GaveUp("two roots are too close to tell apart")
    return roots


def independent(equations: Sequence[Expr], unknowns: Sequence[Expr]) -> list[Expr]:
    """The equations without those that are linear combinations of earlier ones."""
    system = _polynomials(equations, unknowns)
    monomials = sorted({monomial for each in system for monomial in each.monoms()})
    kept: dict[Expr, Row] = {}
    for each in system:
        row = [*(as_fraction(each.coeff_monomial(monomial)) for monomial in monomials), Fraction(0)]
        if len(linear.reduced([*kept.values(), row])) > len(kept):
            kept[each] = row
    return [each.clear_denoms()[1].as_expr() for each in kept]


def points_on_curve(symbols: Symbols, equations: Sequence[Expr]) -> Iterator[Root]:
    """Solutions at which the gradients are independent, so that infinitely many more lie beside each."""
    unknowns = symbols.variables
    shared = sympy.gcd_list(list(equations)) if equations else sympy.S.One
    system = [sympy.sqf_part(shared, *unknowns)] if shared.free_symbols else independent(equations, unknowns)
    spare = len(unknowns) - len(system)
    if spare < 1:
        return
    for value, fixed in product(SLICES, list(combinations(unknowns, spare))[:6]):
        for others in dict.fromkeys((value, 0)):
            held = {x: as_rational(Fraction(others if k else value)) for k, x in enumerate(fixed)}
            free = [x for x in unknowns if x not in held]
            with contextlib.suppress(InfinitelyMany):
                for found in real_solutions(symbols, [each.xreplace(held) for each in system], free):
                    point = {x: symbols.answer(v) for x, v in held.items()} | dict(
                        zip(free, found, strict=True)
                    )
                    at = {x: sympy.Float(as_rational(a.value.amount), 40) for x, a in point.items()}
                    jacobian = np.array(
                        [[float(each.diff(x).xreplace(at)) for x in unknowns] for each in system]
                    )
                    if not system or np.linalg.svd(jacobian, compute_uv=False).min() > 1e-9 * (
                        1 + np.abs(jacobian).max()
                    ):
                        yield tuple(point[x] for x in unknowns)


def with_letters(symbols: Symbols, solutions: list[Root], equations: Sequence[Expr]) -> list[Root]:
    """The solutions in terms of the `[where]` constants, where substitution finds them so."""
    closed = []
    with contextlib.suppress(GaveUp):
        for found, _ in zip(_closed(list(equations), tuple(symbols.variables)), range(40), strict=False):
            with contextlib.suppress(Undefined):
                closed.append(tuple(symbols.answer(shortest(found[x])) for x in symbols.variables))
    return [next((c for c in closed if all(map(are_close, c, point))), point) for point in solutions]


def _closed(equations: list[Expr], unknowns: tuple[Expr, ...]) -> Iterator[dict[Expr, Expr]]:
    equations = [each for each in equations if each.has(*unknowns)] if unknowns else []
    if not unknowns:
        yield {}
    if not equations or sum(map(sympy.count_ops, equations)) > 150:
        return
    first = min(equations, key=lambda each: (len(each.free_symbols & set(unknowns)), sympy.count_ops(each)))
    for factor, _ in factored(first, unknowns).factors:
        usable = [x for x in unknowns if factor.has(x) and factor.is_polynomial(x)]
        if x := min(usable, key=lambda x: sympy.degree(factor, x), default=None):
            for form in polynomial_forms(factor, x):
                others = [each.xreplace({x: form}) for each in equations if each != first]
                for rest in _closed(others, tuple(y for y in unknowns if y != x)):
                    yield {x: form.xreplace(rest), **rest}
