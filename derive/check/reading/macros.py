"""A LaTeX working's own commands, and those of the usual packages, written out."""

import re

MOST_EXPANSIONS, LONGEST_LINE = 50, 6000
_DEFINES = re.compile(
    r"\\(?:(?:re)?newcommand\*?|providecommand|def|DeclareMathOperator\*?)\s*\{?\\([A-Za-z]+)\}?"
    r"\s*(?:\[(\d)\]|((?:#\d)*))\s*(?=\{)"
)
_USUAL = {
    "dv": (2, r"\frac{d#1}{d#2}"),
    "pdv": (2, r"\frac{\partial #1}{\partial #2}"),
    "binom": (2, "(#1, #2)"),
    "abs": (1, "|#1|"),
    "norm": (1, r"\|#1\|"),
    "grad": (0, r"\nabla "),
    "overset": (2, "#2 "),
    "stackrel": (2, "#2 "),
    "det": (0, " det "),
}


def braced(text: str, start: int) -> tuple[str, int]:
    """What the brace at `start` holds, and where it ends."""
    depth, end = 1, start + 1
    while end < len(text) and depth:
        depth, end = depth + (text[end] == "{") - (text[end] == "}"), end + 1
    return text[start + 1 : end - (not depth)], end


def expanded(lines: list[str]) -> list[str]:
    """The lines with each definition taken out, and each use of one replaced."""
    macros, result = dict(_USUAL), []
    for line in lines:
        for _ in range(MOST_EXPANSIONS):
            if not (found := _DEFINES.search(line)):
                break
            body, end = braced(line, found.end())
            macros[found[1]] = (int(found[2]) if found[2] else len(found[3]) // 2, body)
            line = line[: found.start()] + line[end:]
        result.append(_expanded(line, macros) if "\\" in line else line)
    return result


def _expanded(line: str, macros: dict[str, tuple[int, str]]) -> str:
    text = line
    for _ in range(MOST_EXPANSIONS):
        found = next((each for each in re.finditer(r"\\([A-Za-z]+)", text) if each[1] in macros), None)
        if not found:
            return text
        (count, body), end = macros[found[1]], found.end()
        for number in range(1, count + 1):
            end = len(text) - len(text[end:].lstrip())
            argument, end = (
                braced(text, end) if text[end : end + 1] == "{" else (text[end : end + 1], end + 1)
            )
            body = body.replace(f"#{number}", argument)[:LONGEST_LINE]
        text = f"{text[: found.start()]} {body}{text[end:]}"
        if len(text) > LONGEST_LINE:
            break
    # A command that is defined by itself is left as it is, and so is not read.
    return line
