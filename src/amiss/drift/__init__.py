"""Whether a model still suits new data."""
