"""Linear systems with numbers for coefficients, worked by elimination."""

from collections.abc import Sequence

from derive.notation.algebra import add, subtract
from derive.notation.evaluate import Value
from derive.notation.measure import width
from derive.notation.tree import TWO, Matrix, Mul, Name, Node, Pow, Vector
from derive.numeric.elimination import Row, echelon, eliminate, lead
from derive.solve import linear
from derive.solve.answers import is_readable
from derive.solve.forms import combination
from derive.solve.writer import ProofWriter, remark
from derive.steps.equations import equation, joined
from derive.steps.working import Grid, Line

MOST_BY_HAND, LARGEST_BY_HAND = 3, 10**7
WIDEST_MATRIX = 30
MOST_IN_A_TABLE = 12
ENTRIES = (Name("a"), Name("b"), Name("c"))
DETERMINANT = subtract(Mul((ENTRIES[0], ENTRIES[2])), Pow(ENTRIES[1], TWO))
"""Of the symmetric matrix [[a, b], [b, c]]."""


def are_readable(rows: Sequence[Row]) -> bool:
    return all(is_readable(entry) for row in rows for entry in row)


def as_equation(page: ProofWriter, row: Row) -> Node:
    *left, right = map(page.number, row)
    return equation(combination(left, page.variables), right)


def as_system(page: ProofWriter, rows: Sequence[Row]) -> Node:
    return joined("and", [as_equation(page, row) for row in rows])


def as_solved(page: ProofWriter, rows: Sequence[Row]) -> Node:
    """Reduced rows, each solved for its first unknown."""
    statements = []
    for row in rows:
        rest = [page.number(-entry * (k != lead(row))) for k, entry in enumerate(row[:-1])]
        right = add([page.number(row[-1]), combination(rest, page.variables)])
        statements.append(equation(page.variables[lead(row)], right))
    return joined("and", statements)


def matrix(rows: Sequence[Sequence[Node]]) -> Matrix:
    return Matrix(tuple(Vector(tuple(row)) for row in rows))


def as_matrices(page: ProofWriter, rows: Sequence[Sequence[Node]]) -> Node:
    unknowns = matrix([[x] for x in page.variables])
    return equation(Mul((matrix([row[:-1] for row in rows]), unknowns)), matrix([row[-1:] for row in rows]))


def elimination_lines(page: ProofWriter, rows: Sequence[Row]) -> list[Line]:
    """From the system in `rows` to its solution, or to a contradiction, leaving out unreadable lines."""
    lines, last = [], linear.reduced(rows)
    if len(page.variables) <= MOST_BY_HAND:
        for column, stage in eliminate(rows):
            if are_readable(stage) and max(abs(entry) for row in stage for entry in row) < LARGEST_BY_HAND:
                lines.append(
                    Line(as_system(page, stage), remark("step.eliminate", name=page.variables[column]))
                )
    elif are_readable(stage := echelon(rows)):
        triangle = as_matrices(page, [list(map(page.number, row)) for row in stage])
        if width(triangle) <= WIDEST_MATRIX:
            lines.append(Line(triangle, remark("step.triangle")))
    if last and lead(last[-1]) < len(page.variables) and are_readable(last):
        coupled = any(sum(map(bool, row[:-1])) > 1 for row in rows) and len(last) > 1
        lines.append(Line(as_solved(page, last), remark("step.back") if coupled else None))
    return lines


def as_table(page: ProofWriter, rows: Sequence[Row], exact: bool) -> list[Grid]:
    """A system too wide or too long to write out, if even a table can hold it."""
    if len(rows) > MOST_IN_A_TABLE:
        return []

    body = tuple(
        (k, *(page.cell(page.answer(Value(e, exact))) for e in row)) for k, row in enumerate(rows, 1)
    )
    return [
        Grid(remark("table.system"), (remark("table.equation"), *page.variables, remark("table.right")), body)
    ]
