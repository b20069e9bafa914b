"""`derive build`."""

import contextlib
import os
from copy import copy
from pathlib import Path
from typing import Any

import click

from derive import api
from derive.commands.common import build_options
from derive.commands.output import say, warn
from derive.commands.progress import Terminal
from derive.course.results import Report
from derive.errors import InputError, explained


@click.command("build")
@build_options("html,tex,pdf")
@click.option(
    "--junit", type=click.Path(path_type=Path), metavar="FILE", help="Write the outcome as JUnit XML."
)
def command(paths: tuple[Path, ...], junit: Path | None, **options: Any) -> None:
    """Build problem files, or folders of them, into handouts.

    Only what has changed is built again, and a file that fails does not stop the others.
    """
    if junit:
        if junit.suffix.lower() == ".toml":
            raise InputError("--junit would overwrite a problem file", "Give it a name such as junit.xml.")
        from derive.report.junit import junit_file

        junit = junit_file(junit, filter(None, [*paths, options["roster"]]))
    try:
        report = api.build(*paths, progress=Terminal(), **options)
    except Exception as error:
        # An earlier build's JUnit file must not pass for this one's.
        with contextlib.suppress(InputError):
            _publish(Report.of_refusal(copy(explained(error)), paths[0]), junit)
        raise
    say(f"{report}: {report.index or options['out']}")
    _publish(report, junit)
    raise SystemExit(report.exit_code)


def _publish(report: Report, junit: Path | None) -> None:
    on_github = os.environ.get("GITHUB_ACTIONS") == "true"
    if junit or on_github:
        from derive.course import ci

        if on_github:
            for line in ci.annotations(report):
                say(line)
            ci.add_summary(report)
        if junit:
            ci.write_junit(report, junit, warn)
