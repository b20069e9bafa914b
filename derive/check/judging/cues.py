"""What the words round a statement say of it. All words are in lower case."""

import re

_NOT_LATER = "".join(f"(?<!{end} )" for end in "second 2nd rd th next new ed better final".split())  # noqa: SIM905
START = re.compile(rf"\b(?:start|initial|begin|{_NOT_LATER}guess|at first|init\b)")
OPTIMUM = re.compile(r"\b(?:minim|maxim|optim|min\b|max\b|argm|lowest)")
SOLVED = re.compile(
    r"\b(?:converg|exact|solution|solv|answer|limit|approach|stationary|critical|root"
    r"|closed|analytic|saddle|towards?|true|tend|is zero|vanish)"
)
SUPPOSES = re.compile(r"\b(?:if|suppose|would|were|had|try|tried|instead|unless|until|whether|e\.g)\b")
OTHER_CASE = re.compile(
    r"\b(?:if|suppos\w+|imagin\w+|would|could|might|were|had|instead|unless|whether|without|recall|along"
    r"|e\.g|for example|instance|in general|in terms of|contrast|compar\w+|alternativ\w+|whereas|versus|vs"
    r"|holding|fixing|keeping|otherwise|different"
    r"|(?:an)?other (?:learning|rate|start\w*|side|method|way|case|choice|function|point|value)s?)\b"
)
OTHER_CASE_AFTER = re.compile(r"\b(?:if|would|instead|without|otherwise|rather)\b")
DISOWNS = re.compile(
    r"\b(?:wrong\w*|incorrect\w*|mistak\w+|false|typo|oops|whoops|ignore|disregard|scratch|scrap|wait"
    r"|cross(?:ed)? out|redo|tempting|(?:not|n't|never) (?:write|say|use|accept|get|right|correct))\b"
)
"""The writer says that a line is not right."""
ONE_ROW = re.compile(r"\b(?:point|sample|example|row|observation|each|per)\b")
NEW_DATA = re.compile(r"\b(?:predict|forecast|extrapolat|unseen|new\b|test\b)")

# The words of a plain account of one's own working. Any other may change what a statement is about.
_PLAIN = frozenset(
    """
    a about after again all also am an and another answer answers apply applying approx approximately are
    around arrive as at back be because become becomes before begin bias by calculate calculated
    calculating calculation can check come comes compute computed computing conclusion correct cost
    current d decimal decimals derivative derivatives descent differentiate differentiating do done dp end
    ends epoch epochs equal equals equation error errors estimate evaluate evaluated evaluating exactly
    expand expanding final finally find finish first follows for formula found from function get gets
    getting give given gives giving go goes got gradient gradients guess has have hence here i in initial
    initialise initialize into is it it's iterate iterates iteration iterations its just know land last
    learning let let's loss make max maximum me means min minimiser minimizer minimum moment momentum more
    move moved moves my new next now objective obtain obtained of ok old on once one optimum or our out
    output p parameter parameters partial partials places plug plugging point position prediction
    predictions previous put putting rate reach reached reaches repeat respect respectively result results
    roughly round rounded rounding rule s same second see set setting sf similarly simplifies simplify
    simplifying since slope so solution solve solving start starting step steps sub substitute
    substituting take takes taking that the then there therefore these third this three thus to too two
    until up update updated updates updating us use using value values variable velocity was we we'll
    weight weights where which will with work working write yields you zero
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")


def are_plain(words: str) -> bool:
    return _PLAIN.issuperset(_WORD.findall(words.replace("’", "'")))


def qualifies(before: str) -> bool:
    """Whether the word just before a subject may make it something else, as in "half the gradient"."""
    found = re.search(r"([^\W\d_]+)(?: +(?:of|the))* *$", before)
    return found is not None and not are_plain(found[0])
