"""One module for each format: its markup, and the files that it writes."""
