import math
import pickle
import random
from fractions import Fraction

import pytest

from derive.data.table import Column, power_sum

WRITERS = {
    "fixed": lambda rng: f"{rng.gauss(0, 50):.4f}",
    "shortest": lambda rng: repr(rng.gauss(0, 1) * 10 ** rng.randint(-6, 6)),
    "savetxt": lambda rng: f"{rng.gauss(0, 1):.18e}",
    "largest limbs": lambda rng: str(2**60 - 1),
    "extreme": lambda rng: f"{rng.uniform(-9, 9):.16f}e{rng.randint(-290, 290)}",
    "long": lambda rng: f"{rng.randint(-99, 99)}.{rng.getrandbits(130)}",
    "fractions": lambda rng: f"{rng.randint(-99, 99)}/{rng.randint(1, 30)}",
    "zeros": lambda rng: rng.choice(["0", "-0.0"]),
}


@pytest.mark.parametrize("rows", [3, 9000])
@pytest.mark.parametrize("style", WRITERS)
def test_columns_and_sums_agree_with_fractions(columns_of, style, rows):
    rng = random.Random(rows)
    rows = min(rows, 500) if style == "extreme" else rows
    cells = [(WRITERS[style](rng), WRITERS["fixed"](rng)) for _ in range(rows)]
    columns = columns_of("x,y\n" + "\n".join(map(",".join, cells)))
    exact = [tuple(map(Fraction, row)) for row in cells]
    assert columns[0].fractions() == [x for x, _ in exact]
    assert columns[0].values.tolist() == [float(x) for x, _ in exact]
    for powers in [(0, 0), (1, 0), (2, 0), (1, 1), (3, 2)]:
        expected = sum(math.prod(map(pow, row, powers)) for row in exact)
        assert power_sum(list(zip(columns, powers, strict=True))) == expected


def test_nearest_double_at_halfway_points(columns_of):
    cells = [str(2**53 + 1), str(2**53 + 3), "4503599627370497.5", "4503599627370496.5", "1e23", "8.41e21"]
    (column,) = columns_of("x\n" + "\n".join(cells), ["x"])
    assert column.values.tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize("rows", [5, 300])
def test_degree_twenty(rows):
    numbers = [Fraction(k * 1234567 - 10**7, 10**6) for k in range(rows)]
    assert power_sum([(Column.of(numbers, "x"), 20)]) == sum(number**20 for number in numbers)


def test_a_column_survives_pickling_read_only():
    numbers = [Fraction(-1, 3), Fraction(10**30 + 1), Fraction(0)]
    column = pickle.loads(pickle.dumps(Column.of(numbers, "x")))
    assert (column.label, len(column), column.fractions()) == ("x", 3, numbers)
    with pytest.raises(ValueError, match="read-only"):
        column.values[0] = 1


def test_columns_of_different_lengths_are_not_summed():
    with pytest.raises(ValueError, match="one length"):
        power_sum([(Column.of([Fraction(1)], "x"), 1), (Column.of([], "y"), 1)])
