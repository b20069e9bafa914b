"""Objectives in one variable, decided by a sign table."""
