"""A build as it goes: a bar on a terminal, and a line for each handout in a log."""

from derive.commands.output import Bar, say
from derive.course.results import Built, Progress


class Terminal(Progress):
    def __init__(self, chatty: bool = False) -> None:
        """`chatty` gives even a lone handout its line."""
        self.chatty = chatty
        self.bar = Bar("", 0)
        self.done = self.count = 0
        self.has_waited = False

    def waiting(self) -> None:
        if not self.has_waited:
            say("waiting for another build of the same folder", err=True)
        self.has_waited = True

    def planned(self, count: int) -> None:
        self.done, self.count, self.bar = 0, count, Bar("Building", count)

    def warned(self, warning: str) -> None:
        self.bar.say_above(f"warning: {warning}")

    def finished(self, built: Built) -> None:
        for warning in built.warnings:
            self.warned(f"{built.source}: {warning}")
        for fault in built.faults:
            self.bar.say_above(f"error: {fault}")
        if self.done < self.count:
            self.done += 1
            self.bar(1)
            if not self.bar.is_shown and (self.count > 1 or self.chatty):
                say(f"[{self.done}/{self.count}] {built.name}")

    def ended(self) -> None:
        self.bar.close()
        self.done = self.count = 0
