"""`derive watch`."""

import contextlib
from pathlib import Path
from typing import Any

import click

from derive.commands.common import build_options
from derive.commands.output import say
from derive.commands.progress import Terminal
from derive.course.build import refuse_missing
from derive.course.plan import BuildOptions


@click.command("watch")
@build_options("html")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8000, or else any free one]"
)
@click.option("--open", "in_browser", is_flag=True, help="Open the page in a browser.")
def command(paths: tuple[Path, ...], port: int | None, in_browser: bool, **options: Any) -> None:
    """Show handouts in a browser, and build them again at each save. Only this machine can connect."""
    from derive.course.watch import Watcher

    def ready(address: str) -> None:
        say(f"serving {address} (Ctrl-C stops it)")
        if in_browser:
            click.launch(address)

    refuse_missing(paths)
    with contextlib.suppress(KeyboardInterrupt):
        Watcher(paths, BuildOptions.of(**options), Terminal(chatty=True)).run(port, ready)
