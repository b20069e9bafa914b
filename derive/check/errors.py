"""What stops the checking of one statement, or of a whole working. Neither leaves this package."""

import time

from derive.notation.tree import Node


class Unclear(Exception):
    """The mathematics parses, but what it says about this problem cannot be told.

    `key` names the reason under `check.unread` in the wording.
    """

    def __init__(self, key: str, subject: Node | None = None) -> None:
        self.key, self.subject = key, subject


class OutOfTime(Exception):
    """Checking one working has taken longer than the limit."""


def keep_to(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise OutOfTime
