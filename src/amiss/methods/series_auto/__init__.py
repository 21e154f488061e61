"""The default for a series."""

from amiss.methods.series_auto.method import SeriesAuto

__all__ = ["SeriesAuto"]
