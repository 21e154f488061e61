"""Summaries as plain text for a terminal."""
