"""Makes one score of the checks of a series."""
