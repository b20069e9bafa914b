"""Gradient-descent handouts with checked steps, and a checker for hand calculations."""
