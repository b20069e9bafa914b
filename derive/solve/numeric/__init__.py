"""Floats to search with, and intervals to prove with. Nothing here needs SymPy."""
