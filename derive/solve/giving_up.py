"""How a technique says that it proves nothing."""

from derive.notation.evaluate import Undefined
from derive.notation.polynomial import TooManyTerms
from derive.steps.verifier import Unchecked


class GaveUp(Exception):
    """A technique found no proof, for the reason given: `GaveUp("the degree is too high to factor")`."""


GIVE_UP_ERRORS = (GaveUp, Undefined, Unchecked, TooManyTerms, RecursionError)
"""The same from the layers below: a value that a proof needs does not exist, or a formula is too large."""
