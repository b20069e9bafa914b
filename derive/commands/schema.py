"""`derive schema`."""

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a problem file, with which an editor completes and checks it."""
    from derive.problem.schema import schema_text

    click.echo(schema_text(), nl=False)
