"""Arithmetic on vectors and matrices, written out as one formula for each entry."""

from derive import limits
from derive.check.errors import Unclear
from derive.notation.tree import (
    ONE,
    TWO,
    Add,
    Call,
    Div,
    Group,
    Matrix,
    Mul,
    Neg,
    Node,
    Pow,
    Vector,
    children,
    strip_brackets,
)

LARGEST_INVERSE = 4


def entries(node: Node) -> list[Node]:
    if isinstance(node, Vector | Matrix):
        return [entry for item in children(node) for entry in entries(item)]
    return [node]


def _is_array(node: Node) -> bool:
    return isinstance(node, Vector | Matrix)


def _from(items: list[Node]) -> Node:
    rows = [item for item in items if isinstance(item, Vector)]
    if len(items) > limits.VARIABLES or (any(map(_is_array, items)) and len(rows) < len(items)):
        raise Unclear("shape")
    return Matrix(tuple(rows)) if rows else Vector(tuple(items))


def _dot(left: list[Node], right: list[Node]) -> Node:
    if len(left) != len(right):
        raise Unclear("shape")
    return Group(Add(tuple(Mul(pair) for pair in zip(left, right, strict=True))))


def _determinant(rows: list[list[Node]]) -> Node:
    terms = (Mul((entry, _cofactor(rows, 0, column))) for column, entry in enumerate(rows[0]))
    return rows[0][0] if len(rows) == 1 else Add(tuple(terms))


def _cofactor(rows: list[list[Node]], row: int, column: int) -> Node:
    minor = _determinant([each[:column] + each[column + 1 :] for at, each in enumerate(rows) if at != row])
    return Neg(minor) if (row + column) % 2 else minor


def _square(matrix: Node) -> list[list[Node]]:
    rows = [list(row.items) for row in matrix.rows] if isinstance(matrix, Matrix) else []
    if not 0 < len(rows) <= LARGEST_INVERSE or any(len(row) != len(rows) for row in rows):
        raise Unclear("shape")
    return rows


def _inverse(matrix: Matrix) -> Node:
    rows = _square(matrix)
    places, whole = range(len(rows)), _determinant(rows)
    return _from([_from([Div(_cofactor(rows, column, row), whole) for column in places]) for row in places])


def combine(node: Node, operands: list[Node], dot: bool = False) -> Node:
    """An operation whose operands are written out already. With `dot`, vectors multiply to a number."""
    arrays = [operand for operand in operands if _is_array(operand)]
    if isinstance(node, Vector | Matrix):
        return _from(operands)
    if isinstance(node, Call) and node.function == "det":
        return Group(_determinant(_square(operands[0])))
    if not arrays:
        return _same(node, operands)
    if isinstance(node, Call) and node.function == "abs":
        return Call("sqrt", (Add(tuple(Pow(entry, TWO) for entry in entries(arrays[0]))),))
    if isinstance(node, Pow) and isinstance(operands[0], Matrix) and strip_brackets(operands[1]) == Neg(ONE):
        return _inverse(operands[0])
    if isinstance(node, Mul) and len(arrays) > 1 and (dot or any(isinstance(a, Matrix) for a in arrays)):
        product = arrays[-1]
        for left in reversed(arrays[:-1]):
            if not isinstance(product, Vector):
                raise Unclear("shape")
            rows = (
                [_dot(entries(row), entries(product)) for row in children(left)]
                if isinstance(left, Matrix)
                else []
            )
            product = _from(rows) if rows else _dot(entries(left), entries(product))
        return combine(node, [*(operand for operand in operands if not _is_array(operand)), product])
    size = len(children(arrays[0]))
    if any(len(children(array)) != size for array in arrays):
        raise Unclear("shape")
    return _from(
        [combine(node, [children(o)[at] if _is_array(o) else o for o in operands]) for at in range(size)]
    )


def _same(node: Node, operands: list[Node]) -> Node:
    match node:
        case Add():
            return Add(tuple(operands))
        case Mul(_, sign):
            return Mul(tuple(operands), sign)
        case Call(function):
            return Call(function, tuple(operands))
        case Neg() | Group() | Div() | Pow():
            return type(node)(*operands)
    return node
