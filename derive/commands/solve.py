"""`derive solve`."""

import json

import click

from derive.commands.common import FORMULA_MAY_START_WITH_A_MINUS, problem_argument, start_and_rate


@click.command("solve", context_settings=FORMULA_MAY_START_WITH_A_MINUS)
@click.argument("problem", metavar="FORMULA-OR-FILE")
@start_and_rate
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(problem: str, start: tuple[str, ...], rate: str | None, as_json: bool) -> None:
    """Print the worked answer to a formula or a problem file.

    \b
    derive solve "y = (z - 2)^2" --start z=0 --rate 0.1
    """
    from derive.report.result import compute
    from derive.solve.worker import Solver

    with Solver() as solver:
        result = compute(problem_argument(problem, start, rate), solver)
    if as_json:
        click.echo(json.dumps(result.as_json()))
    else:
        from derive.report.handout import Handout
        from derive.report.terminal import as_text

        click.echo(as_text(Handout(result).document(figures=False)))
