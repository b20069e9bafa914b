"""A file as headings, statements and tables, with each side of a statement parsed."""
