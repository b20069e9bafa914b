"""A build as it goes: a bar on a terminal, and a line for each handout in a log."""

import sys
from typing import TYPE_CHECKING, Self

import click

from derive.course.build import Progress
from derive.course.results import Built

if TYPE_CHECKING:
    import rich.progress


class Terminal(Progress):
    def __init__(self, chatty: bool = False) -> None:
        """`chatty` gives even a lone handout its line."""
        self.chatty = chatty
        self.bar: rich.progress.Progress | None = None
        self.done = self.count = 0
        self.has_waited = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar:
            self.bar.stop()
        self.bar = None

    def waiting(self) -> None:
        if not self.has_waited:
            click.echo("waiting for another build of the same folder", err=True)
        self.has_waited = True

    def planned(self, count: int) -> None:
        self.done, self.count = 0, count
        if count > 1 and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

            columns = ("building", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
            self.bar = Progress(*columns, console=Console(stderr=True), transient=True)
            self.bar.add_task("", total=count)
            self.bar.start()

    def finished(self, built: Built) -> None:
        lines = [f"warning: {built.source}: {warning}" for warning in built.warnings]
        for line in [*lines, *(f"error: {fault}" for fault in built.faults)]:
            if self.bar:
                self.bar.console.out(line, highlight=False)
            else:
                click.echo(line, err=True)
        if built.unchanged or self.done == self.count:
            return
        self.done += 1
        if self.bar:
            self.bar.advance(self.bar.task_ids[0])
            if self.done == self.count:
                self.__exit__()
        elif self.count > 1 or self.chatty:
            click.echo(f"[{self.done}/{self.count}] {built.name}")
