import tomllib
from functools import cache
from pathlib import Path

import pytest

from derive.check.marking import Marker
from derive.problem.load import problem_from

PROBLEMS = tomllib.loads((Path(__file__).parent / "problems.toml").read_text("utf-8"), parse_float=str)


@pytest.fixture(scope="session")
def marker():
    """The prepared problem of this name in `problems.toml`, with any keys of its descent changed."""

    @cache
    def prepared(name, **descent):
        table = PROBLEMS[name]
        return Marker(
            problem_from(table | {"descent": table.get("descent", {}) | descent} if descent else table)
        )

    return prepared
