"""The `derive` command: which subcommands there are, and how errors become exit codes."""

import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from derive.commands.output import say
from derive.errors import InputError
from derive.processes import collect_less_often, silence
from derive.version import __version__

COMMANDS = {
    "build": "Build problem files, or folders of them, into handouts.",
    "solve": "Print the worked answer to a formula or a problem file.",
    "check": "Check hand calculations against a problem.",
    "new": "Write a commented problem file to start from.",
    "watch": "Show handouts in a browser, and build them again at each save.",
    "schema": "Print the JSON Schema of a problem file.",
}
UNUSABLE_INPUT, INTERRUPTED = 2, 130


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"derive.commands.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            say(f"error: {error}", err=True)
            ctx.exit(UNUSABLE_INPUT)
        except KeyboardInterrupt:
            say("interrupted", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="derive")
def cli() -> None:
    """Make gradient-descent handouts, and check hand calculations."""


def main() -> None:
    # Our matrices are tiny, and starting a pool of threads for them costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # No backend is used, and matplotlib refuses to load if a notebook has named one that is not installed.
    os.environ.pop("MPLBACKEND", None)
    collect_less_often()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # On Windows click expands wildcards, and would take the formula x*x for the file x.xlsx.
        cli(prog_name="derive", windows_expand_args=sys.argv[1:2] != ["solve"])
    except OSError as error:
        # Exit code 1, which a traceback gives, would say that somebody's work is wrong.
        silence(1)
        say(f"error: {InputError(error.strerror or str(error), file=str(error.filename or ''))}", err=True)
        sys.exit(UNUSABLE_INPUT)
