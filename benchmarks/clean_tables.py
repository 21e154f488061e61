"""Generated tables that hold no anomaly."""

import numpy as np
import polars as pl

from amiss.samples import normal_orders

KINDS = (
    "gaussian",
    "correlated",
    "uniform",
    "lognormal",
    "heavy-tailed",
    "counts",
    "mostly zeros",
    "three clusters",
    "mixed",
    "orders",
)


def clean_table(kind: str, rows: int, columns: int, seed: int = 0) -> np.ndarray | pl.DataFrame:
    """`kind` is one of `KINDS`, or "jointly heavy-tailed", which cannot be told from a table with anomalies."""
    rng, shape = np.random.default_rng(seed), (rows, columns)
    gaussian = rng.normal(size=shape)

    def mixed() -> pl.DataFrame:
        grades = rng.choice(list("abcde"), rows, p=[0.4, 0.25, 0.15, 0.1, 0.1])
        return pl.DataFrame(gaussian, orient="row").with_columns(grade=grades, paid=rng.choice(["yes", "no"], rows))

    return {
        "gaussian": lambda: gaussian,
        "correlated": lambda: gaussian @ rng.normal(size=(columns, columns)),
        "uniform": lambda: rng.random(shape),
        "lognormal": lambda: np.exp(gaussian),
        "heavy-tailed": lambda: rng.standard_t(3, shape),
        "jointly heavy-tailed": lambda: gaussian / np.sqrt(rng.chisquare(4, (rows, 1)) / 4),
        "counts": lambda: rng.poisson(np.geomspace(0.5, 10, columns), shape),
        "mostly zeros": lambda: np.exp(gaussian) * (rng.random(shape) < 0.2),
        "three clusters": lambda: gaussian + rng.normal(0, 5, (3, columns))[rng.integers(3, size=rows)],
        "mixed": mixed,
        "orders": lambda: normal_orders(rows, seed),
    }[kind]()
