"""`derive schema`."""

import click

from derive.commands.output import say


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a problem file, with which an editor completes and checks it."""
    from derive.problem.schema import schema_text

    say(schema_text().removesuffix("\n"))
