"""Splitters, and the searches on held-out rows: for a width, for C, and for the automatic models' settings."""
