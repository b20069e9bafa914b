"""A step of working, and the check that it is true."""
