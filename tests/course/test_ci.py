import re
from xml.etree import ElementTree

import pytest

RIGHT = 'objective = "y = (z - 2)^2"\nstart = { z = 0 }\nexpect = [\n  "z_1 = 0.4",\n  "z_2 = 0.72",\n]\n'


@pytest.fixture
def mixed(course):
    course.write("c/right.toml", RIGHT)
    course.write("c/wrong.toml", RIGHT.replace("0.72", "0.8"))
    course.write("c/a,b|<\x01.toml", '\nobjective = "100% (z"')
    return course


def test_a_wrong_expect_line_fails_every_build_until_it_is_mended(course):
    course.write("p.toml", RIGHT.replace("0.72", "0.8"))
    for _ in range(2):
        said = course.run("build p.toml --format html", code=1).stderr
        assert "p.toml:5" in said and "0.72" in said
        assert "p.toml:5" in course.read("index.html")
    course.write("p.toml", RIGHT)
    course.run("build p.toml --format html")
    assert "p.toml:5" not in course.read("index.html")


def test_expect_is_checked_once_against_the_usual_values_of_variants(course):
    course.write("p.toml", RIGHT + "vary.z = [4, 5, 6]")
    course.run("build p.toml --format json --variants 2")
    course.write("p.toml", RIGHT.replace("0.72", "0.8") + "vary.z = [4, 5, 6]")
    for _ in range(2):
        assert course.run("build p.toml --format json --variants 2", code=1).stderr.count("p.toml:5") == 1


def test_github_gets_annotations_and_a_summary(mixed):
    summary = mixed.write("summary.md", "earlier step\n")
    github = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_WORKSPACE": str(mixed.folder.parent),
    }
    said = mixed.run("build c --format md", code=2, env=github).stdout
    places = re.findall(r"^::error file=([^,]*),line=(\d+),", said, re.MULTILINE)
    assert places == [
        (f"{mixed.folder.name}/c/a%2Cb|<\x01.toml", "2"),
        (f"{mixed.folder.name}/c/wrong.toml", "5"),
    ]
    assert "%0A    100%25 (z" in said
    first, *lines = summary.read_text("utf-8").splitlines()
    assert first == "earlier step" and "1 built, 2 failed" in lines[0]
    rows = [re.split(r"(?<!\\)\|", line) for line in lines if line.startswith("|")]
    assert [row[2].strip(" *") for row in rows[2:]] == ["failed", "failed", "built"]
    assert {len(row) for row in rows} == {5}


def test_junit_has_a_case_for_each_handout(mixed):
    assert "::error" not in mixed.run("build c --format json --junit results/junit.xml", code=2).stdout
    suite = ElementTree.parse(mixed.folder / "results/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "errors", "failures")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [["error"], [], ["failure"]]


def test_a_build_that_cannot_start_is_reported_too(course):
    course.write("p.toml", RIGHT)
    course.write("class.csv", "id\n1\n1\n")
    course.run("build p.toml --format json --junit junit.xml")
    line = "build p.toml --roster class.csv --junit junit.xml"
    assert "::error file=class.csv,line=3," in course.run(line, code=2, env={"GITHUB_ACTIONS": "true"}).stdout
    assert ElementTree.parse(course.folder / "junit.xml").find("testsuite").get("errors") == "1"
