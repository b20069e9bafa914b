"""What a writer's names and formulas stand for in the problem."""
