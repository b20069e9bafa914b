"""Objectives in several variables, with one proof technique to a file."""
