"""Arguments that several commands share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from derive.errors import InputError

if TYPE_CHECKING:
    from derive.problem.model import Problem

Command = TypeVar("Command", bound=Callable[..., Any])
FORMULA_MAY_START_WITH_A_MINUS = {"ignore_unknown_options": True}


def start_and_rate(command: Command) -> Command:
    start = click.option("--start", multiple=True, metavar="z=0", help="First values: z=0, or a=0,b=1.")
    rate = click.option("--rate", metavar="NUMBER", help="The learning rate.  [default: 0.1]")
    return start(rate(command))


def problem_argument(text: str, start: Sequence[str] = (), rate: str | None = None) -> "Problem":
    """A problem file or a formula. `start` and `rate` replace the file's own."""
    from derive.problem.load import problem_from, read_source
    from derive.problem.source import Source, read_toml

    if text.lower().endswith(".toml") or (os.path.exists(text) and not os.path.isdir(text)):
        source = read_source(Path(text))
        table = read_toml(source)
    else:
        source, table = Source(), {"objective": text}
    if start:
        pairs = [pair.partition("=") for each in start for pair in each.split(",")]
        if not all(name.strip() and value.strip() for name, _, value in pairs):
            raise InputError(
                f"cannot read --start {' '.join(start)}", "Write --start z=0, or --start a=0,b=1.5."
            )
        table["start"] = {name.strip(): value for name, _, value in pairs}
    if rate is not None:
        if "start" not in table:
            raise InputError("--rate needs a start", "Add the first values: --start z=0")
        runs = table.get("descent", {})
        table["descent"] = [
            run | {"rate": rate} if isinstance(run, dict) else run
            for run in (runs if isinstance(runs, list) else [runs])
        ]
    return problem_from(table, source)
