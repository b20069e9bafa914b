import random
from fractions import Fraction

import pytest

from derive import limits
from derive.data import survey
from derive.data.sheet import read_cells
from derive.errors import InputError

TABLE = [["x", "y"], [1, 2]]
TEXTS = ["x", "y", "note", "2.5", "Total", "a" * 30_000]
SHARED = {"xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{text}</t></si>' for text in TEXTS)}</sst>"}
HEADER = '<row><c t="str"><v>x</v></c><c t="str"><v>y</v></c></row>'


def test_stored_numbers_and_numbers_as_text(read, workbook):
    rows = [["Lab"], [], [None, "x", "y"], [None, 1.234, "2,5"], [], [None, 1e-7, 0.1]]
    assert read(workbook({"A": rows})) == [
        [Fraction("1.234"), Fraction("1e-7")],
        [Fraction("2.5"), Fraction("0.1")],
    ]


def test_the_wanted_columns_pick_the_worksheet(read, workbook):
    content = workbook(
        {"Empty": [], "Notes": [["x"]], "Old": [["x", "y"], [8, 9]], "Data": TABLE}, hidden=["Old"]
    )
    assert read(content) == [[1], [2]]
    assert read(content, sheet="old") == [[8], [9]]
    with pytest.raises(InputError, match='"Notes", "Old", "Data"'):
        read(content, sheet="New")
    with pytest.raises(InputError, match="several worksheets"):
        read(workbook({"A": TABLE, "B": TABLE}))


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (b'<c t="b"><v>1</v></c>', "TRUE"),
        (b'<c s="1"><v>45292</v></c>', "2024-01-01"),
        (b'<c t="e"><v>#DIV/0!</v></c>', "#DIV/0!"),
        (b"<c><f>A1+1</f><v/></c>", "without their results"),
    ],
)
def test_cells_that_are_no_numbers(read, workbook, cell, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(workbook({"A": [[], [], *TABLE, [cell, cell]]}))
    assert caught.value.line == 5


@pytest.mark.parametrize(
    "stray",
    [
        '<row><c r="XFD1048576"><v>1</v></c></row>',
        "<row><x:c r = 'xfd1048576'><x:v>1</x:v></x:c></row>",
        '<row r="1048576">' + "<c/>" * 16000 + "<c><v>1</v></c></row>",
        '<row><c r="A4000000000"><v>1</v></c></row>',
        '<row><c r="XFD1"><v>1</v></c><c r="A999999"><v>1</v></c></row>',
        '<row r="1048576"><c r="XFC1"/><c><v>1</v></c></row>',
    ],
    ids=range(6),
)
def test_a_far_cell_is_refused_before_loading(read, workbook, stray):
    with pytest.raises(InputError, match="stray cell"):
        read(workbook({"A": HEADER + stray}))


def test_a_far_cell_with_only_a_style_is_harmless(read, workbook):
    rows = HEADER + '<row><c><v>1</v></c><c><v>2</v></c></row><row><c r="XFD1048576" s="1"/></row>'
    assert read(workbook({"A": rows})) == [[1], [2]]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"padding": " " * 2_000_000}, "unpacked"),
        ({"xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>"}, "of text"),
        ({"xl/sharedStrings.xml": '<sst uniqueCount="99999999999"/>'}, "cells"),
        ({"xl/sharedStrings.xml": '<!DOCTYPE a [<!ENTITY b "c">]><sst/>'}, "entities"),
        ({"xl/sharedStrings.xml": "<sst>" + "<a>" * 1000}, "nested"),
        ({"content.xml": ""}, "not supported"),
        ({"xl/sharedStrings.xml": "<sst"}, "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bombs_and_broken_parts(read, workbook, monkeypatch, parts, cause):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1_000_000)
    with pytest.raises(InputError, match=cause):
        read(workbook({"A": [[b'<c t="s"><v>0</v></c>']] * 100}, parts))


def test_cells_of_a_workbook(saved, workbook):
    path = saved(workbook({"Empty": [], "A": [[], ["k", "z"], [0, 0.25]]}))
    assert read_cells(path) == [(2, ["k", "z"]), (3, ["0", "0.25"])]


def addressed(rows):
    """Rows of numbers and shared texts, as Excel writes them."""

    def cell(address, value):
        kind, number = (' t="s"', TEXTS.index(value)) if isinstance(value, str) else ("", value)
        return f'<c r="{address}"{kind}><v>{number!r}</v></c>'

    cells = ("".join(cell(f"{'BCD'[at]}{n}", x) for at, x in enumerate(row)) for n, row in enumerate(rows, 3))
    return "".join(f"<row>{each}</row>" for each in cells)


def test_a_long_worksheet_is_read_exactly_and_without_parsing_it_twice(read, workbook, monkeypatch):
    draw = random.Random(1)
    rows = [
        [draw.randint(-9, 9) * 10, draw.gauss(0, 1) * 10.0 ** draw.randint(-20, 20), "x"]
        for _ in range(15_000)
    ]
    rows[9_000][0] = "2.5"
    monkeypatch.delattr(survey._Survey, "_read_cell_by_cell")
    content = workbook({"A": addressed([["x", "y", "note"], *rows])}, SHARED)
    assert read(content) == [[Fraction(str(row[place])) for row in rows] for place in (0, 1)]
    with pytest.raises(InputError, match="Total") as caught:
        read(workbook({"A": addressed([["x", "y", "note"], *rows, [1, 2, "Total"]])}, SHARED))
    assert caught.value.line == 15_004


@pytest.mark.parametrize(
    ("stray", "cause"),
    [
        ('<c r="XFD1048576"><v>1</v></c>', "stray cell"),
        ("<c r='XFD1048576'><v>1</v></c>", "stray cell"),
        ('<x:c r="XFD1048576"><v>1</v></x:c>', "stray cell"),
        ('<c r="A9" r="XFD1048576"><v>1</v></c>', "cannot read"),
        ('<c r="B9"><f>1+1</f><v></v></c>', "without their results"),
        ('<c r="B9"><f t="shared" si="0"/></c>', "without their results"),
        ('<c r="B9" t="s"><v>5</v></c>' * 100, "of text"),
        ('<c r="B9" t="s"><v>0</v><v>5</v></c>' * 100, "of text"),
    ],
    ids=range(8),
)
def test_the_quick_survey_lets_no_hazard_through(read, workbook, monkeypatch, stray, cause):
    monkeypatch.setattr(limits, "TABLE_BYTES", 1_000_000)
    with pytest.raises(InputError, match=cause):
        read(workbook({"A": addressed(TABLE) + f"<row>{stray}</row>"}, SHARED))
