"""The workings in `workings.txt`, each line against its label."""

import re
from pathlib import Path

import pytest

from derive.report.marks import in_full

TEXT = (Path(__file__).parent / "workings.txt").read_text("utf-8")
CASES = re.findall(r"(?ms)^=== ([\w-]+) ?(\w*): (.*?)\n(.*?)(?=^===|\Z)", TEXT)
LABEL = re.compile(r" @(wrong|carried|unread) ?([\w-]*)$")
WORST_FIRST = ("wrong", "unread", "carried")


@pytest.mark.parametrize(
    ("problem", "suffix", "title", "work"), CASES, ids=[f"{c[0]}: {c[2]}" for c in CASES]
)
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
