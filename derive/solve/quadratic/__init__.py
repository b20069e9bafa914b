"""A quadratic objective: its linear system, and the working that a person would show."""
