"""Judging the items of a working in order, until the time runs out."""

from collections.abc import Callable

from derive import limits
from derive.check.errors import OutOfTime, keep_to
from derive.check.judging.judge import Judge
from derive.check.judging.tables import Tables
from derive.check.reading.items import Heading, Item, Statement, Table, Words, line_of
from derive.check.reading.reader import Reader
from derive.check.result import Claim
from derive.check.values.stationary import StationaryPoints
from derive.steps.working import say


def judged(
    reader: Reader, items: list[Item], landscape: Callable[[], StationaryPoints], deadline: float
) -> list[Claim]:
    judge = Judge(reader.glossary, landscape, deadline)
    units = {item.mention.unit for item in items if isinstance(item, Heading)} - {"step", "update"}
    # Beside numbered iterations, numbered steps are the parts of a method.
    steps_are_parts = bool(units - {"epoch"} if judge.cursor.per_epoch > 1 else units)
    judge.ahead.extend(reversed(items))
    while judge.ahead:
        item = judge.ahead.pop()
        try:
            keep_to(deadline)
            match item:
                case Statement(when=when):
                    if steps_are_parts and when and when.unit == "step" and not when.after:
                        item.when = None
                    judge.statement(item)
                case Table():
                    judge.ahead.extend(reversed(Tables(judge, reader).judge_table(item)))
                case Heading(_, mention) if not (steps_are_parts and mention.unit == "step"):
                    judge.heading(mention)
                case Words(_, text):
                    judge.context.hear(text)
        except OutOfTime:
            return [*judge.findings.claims, stopped(line_of(item))]
    return judge.findings.claims


def stopped(line: int) -> Claim:
    return Claim(line, "unread", "", (say("check.unread.time", seconds=limits.WORK_SECONDS),))
