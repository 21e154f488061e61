"""Scores to p-values to flags.

`held_out`, `twin` and `forward` each fit a method and find what its scores on normal rows look like:
for a table with a reference, for a table without one, and for a series.
"""
