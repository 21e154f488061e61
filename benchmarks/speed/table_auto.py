"""The default for tables, through the whole public path, beside PyOD's isolation forest."""

import numpy as np
from pyod.models.iforest import IForest

import amiss
from benchmarks.clean_tables import clean_table
from benchmarks.race import Race


def races(size):
    count = max(1000, int(1_000_000 * size))
    table = clean_table("three clusters", 10_000 + count, 20)
    normal, rows = np.split(table, [10_000])
    model, forest = amiss.fit(normal), IForest(n_jobs=-1, random_state=0).fit(normal)

    def against_forest(name, ours, theirs, target=None):
        return Race(name, ours, {"PyOD IForest": theirs}, target)

    yield against_forest(
        f"auto, scoring {count:,} × 20", lambda: model.scan(rows).rows, lambda: forest.decision_function(rows), 8
    )
    yield against_forest(
        f"auto, scanning {count:,} × 20 without a reference",
        lambda: amiss.scan(rows).rows,
        lambda: IForest(n_jobs=-1, random_state=0).fit(rows),
        4,
    )
    yield against_forest(
        "auto, fitting and calibrating 1,000 × 20",
        lambda: amiss.fit(normal[:1000]),
        lambda: IForest(n_jobs=-1, random_state=0).fit(normal[:1000]),
        2,
    )
