"""The stationary points of an objective in several variables."""
