"""Derivatives: the rules, the lines that show them, and the chain rule through named parts."""
