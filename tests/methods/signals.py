"""Generated series for the tests of series methods."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

import amiss

MONDAY = datetime(2026, 1, 5)


def noise(rows, columns, persistence=0.0, seed=0):
    """AR(1) columns of unit spread."""
    steps = np.random.default_rng(seed).normal(size=(rows + 300, columns))
    return lfilter([1], [1, -persistence], steps, axis=0)[300:] * np.sqrt(1 - persistence**2)


def hourly(values):
    times = pl.datetime_range(MONDAY, MONDAY + timedelta(hours=len(values) - 1), "1h", eager=True)
    return pl.DataFrame(values, orient="row").with_columns(time=times)


def shop(hours, seed=0):
    """Busy by day, and much less so at the weekend."""
    hour = np.arange(hours)[:, None]
    by_day = 100 * np.maximum(np.sin((hour % 24 - 6) / 12 * np.pi), 0)
    return 20 + by_day * np.where(hour // 24 % 7 > 4, 0.3, 1) + 3 * noise(hours, 1, seed=seed)


def scan_after(values, reference_rows, **options):
    """Fit on the first rows and scan the rest, or with None scan them all without a reference."""
    time = "time" if isinstance(values, pl.DataFrame) else True
    if reference_rows is None:
        return amiss.scan(values, time=time, **options)
    return amiss.scan(values[reference_rows:], reference=values[:reference_rows], time=time, **options)


def flags(found):
    return found.rows["is_anomaly"].to_numpy()
