"""Model files: their typed headers, the registry of their kinds, and the shipped weights."""
