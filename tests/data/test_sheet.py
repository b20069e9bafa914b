from fractions import Fraction

import pytest

from derive import limits
from derive.data.sheet import open_sheet, read_cells
from derive.errors import InputError

CLEAN = "x,y\n0.5,-1.5\n1200.5,2\n"
EXPECTED = [[Fraction("0.5"), Fraction("1200.5")], [Fraction("-1.5"), 2]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Größe, 2026;;\nname;x;y\ncafé;0,5;-1,5\ncafé;1.200,5;2\n".encode("cp1252"),
        "sep=;\nx;y\n0,5;-1,5\n1\u00a0200,5;2\n",
        "x;y\n.5;−1.5\n1'200.5;+2\n",
        'x,y\n"0,5","-1,5"\n"1200,5",2\n',
        '"","x","y"\n"a, b","0.5","-1.5"\n"c","1,200.5","2"\n',
        'x , y\n"0.5" , "-1.5" \n1200.5 , 2\n',
        "Lab 2,\n\nx,y\n\n0.5,-1.5\n,\n1200.5,2\n , \n",
        " Y , X \n-1.5 , 0.5\n2 , 1200.5\n",
        "# x y\n5.0e-01 -1.5e+00\n1.2005e+03 2.0e+00\n",
        "     x     y\n   0.5  -1.5\n1200.5\t2\n",
        "x y\n0,5 -1,5\n1200,5 2\n",
        "x|y\n1/2|-3/2\n2401/2|2\n",
        'x,y\n50%,($1.50)\n120050%,"$2.00"\n',
        "x;y\n0,50 €;-1,50 €\n1 200,50 €;2 €\n",
        'x,y,"a\nnote"\n0.5,-1.5,"two\nlines, ""quoted"""\n1200.5,2\n',
        "x,y\n0.5,-1.5,\n1200.5,2,\n",
        "x,y,quality\n0.5,-1.5,Good\n1200.5,2,Average\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n1.234,2\n", "1.234"),
        ("x;y\n1.234;2,5\n", "1234"),
        ("x;y\n1.234;2.5\n", "1.234"),
        ("x;y\n1,234;2\n0,125;3\n", "1.234"),
        ("x;y\n1,234;2\n1,234,567;3\n", "1234"),
        ('x,y\n"1,234",2.5\n', "1234"),
        ("x;y;z\n1.234;2;0,5\n", "1234"),
        ("x;y\n1,234E+02;2\n", "123.4"),
        ('x,y\n"12,34,567.5",2\n', "1234567.5"),
        ("x\n1,5\n2,5\n", "1.5"),
        ("x;y\n1.234;2\n" + "1;2\n" * 3000 + "0,5;2\n", "1234"),
    ],
    ids=lambda value: value[:30],
)
def test_the_decimal_mark_is_settled_from_the_whole_table(read, content, expected):
    assert read(content, ["x", "y"] if "y" in content else ["x"])[0][0] == Fraction(expected)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("x,y\n1,2\n2,\n3,5\n", 3, "empty"),
        ("x,y\n1,2\n2\n", 3, "empty"),
        ("n,x,y\na,1,2\nb,,\n", 3, "empty"),
        ("x,y\n1,2\n1,n/a\noops,3\n", 3, "n/a"),
        *(
            (f"x;y\n1;2\n3;{cell}\n", 3, "not a number")
            for cell in [
                "NaN",
                "inf",
                "1_000",
                "2024-01-02",
                "1.2.3",
                "1 2",
                "--1",
                "(1",
                "5 kg",
                "1 1/2",
                "2²",
            ]
        ),
        ("x,y\n1,1" + "\u00a0" * 200 + "x\n", 2, "not a number"),
        ("x,y\n1,1/0\n", 2, "zero"),
        ("x,y\n1,1e999\n", 2, "limit"),
        ("x,y\n1,1e-999\n", 2, "limit"),
        ("x,y\n1," + "1" * 61, 2, "limit"),
        ("x;y\n1.234;2\n", 2, "1.234 or 1234"),
        ("n;x;y\n1.;1.234;2\n", 2, "ambiguous"),
        ('x,y\n1,2\n"1,234",2\n', 3, "ambiguous"),
        ("x;y\n1.5;2\n2,5;3\n", 3, "decimal mark"),
        ("x,y\n5%,2\n6,3\n", 3, "unit"),
        ("x,y\n$5,2\n€6,3\n", 3, "unit"),
        ("x,y\n1,5,2,5\n", 2, "4 cells"),
        ("x,y,note\n1,2,\n1,5,2,\n", 3, "4 cells"),
        ("x,y,z\n1,2,3\n2,3\n", 3, "2 cells"),
        ('x,y,n\n1,2,"open\n3,4,b\n', 2, "cannot split"),
        ('x,y,n\n1,2,"\n3,4,"\n', 2, "quote"),
        ("x,y,x\n1,2,3\n", 1, "more than one"),
        ("size,price\n1,2\n", 1, '"size", "price"'),
        ("Plot of x and y\nsize,price\n1,2\n", 2, '"size", "price"'),
        ("1,2\n3,4\n", 1, "no header"),
        ("x,y\n", 1, "no rows"),
        ("", None, "empty"),
        ("x,y\n1,2\0\n", None, "binary"),
        (b"\xd0\xcf\x11\xe0", None, "xls"),
        ("n,x,y\na,1,2\nb,2,3\nTotal:,3,5\n", 4, "sums up"),
        ("n,x,y\na,1,2\nb,2,3\nNorth total,3,5\nc,1,1\n", 4, "sums up"),
        ("n,x,y\na,1,2\nb,2,3\nc,2,5\nMean,1.67,3.33\n", 5, "sums up"),
        ("x,y\n1,2\n2,3\n3,5\n4,7\n10,17\n", 6, "total"),
        ("x,y\n" + "1,2\n" * 200_000 + "\n1,?\n", 200_003, "not a number"),
        ("x,y\n1,2" + "," * limits.TABLE_COLUMNS, 2, "limit"),
        ("x,y\n" + "".join(f"1,1/{10**55 + k}\n" for k in range(20)), 11, "common denominator"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_refusals_name_the_line_and_the_cause(read, content, line, cause):
    with pytest.raises(InputError) as caught:
        read(content)
    assert cause in caught.value.message
    assert (caught.value.file[-9:], caught.value.line) == ("table.csv", line)


def test_an_outlier_is_not_a_total(read):
    assert read("x\n1\n2\n3\n4\n10\n", ["x"]) == [[1, 2, 3, 4, 10]]


def test_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_ROWS", 3)
    with pytest.raises(InputError, match="limit of 3"):
        read("x,y\n" + "1,2\n" * 4)


@pytest.mark.parametrize(
    ("header", "wanted", "labels"),
    [
        ("X,x", ["x", "X"], ["x", "X"]),
        ("X,x", ["x"], ["x"]),
        ("x₁,X 2", ["x_2", "x1"], ["X 2", "x₁"]),
        ("x²,x_2", ["x2"], ["x_2"]),
        ("Theta,λ", ["θ", "lambda", "θ"], ["Theta", "λ", "Theta"]),
        ("Size (m²),Cafe\u0301", ["size(m²)", "café"], ["Size (m²)", "Cafe\u0301"]),
    ],
)
def test_labels_match_exactly_and_then_loosely(columns_of, header, wanted, labels):
    assert [column.label for column in columns_of(f"{header}\n1,2\n", wanted)] == labels


def test_one_column_does_not_serve_two_symbols(read):
    with pytest.raises(InputError, match='no column "X"') as caught:
        read("x,Size (m²)\n1,2\n", ["x", "X"])
    assert '[columns]\n    X = "Size (m²)"' in caught.value.hint


def test_labels_are_the_texts_near_the_top(saved):
    assert open_sheet(saved("Lab 2\nx;y\n0,5;1,5\n")).labels() == ["Lab 2", "x", "y"]
    assert open_sheet(saved("x y\n0,5 1,5\n")).labels() == ["x", "y"]


def test_cells_come_with_their_lines(saved):
    assert read_cells(saved('k;z\n\n0; 1,5\n1;"a\nb"\n2;\n')) == [
        (1, ["k", "z"]),
        (3, ["0", "1,5"]),
        (4, ["1", "a\nb"]),
        (6, ["2", ""]),
    ]


@pytest.mark.parametrize(
    "names", [["name", "Ann Lee", "Bo Li"], ["Full name", "Group 1", "Bo Li"], ["z", "0,5", "1"]]
)
def test_a_lone_column_is_not_split(saved, names):
    assert [cells for _, cells in read_cells(saved("\n".join(names)))] == [[name] for name in names]


def test_a_table_pasted_with_its_markdown_fence(read):
    assert read("```csv\nx,y\n1,2\n```\n") == [[1], [2]]
