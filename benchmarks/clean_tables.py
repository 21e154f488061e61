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
RULES = ("sum", "product", "step", "tiers", "threshold", "tax", "square", "inverse", "proportion")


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


def ruled_table(rule: str, rows: int, seed: int = 0) -> pl.DataFrame:
    """A table whose last column is worked out from the others, by one of `RULES`."""
    rng = np.random.default_rng(seed)
    even, skewed = rng.uniform(1, 100, rows).round(2), rng.lognormal(1, 0.8, rows).round(2)
    count, income, noise = rng.integers(1, 30, rows), rng.lognormal(10.5, 0.6, rows).round(), rng.normal(size=rows)
    tax = 0.2 * (np.maximum(income - 12_000, 0) + np.maximum(income - 50_000, 0))
    columns = {
        "sum": (skewed, even, skewed + even),
        "product": (count, skewed, (count * skewed).round(2)),
        "step": (even, np.where(even > 61.3, 50, 20) + noise),
        "tiers": (skewed, np.select([skewed < 2, skewed < 5, skewed < 10], [4.5, 7, 12], 20)),
        "threshold": (even, np.where(even > 50, 0, 4.99)),
        "tax": (income, tax.round()),
        "square": (even, even**2 + 5 * noise),
        "inverse": (even, 100 / even * (1 + noise / 100)),
        "proportion": (skewed, 3 * skewed + 0.3 * noise),
    }[rule]
    return pl.DataFrame(dict(zip("abc", columns, strict=False)))
