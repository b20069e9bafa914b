"""Damaged files give a result or an InputError, and the fast way through text agrees with the careful one."""

import random

import pytest

from derive.data.delimited import Delimited
from derive.errors import InputError

SEEDS = [
    "x,y\n0.5,-1.5\n1.25,2\n3,4e2\n",
    'Lab\nn;x;y\na;1.200,5;"2"\nb;3;4,5\n',
    '"n","x","y"\n"a,b",1/3,5%\n"c",2,6%\n',
    "# x y\n1 2\n3 4\n",
    "x\n1,5\n2\n",
    f"x\ty\n0.{'3' * 40}\t−1\n2\t12345678\n",
]
SCRAPS = [*'0123456789.,;\t \n\n""-+eE/%$()\'#x\u00a0−²\0', "Total", "sep=", "9" * 25, ",000"]


def damaged(rng, text, scraps):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(scraps) * rng.randint(0, 1) + text[at + rng.randint(0, 2) :]
    return text


def outcome(read, content, wanted=("x", "y")):
    try:
        return read(content, wanted)
    except InputError as error:
        assert error.file and error.message
        return str(error)


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_text(read, monkeypatch, seed):
    rng = random.Random(seed)
    wanted = ["x", "y"] if "y" in seed else ["x"]
    texts = [damaged(rng, seed, SCRAPS) for _ in range(150)]
    fast = [outcome(read, text, wanted) for text in texts]
    monkeypatch.setattr(Delimited, "_regular_block", lambda *_: None)
    assert fast == [outcome(read, text, wanted) for text in texts]
    assert {*map(type, fast)} == {list, str}


def test_damaged_workbooks(read, workbook):
    rng = random.Random(0)
    rows = (
        '<row r="1"><c r="A1" t="str"><v>x</v></c><c r="B1" t="str"><v>y</v></c></row>'
        '<row r="2"><c r="A2"><f>1</f><v>1.5</v></c><c r="B2" s="0"><v>2</v></c></row>'
    )
    files = [workbook({"A": damaged(rng, rows, [*'019AZ<>/"', "99999", "e400"])}) for _ in range(150)]
    files += [damaged(rng, workbook({"A": rows}), [b"\0", b"\xff", b"PK"]) for _ in range(100)]
    results = [outcome(read, content) for content in files]
    assert {*map(type, results)} == {list, str}
