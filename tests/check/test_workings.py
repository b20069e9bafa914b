"""The workings in `workings.txt` against their labels, and the others with and without a slip."""

import re
from pathlib import Path

import pytest

from derive.report.marks import in_full

SLIP = re.compile(r"«(.*?)\|(.*?)»")
LABEL = re.compile(r" @(wrong|carried|unread) ?([\w-]*)$")
WORST_FIRST = ("wrong", "unread", "carried")


def each_working(file):
    text = (Path(__file__).parent / file).read_text("utf-8")
    cases = re.findall(r"(?ms)^=== ([\w-]+) ?(\w*): (.*?)\n(.*?)(?=^===|\Z)", text)
    return pytest.mark.parametrize(
        ("problem", "suffix", "title", "work"), cases, ids=[f"{c[0]}: {c[2]}" for c in cases]
    )


@each_working("pairs.txt")
def test_a_working_is_correct_until_its_slip_is_planted(marker, tmp_path, problem, suffix, title, work):
    path = tmp_path / f"work.{suffix or 'txt'}"
    path.write_text(SLIP.sub(r"\1", work), "utf-8")
    marked = marker(problem).check_file(path)
    assert marked.verdict == "correct", "\n".join(in_full(marked))
    path.write_text(SLIP.sub(r"\2", work), "utf-8")
    mistake = marker(problem).check_file(path).first_mistake
    assert mistake and mistake.line == work.partition("«")[0].count("\n") + 1


@each_working("doubts.txt")
def test_correct_work_that_cannot_all_be_placed_is_not_failed(marker, tmp_path, problem, suffix, title, work):
    path = tmp_path / f"work.{suffix or 'txt'}"
    path.write_text(SLIP.sub(r"\1", work), "utf-8")
    marked = marker(problem).check_file(path)
    assert marked.verdict == "unsure", "\n".join(in_full(marked))
    path.write_text(SLIP.sub(r"\2", work), "utf-8")
    slipped, line = marker(problem).check_file(path), work.partition("«")[0].count("\n") + 1
    if title.endswith("(only listed)"):
        assert line in {claim.line for claim in slipped.having("unread")}
    else:
        assert slipped.first_mistake and slipped.first_mistake.line == line


@each_working("workings.txt")
def test_each_line_gets_its_label(marker, tmp_path, problem, suffix, title, work):
    lines = work.splitlines()
    labels = {n: found.groups() for n, line in enumerate(lines, 1) if (found := LABEL.search(line))}
    path = tmp_path / f"work.{suffix or 'txt'}"
    path.write_text("".join(LABEL.sub("", line) + "\n" for line in lines), "utf-8")
    marked = marker(problem).check_file(path)
    report = "\n".join(in_full(marked))
    got = {claim.line: status for status in reversed(WORST_FIRST) for claim in marked.having(status)}
    assert got == {n: status for n, (status, _) in labels.items()}, report
    assert marked.claims, report
    for n, (_, slip) in labels.items():
        assert not slip or slip in {s for claim in marked.claims if claim.line == n for s in claim.slips}, (
            report
        )


def test_a_wrong_line_about_no_named_value_costs_a_mark(marker):
    marked = marker("quadratic").check_text("x_1 = 4.4\n|f(x_1) - f(x_0)| = 3.42")
    assert (marked.verdict, marked.credit) == ("wrong", (1, 2))


def test_a_slip_that_gives_a_number_exactly_is_named_alone(marker):
    marked = marker("adagrad-pair").check_text("Step 1: x = 1.6, y = 0.6\nStep 2: gx = 4")
    assert marked.first_mistake.slips == ("stale-gradient",)


@each_working("conventions.txt")
def test_another_courses_form_is_named(marker, problem, suffix, title, work):
    assert "convention" in marker(problem).check_text(work).first_mistake.slips
