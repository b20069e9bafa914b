"""`derive new`."""

import shlex
from pathlib import Path

import click

from derive import api
from derive.commands.output import say


@click.command("new")
@click.argument("path", default="problem.toml", type=click.Path(path_type=Path), metavar="[FILE]")
def command(path: Path) -> None:
    """Write a commented problem file to start from, and the schema for your editor beside it."""
    path = api.new(path)
    say(f"wrote {path}\nTo see it as you edit: derive watch {shlex.quote(str(path))}")
