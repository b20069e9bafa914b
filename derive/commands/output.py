"""What the commands print: lines of text, and a bar while they work."""

import errno
import sys
from typing import TYPE_CHECKING, Self

import click

from derive.errors import InputError
from derive.processes import silence

if TYPE_CHECKING:
    from rich.progress import Progress

# Windows reports a closed pipe as an invalid argument.
_READER_HAS_GONE = (errno.EPIPE, errno.EINVAL)


def say(text: str, err: bool = False) -> None:
    """A reader that leaves early, as `head` does, changes neither the work done nor the exit code."""
    try:
        click.echo(text, err=err)
    except OSError as error:
        silence((sys.stderr if err else sys.stdout).fileno())
        if not err and error.errno not in _READER_HAS_GONE:
            raise InputError(f"cannot write to standard output: {error.strerror}") from None


def warn(warning: str) -> None:
    say(f"warning: {warning}", err=True)


class Bar:
    """Shown only on a terminal, and only for more than `fewest` things."""

    def __init__(self, label: str, total: int, fewest: int = 1) -> None:
        self._live: Progress | None = None
        if total > fewest and sys.stderr and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
            self._live = progress.Progress(label, *columns, console=Console(stderr=True), transient=True)
            self._live.add_task("", total=total)
            self._live.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __call__(self, count: int) -> None:
        """So many more are done."""
        if self._live:
            self._live.advance(self._live.task_ids[0], count)

    @property
    def is_shown(self) -> bool:
        return self._live is not None

    def say_above(self, text: str) -> None:
        if self._live:
            self._live.console.out(text, highlight=False)
        else:
            say(text, err=True)

    def close(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None
