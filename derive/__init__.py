"""Gradient-descent handouts with checked steps, and a checker for hand calculations."""

from derive.api import build, handout, load, mark, mark_class, new
from derive.errors import InputError
from derive.version import __version__

__all__ = ["InputError", "__version__", "build", "handout", "load", "mark", "mark_class", "new"]
