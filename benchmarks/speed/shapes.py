"""The default in Python and as a `Detector`, on tables of several shapes: fit, calibrate and score."""

from functools import partial

import numpy as np
import pandas as pd
from pyod.models.iforest import IForest

import amiss
from amiss.samples import normal_orders
from benchmarks.race import Race


def forest(table):
    rows = pd.get_dummies(table, dtype=float).to_numpy() if isinstance(table, pd.DataFrame) else table
    return IForest(n_jobs=-1, random_state=0).fit(rows).labels_


def races(size):
    rng, medium, large = np.random.default_rng(1), max(1000, int(1e5 * size)), max(1000, int(1e6 * size))
    for count, columns in [
        (1000, 5),
        (1000, 200),
        (1000, None),
        (medium, 5),
        (medium, 200),
        (medium, None),
        (large, 5),
    ]:
        table = rng.gamma(3, size=(count, columns)) if columns else normal_orders(count).drop("order_id").to_pandas()
        shape = f"{count:,} × {columns}" if columns else f"{count:,} mixed rows"
        for name, ours in [("amiss.scan", amiss.scan), ("Detector.fit_predict", amiss.Detector().fit_predict)]:
            yield Race(f"`{name}`, {shape}", partial(ours, table), {"PyOD IForest": partial(forest, table)}, 2)
