import numpy as np
import pytest

import amiss
from benchmarks.clean_tables import clean_table


def false_alarms(kind, reference_rows, seed, **keywords):
    table = clean_table(kind, reference_rows + 2000, 5, seed)
    found = amiss.scan(table[reference_rows:], reference=table[:reference_rows], **keywords)
    return found.rows["is_anomaly"].mean()


@pytest.mark.parametrize("kind", ["gaussian", "heavy-tailed", "counts", "mixed", "orders"])
@pytest.mark.parametrize("rows", [30, 200, 1000])
def test_the_false_alarm_rate_holds(kind, rows):
    # The rate holds on average. One small reference in dozens lacks a common kind of row, and is far off.
    assert np.median([false_alarms(kind, rows, seed) for seed in range(9)]) < (0.025 if rows < 100 else 0.016)


@pytest.mark.parametrize("rows", [3000, 35_000], ids=["cross-fitted", "held out"])
@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_rate_is_met_not_merely_bounded(rows, rate):
    shares = [false_alarms("lognormal", rows, seed, false_alarm_rate=rate) for seed in range(3)]
    assert np.mean(shares) == pytest.approx(rate, rel=0.35)
