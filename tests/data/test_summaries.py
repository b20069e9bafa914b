"""Rows of statistics are refused, and rows that only sound like them are read."""

import re
import statistics

import pytest

from derive.errors import InputError

X, Y = [6.1, 3.3, 7.3, 4.9, 7.9, 2.2], [10.53, 16.1, 2.47, 19.04, 4.29, 15.75]
DATA = [[name, x, y] for name, x, y in zip("ABCDEF", X, Y, strict=True)]
HEADER = ["name", "x", "y"]


def summary(caption, statistic, rows=DATA):
    return [caption, *(round(statistic([row[place] for row in rows]), 3) for place in (1, 2))]


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def after_the_hint(read, rows):
    """The columns, once the lines that the refusal lists are deleted."""
    with pytest.raises(InputError) as caught:
        read(text(rows))
    lines = re.match(r"Delete lines? ([\d, ]+),", caught.value.hint)[1].split(", ")
    kept = [row for line, row in enumerate(rows, 1) if str(line) not in lines]
    return [[*map(float, column)] for column in read(text(kept))]


@pytest.mark.parametrize(
    ("caption", "statistic"),
    [
        ("Median", statistics.median),
        ("Class median:", statistics.median),
        ("MAX", max),
        ("Min.", min),
        ("Máximo", max),
        ("Count", len),
        ("n", len),
        ("Std. Dev.", statistics.stdev),
        ("SD", statistics.pstdev),
        ("Écart-type", statistics.stdev),
        ("Varianz", statistics.variance),
        ("Average", statistics.mean),
        ("中位数", statistics.median),
        ("Range", lambda values: max(values) - min(values)),
        ("Szórás", statistics.stdev),
        ("", statistics.mean),
        ("Variance", lambda _: 1),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_last_row_of_statistics_is_refused(read, caption, statistic, order):
    rows = [row[::order] for row in (HEADER, *DATA, summary(caption, statistic))]
    assert after_the_hint(read, rows) == [X, Y]


def test_several_rows_of_statistics_are_refused_together(read):
    foot = [
        summary("Min", min),
        summary("Max", max),
        ["Kurt", -1.4, -1.7],
        summary("Median", statistics.median),
    ]
    assert after_the_hint(read, [HEADER, *DATA, *foot]) == [X, Y]
    assert after_the_hint(read, [HEADER, *DATA, *foot[:3]]) == [X, Y]
    assert after_the_hint(read, [HEADER, *foot[:2], *DATA]) == [X, Y]


def test_each_group_may_have_its_own(read):
    first, second = DATA[:3], DATA[3:]
    rows = [HEADER, *first, summary("Max", max, first), *second, summary("Max", max, second)]
    assert after_the_hint(read, rows) == [X, Y]


def test_a_caption_may_stand_in_a_column_in_use(read):
    rows = [row[1:] for row in (HEADER, *DATA)]
    assert after_the_hint(read, [*rows, ["Median", 13.14], ["Max", 19.04]]) == [X, Y]


@pytest.mark.parametrize("last", [["Total", 31.7], ["Max", 7.9]])
def test_no_hint_offers_a_code_for_a_caption(read, last):
    with pytest.raises(InputError, match="sums up"):
        read(text([["y", "x"], *(["Yes", x] for x in X), last]))


def test_a_pupil_called_max_is_kept_above_the_maximum(read):
    data = [*DATA, ["Max", 5.5, 20]]
    assert after_the_hint(read, [HEADER, *data, summary("Max", max, data)]) == [[*X, 5.5], [*Y, 20]]


def test_the_foot_of_a_long_table_or_a_workbook(read, workbook):
    data = [[f"P{k}", k % 97, k * k % 89] for k in range(3_000)]
    rows = [HEADER, *data, summary("Max", max, data)]
    for content in (text(rows), workbook({"A": rows})):
        with pytest.raises(InputError, match="Max") as caught:
            read(content)
        assert caught.value.line == len(rows)


@pytest.mark.parametrize(
    "row",
    [
        ["Max", 8, 20],
        ["Max", 7.9, 3],
        ["Min", 2, 2],
        ["Min Lee", 5, 5],
        ["SD", 4, 9],
        ["Average", 5, 9],
        ["N", 6, 5],
    ],
)
@pytest.mark.parametrize("place", [0, 3, 6])
def test_a_name_that_sounds_like_a_statistic_is_data(read, row, place):
    assert len(read(text([HEADER, *DATA[:place], row, *DATA[place:]]))[0]) == 7


def test_a_pupil_who_ties_the_best_so_far_is_data(read):
    assert len(read(text([HEADER, *DATA[:2], ["Max", 6.1, 16.1], *DATA[2:]]))[0]) == 7


def test_the_centre_point_of_a_design_is_data(read):
    assert len(read("x,y\n1000,10\n2000,20\n4000,40\n5000,50\n3000,30\n")[0]) == 5
