"""The default for tables, through the whole public path, beside PyOD's isolation forest."""

from functools import cache

import numpy as np

import amiss
from benchmarks.clean_tables import clean_table
from benchmarks.counterparts import forest
from benchmarks.race import Race
from benchmarks.size import scaled_rows


def races():
    count, known = scaled_rows(1e6), scaled_rows(10_000)
    table = clean_table("three clusters", known + count, 20)
    normal, rows = np.split(table, [known])
    model, fitted = amiss.fit(normal), cache(lambda: forest(normal))

    def against_forest(name, ours, theirs, target=None):
        return Race(name, ours, {"PyOD IForest": theirs}, target, warm_peers=True)

    yield against_forest(
        f"auto, scoring {count:,} × 20", lambda: model.scan(rows).rows, lambda: fitted().decision_function(rows), 8
    )
    yield against_forest(
        f"auto, scanning {count:,} × 20 without a reference",
        lambda: amiss.scan(rows).rows,
        lambda: forest(rows),
        4,
    )
    yield against_forest(
        "auto, fitting and calibrating 1,000 × 20",
        lambda: amiss.fit(normal[:1000]),
        lambda: forest(normal[:1000]),
        2,
    )
