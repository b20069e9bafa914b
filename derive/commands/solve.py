"""`derive solve`."""

import json

import click

from derive import api
from derive.commands.common import FORMULA_MAY_START_WITH_A_MINUS, problem_argument, start_and_rate
from derive.commands.output import say
from derive.solve.worker import start_early


@click.command("solve", context_settings=FORMULA_MAY_START_WITH_A_MINUS)
@click.argument("problem", metavar="FORMULA-OR-FILE")
@start_and_rate
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(problem: str, start: tuple[str, ...], rate: str | None, as_json: bool) -> None:
    """Print the worked answer to a formula or a problem file.

    \b
    derive solve "y = (z - 2)^2" --start z=0 --rate 0.1
    """
    start_early()
    worked = api.handout(problem_argument(problem, start, rate))
    say(json.dumps(worked.as_json()) if as_json else str(worked))
