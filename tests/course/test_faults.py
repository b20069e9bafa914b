"""A fault in derive has a short message and its own exit code, and costs only the file that meets it."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import derive
from derive.check.marking import Marker
from derive.cli import cli
from derive.report import feedback
from derive.report.formats import markdown
from derive.report.formats.templating import Templates
from derive.steps.verifier import FalseStep


def faulty(line, text=None):
    done = CliRunner().invoke(cli, line.split(), input=text)
    assert done.exit_code == 4, done.output
    assert "a fault in derive, not in the input" in done.stderr and "Traceback" not in done.output
    return done


def failing(error, real=None, when=lambda *_, **__: True):
    def call(*args, **keys):
        if when(*args, **keys):
            raise error
        return real(*args, **keys)

    return call


@pytest.mark.parametrize("error", [FalseStep("1 = 2 " * 1000), EOFError(), BaseException("a panic")])
@pytest.mark.parametrize("line", ["solve p.toml", "build p.toml --format json"])
def test_a_command_says_whose_fault_it_is(here, monkeypatch, error, line):
    here.parabola("p.toml")
    monkeypatch.setattr("derive.report.result.compute", failing(error))
    assert len(faulty(line).stderr) < 500
    with pytest.raises(type(error)):
        derive.handout("p.toml")


@pytest.mark.parametrize("roster", ["", "--roster class.csv"])
def test_a_fault_on_one_working_is_no_mark_and_stops_no_other(here, monkeypatch, roster):
    here.write("q.toml", 'objective = "z^2"\nstart.z = 1\nvary.z = [1, 2, 3]')
    here.write("class.csv", "name\nNorth\nSouth\n")
    derive.build("q.toml", roster="class.csv", formats="json", jobs=1)
    here.write("in/north.txt", "fatal")
    here.write("in/south.txt", "z_1 = 55")
    broken = failing(KeyError("k"), Marker.check_text, lambda _, text, *rest: text == "fatal")
    monkeypatch.setattr(Marker, "check_text", broken)
    faulty(f"check q.toml in {roster} --gradebook marks.csv --junit j.xml")
    north, south = csv.DictReader(Path("marks.csv").read_text("utf-8-sig").splitlines())
    assert (north["verdict"], north["credit"], north["percent"]) == ("unsure", "", "")
    assert south["verdict"] == "wrong"
    assert "a fault in derive" in ElementTree.parse("j.xml").find(".//error").text
    assert "south.txt: The first mistake" in faulty("check q.toml - in/south.txt", "fatal").stdout


def test_a_fault_on_one_feedback_page_stops_no_other(here, monkeypatch):
    here.parabola("p.toml")
    for name in "ab":
        here.write(f"in/{name}.txt", "z_1 = 0.4")
    broken = failing(KeyError("k"), feedback.feedback_document, lambda _, marked: "a.txt" in marked.file)
    monkeypatch.setattr(feedback, "feedback_document", broken)
    assert faulty("check p.toml in --feedback back --format html").stdout.count("Correct") == 2
    assert [path.name for path in Path("back").glob("*.html")] == ["b-feedback.html"]


def test_our_fault_is_not_blamed_on_the_authors_template(here, monkeypatch):
    here.parabola("p.toml")
    here.write("mine/md/page.md", '{% extends "derive/page.md" %}')
    filters = markdown.templates.filters | {"cell": failing(KeyError("k"))}
    monkeypatch.setattr(markdown, "templates", Templates("md", filters))
    faulty("build p.toml --format md --templates mine")
