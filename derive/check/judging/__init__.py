"""Deciding what each statement is about, and whether it holds."""
