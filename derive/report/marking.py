"""A checked working as a Python object."""

from dataclasses import dataclass
from typing import Any

import click

from derive.check.result import Claim, Marked, Verdict
from derive.problem.model import Problem
from derive.report import marks


@dataclass(frozen=True, repr=False)
class Marking:
    """What `derive.mark` returns."""

    problem: Problem
    _marked: Marked

    @property
    def verdict(self) -> Verdict:
        return self._marked.verdict

    @property
    def claims(self) -> list[Claim]:
        return sorted(self._marked.claims, key=lambda claim: claim.line)

    @property
    def slips(self) -> list[str]:
        return self._marked.slips

    @property
    def credit(self) -> tuple[int, int]:
        """How many quantities are right, counting those carried from a mistake, and how many were judged."""
        return self._marked.credit

    def as_json(self) -> dict[str, Any]:
        return dict(marks.as_json([self._marked])["files"][0])

    def __repr__(self) -> str:
        return click.unstyle("\n".join(marks.in_full(self._marked)))

    def _repr_markdown_(self) -> str:
        from derive.report.feedback import feedback_document
        from derive.report.formats import markdown

        return markdown.files(feedback_document(self.problem, self._marked), "page", None)["page.md"].decode()
