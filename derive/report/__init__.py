"""A handout as blocks of text and maths, and its formats."""
