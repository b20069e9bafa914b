"""`derive build`."""

import os
import signal
from pathlib import Path
from typing import Any

import click

from derive import api
from derive.commands.common import build_options
from derive.commands.progress import Terminal


@click.command("build")
@build_options("html,tex,pdf")
@click.option(
    "--junit", type=click.Path(path_type=Path), metavar="FILE", help="Write the outcome as JUnit XML."
)
def command(paths: tuple[Path, ...], junit: Path | None, **options: Any) -> None:
    """Build problem files, or folders of them, into handouts.

    Only what has changed is built again, and a file that fails does not stop the others.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Terminal() as terminal:
        report = api.build(*paths, progress=terminal, **options)
    for warning in report.warnings:
        click.echo(f"warning: {warning}", err=True)
    click.echo(f"{report}: {report.index or options['out']}")
    on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    if junit or on_github:
        from derive.course.ci import publish

        publish(report, junit, on_github)
    raise SystemExit(report.exit_code)
