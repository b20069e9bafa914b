"""The `derive` command: which subcommands there are, and how errors become exit codes."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import click

from derive.commands.output import say
from derive.errors import explained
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
INTERRUPTED = 130


@contextlib.contextmanager
def _errors_as_exit_codes() -> Iterator[None]:
    """Left to Python or click, any of these would exit 1, which says that somebody's work is wrong."""
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, SystemExit):
        raise
    except KeyboardInterrupt:
        say("interrupted", err=True)
        sys.exit(INTERRUPTED)
    except BaseException as error:  # A panic in a Rust library is no Exception.
        shown = explained(error)
        say(f"error: {shown}", err=True)
        sys.exit(shown.exit_code)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"derive.commands.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _errors_as_exit_codes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_as_exit_codes():
            return super().invoke(ctx)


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
    finally:
        # Collecting garbage at exit would take a tenth of a second, for nothing.
        gc.freeze()
        # Python would try again at exit to write what a full disk refused, and print that error too.
        try:
            print(end="", flush=True)
        except OSError:
            silence(1)
