import json
import re
import tomllib

import pytest
from jsonschema import Draft7Validator

import derive
from derive.problem.schema import schema

VALIDATOR = Draft7Validator(schema())


def test_the_shipped_schema_is_the_current_one(course, docs):
    Draft7Validator.check_schema(schema())
    shipped = (docs / "problem.schema.json").read_text("utf-8")
    assert course.run("schema").stdout == shipped, "run: derive schema > docs/problem.schema.json"


def test_every_key_has_a_description():
    for struct in (schema(), schema()["definitions"]["DescentSpec"]):
        assert [key for key, field in struct["properties"].items() if "description" not in field] == []


def test_the_example_course_fits_it(docs):
    for path in docs.parent.glob("reports/**/*.toml"):
        VALIDATOR.validate(tomllib.loads(path.read_text("utf-8")))


@pytest.mark.parametrize(
    "line",
    ["titel = 'x'", "descent.method = 'adma'", "descent.steps = -1", "vary.z = 3", "descent.beta = [1]"],
)
def test_it_refuses_what_the_reader_refuses(course, line):
    path = course.write("p.toml", f"objective = 'z^2'\nstart.z = 1\n{line}")
    assert not VALIDATOR.is_valid(tomllib.loads(path.read_text()))
    with pytest.raises(derive.InputError):
        derive.load(path)


def test_the_starter_builds_names_its_schema_and_overwrites_nothing(course):
    course.run("new week/quiz")
    starter = course.folder / "week/quiz.toml"
    text = starter.read_text("utf-8")
    named = starter.parent / re.match(r"#:schema (\S+)", text)[1]
    Draft7Validator(json.loads(named.read_text())).validate(tomllib.loads(text))
    starter.write_text(mine := re.sub(r"# (?=(course|introduction|expect) =)", "", text))
    course.run("build week")
    assert "exists already" in course.run("new week/quiz.toml", code=2).stderr
    assert starter.read_text("utf-8") == mine
