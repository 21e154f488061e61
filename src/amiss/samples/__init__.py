"""Generated data for `amiss demo`, the examples and the tests."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from amiss.errors import AmissError
from amiss.storage.atomic import replacing

# Each product's price, weight in kg and share of the orders.
_PRODUCTS = {
    "lamp": (35, 1.2, 0.3),
    "chair": (80, 6.5, 0.3),
    "shelf": (120, 14, 0.25),
    "desk": (240, 28, 0.15),
}

ORDER_FAULTS = {211: "amount", 640: "weight_kg", 1033: "region", 1500: "delivery_days", 1876: "amount"}


def normal_orders(rows: int = 2000, seed: int = 1) -> pl.DataFrame:
    """So many `rows` of a shop's orders, drawn from `seed`, with nothing wrong in them."""
    rng = np.random.default_rng(seed)
    price, weight, share = np.array(list(_PRODUCTS.values())).T
    product = rng.choice(len(share), rows, p=share)
    quantity = rng.choice([1, 2, 3, 4], rows, p=[0.4, 0.3, 0.2, 0.1])
    express = rng.random(rows) < 0.3
    return pl.DataFrame(
        {
            "order_id": [f"A{10_000 * seed + number}" for number in range(rows)],
            "product": np.array(list(_PRODUCTS))[product],
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "express": np.where(express, "yes", "no"),
            "quantity": quantity,
            "amount": (price[product] * quantity * rng.uniform(0.9, 1.05, rows)).round(2),
            "weight_kg": (weight[product] * quantity * rng.normal(1, 0.03, rows)).round(1),
            "delivery_days": np.where(express, 1, 3) + rng.binomial(4, 0.3, rows),
        }
    )


def faulty_orders() -> pl.DataFrame:
    """Orders like `normal_orders`. The rows of `ORDER_FAULTS` have a fault in the column named there."""
    orders = normal_orders(seed=2)
    orders[211, "amount"] = orders[211, "amount"] * 100
    orders[640, "weight_kg"] = None
    orders[1033, "region"] = "nroth"
    orders[1500, "delivery_days"] = 41
    # Each value is ordinary alone, but nobody pays so much for one lamp.
    for column, value in {"product": "lamp", "quantity": 1, "weight_kg": 1.2, "amount": 690.0}.items():
        orders[1876, column] = value
    return orders


def correlation_break(
    series: int = 50, steps: int = 4000, broken: int = 17, rows: slice = slice(2600, 3000), seed: int = 0
) -> pl.DataFrame:
    """Correlated Gaussian `series`, each of so many `steps`, drawn from `seed`.

    Over `rows`, the one numbered `broken` is noise with the same mean and spread.

    >>> from amiss.samples import correlation_break
    >>> correlation_break(series=2, broken=1).columns
    ['time', 'sensor_0', 'sensor_1']
    """
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(steps, series)) @ rng.integers(-2, 10, (series, series)).T
    values[rows, broken] = rng.normal(0, values[:, broken].std(), len(values[rows]))
    start = datetime(2026, 3, 2)
    time = pl.datetime_range(start, start + timedelta(minutes=steps - 1), "1m", eager=True)
    return pl.DataFrame({"time": time} | {f"sensor_{j}": (500 + v).round(2) for j, v in enumerate(values.T)})


def write_samples(folder: Path) -> dict[str, Path]:
    tables = {
        "orders.csv": faulty_orders(),
        "normal-orders.csv": normal_orders(),
        "labelled-orders.csv": faulty_orders().with_columns(is_fault=pl.int_range(pl.len()).is_in(list(ORDER_FAULTS))),
        "sensors.csv": correlation_break(),
        "normal-sensors.csv": correlation_break()[:2000],
    }
    files = {folder / name: table.write_csv(datetime_format="%F %T").encode() for name, table in tables.items()}
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise AmissError(f"{str(path)!r} exists and is not the sample. Give the demo another folder.")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AmissError(f"Cannot use {str(folder)!r}: {error.strerror}. Give the demo another folder.") from error
    for path, content in files.items():
        with replacing(path) as file:
            file.write(content)
    return {path.name: path for path in files}
