"""Report: the result objects and their tables."""
