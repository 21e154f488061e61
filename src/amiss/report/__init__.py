"""Renderers of the plain-data summaries."""
