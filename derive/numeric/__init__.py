"""Numerical tools that the closed form, the runs and the checker share."""
