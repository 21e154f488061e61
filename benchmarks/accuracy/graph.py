"""The correlation graph on the correlation break: python -m benchmarks.accuracy.graph"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

import amiss
from amiss.samples import correlation_break
from benchmarks.size import some

STEPS, BROKEN_STEPS, BROKEN = 4000, 400, 5


class Outcome(NamedTuple):
    named_first: bool
    flagged_inside: float
    flagged_elsewhere: float


def three_groups(steps: int, broken: int, rows: slice, seed: int) -> pl.DataFrame:
    """50 series in three groups that have nothing to do with each other."""
    table = correlation_break(17, steps, broken, rows, seed)
    for group, series in ((1, 17), (2, 16)):
        other = correlation_break(series, steps, 0, slice(0), seed + 100 * group).drop("time")
        table = table.hstack(other.select(pl.all().name.prefix(f"group{group}_")))
    return table


def outcome(make: Callable[..., pl.DataFrame], seed: int, start: int, reference: bool) -> Outcome:
    before = STEPS * reference
    rows = slice(before + start, before + start + BROKEN_STEPS)
    table = make(steps=before + STEPS, broken=BROKEN, rows=rows, seed=seed)
    found = amiss.scan(table[before:], reference=table[:before] if reference else None, method="graph", time="time")
    inside = np.isin(np.arange(STEPS), range(start, start + BROKEN_STEPS))
    flags = found.rows["is_anomaly"].to_numpy()
    there = found.events.filter(pl.col("end_row") >= start, pl.col("start_row") < start + BROKEN_STEPS)
    firsts = there.sort("peak_score")["columns"].list.first().to_list()
    return Outcome(firsts[-1:] == [f"sensor_{BROKEN}"], flags[inside].mean(), flags[~inside].mean())


if __name__ == "__main__":
    starts = some(np.linspace(100, STEPS - BROKEN_STEPS, 20).astype(int))
    for make in (correlation_break, three_groups):
        for reference in (True, False):
            named, inside, elsewhere = np.array([outcome(make, *trial, reference) for trial in enumerate(starts)]).T
            print(
                f"{make.__name__}, reference {reference}: named first in {named.sum():.0f} of {len(starts)}; "
                f"break flagged {inside.mean():.0%} (least {inside.min():.0%}); "
                f"elsewhere {elsewhere.mean():.1%} (most {elsewhere.max():.1%})"
            )
