"""Exact algebra through SymPy: factors, roots, limits and polynomial systems."""
