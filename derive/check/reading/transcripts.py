"""What Python, MATLAB, R and calculators print, as a person would have written it.

Every line keeps its number.
"""

import re

NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d+)?"
_ROW = rf"[ \t]*{NUMBER}(?:[ \t]+{NUMBER}){{0,30}}[ \t]*"
_DISPLAYED = re.compile(rf"(?m)^[ \t]*(\w{{1,30}}) ?=[ \t]*(\n\n?)((?:{_ROW}(?:\n|\Z)){{1,30}})")
_ASKED = re.compile(
    r"(?m)^(?:>>>|>|In \[\d+\]:) *(?:print\()?(\w{1,30})\)? *\n(?:Out\[\d+\]: *|\[1\] *)?"
    r"(?=[-(\[]*\.?\d[^=\n]*$|(?:np\.)?(?:array|tensor|float64)\()"
)
_WRAPPED = re.compile(
    r"\b(?:np\.|torch\.)?(?:array|tensor|float(?:32|64)?)"
    r"\((\[[^()\n]{1,200}?\]|[-\d.e]+)(?:, *\w+=[^()\n]*)?\)"
)
_LAMBDA = re.compile(r"\b(\w{1,30}) = (?:lambda ([\w, ]{1,40}):|@\(([\w, ]{1,40})\))")
_PRINTS = re.compile(r"(?m)^[ \t>.]*(?:print|fprintf|disp)\(f?[\"'].*$")
_RECORD = re.compile(r"\{([\"']\w+[\"']:[^{}\n]{1,500})\}")
_RESULT = re.compile(rf"= *({NUMBER}) *$")
_ANS = re.compile(r"\b(?:Ans|ANS)\b")


def _displayed(found: re.Match[str]) -> str:
    """MATLAB puts a value under its name."""
    rows = [" ".join(row.split()) for row in found[3].splitlines()]
    value = rows[0] if len(found[3].split()) == 1 else f"[{'; '.join(rows)}]"
    return f"{found[2]}{found[1]} = {value}" + "\n" * found[3].count("\n")


def _with_answers(text: str) -> str:
    """A calculator's `Ans` is its last result."""
    lines, answer = [], ""
    for line in text.split("\n"):
        lines.append(_ANS.sub(f"({answer})", line) if answer else line)
        answer = found[1] if (found := _RESULT.search(line)) else answer
    return "\n".join(lines)


def as_written(text: str) -> str:
    if re.search(r"= *\n", text):
        text = _DISPLAYED.sub(_displayed, text)
    if "{'" in text or '{"' in text:
        text = _RECORD.sub(lambda found: re.sub(r"[\"'](\w+)[\"']: *", r"\1 = ", found[1]), text)
    if ">" in text or "In [" in text:
        text = _ASKED.sub(r"\n\1 = ", text)
    if re.search(r"array|tensor|float|lambda |@|print|disp", text):
        text = _PRINTS.sub("", _WRAPPED.sub(r"\1", text))
        text = _LAMBDA.sub(lambda found: f"{found[1]}({found[2] or found[3]}) =", text)
    return _with_answers(text) if _ANS.search(text) else text
