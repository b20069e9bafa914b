"""A problem file, read and checked."""
