"""Inputs too large for memory: fitted on a sample, scanned a block at a time."""
