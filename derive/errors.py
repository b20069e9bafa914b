"""The one error that unusable input raises."""

from collections.abc import Iterable
from dataclasses import dataclass

EXCERPT_WIDTH = 100


@dataclass(eq=False)
class InputError(Exception):
    """Input that cannot be used: the cause, where it is, and the fix."""

    message: str
    hint: str = ""
    file: str = ""
    line: int | None = None
    text: str = ""
    span: tuple[int, int] | None = None

    def __reduce__(self) -> tuple[type["InputError"], tuple[object, ...]]:
        return type(self), (self.message, self.hint, self.file, self.line, self.text, self.span)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        lines = [f"{place}: {self.message}" if place else self.message, *self._excerpt()]
        return "\n".join([*lines, f"  hint: {self.hint}"] if self.hint else lines)

    def _excerpt(self) -> list[str]:
        if not self.text:
            return []
        start, end = self.span or (0, 0)
        left = max(0, min(start - EXCERPT_WIDTH // 2, len(self.text) - EXCERPT_WIDTH))
        shown = "".join(c if c.isprintable() else " " for c in self.text[left : left + EXCERPT_WIDTH])
        carets = "^" * max(1, min(end, left + EXCERPT_WIDTH) - start)
        return [f"    {shown}", *([f"    {' ' * (start - left)}{carets}"] if self.span else [])]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A hint that names the closest choice, or nothing if none is close."""
    from difflib import get_close_matches

    closest = get_close_matches(word, list(choices), n=1)
    return f"Did you mean {closest[0]}?" if closest else ""
