"""The series default without a reference: python -m benchmarks.accuracy.series_alone [SET ... | clean]"""

import sys
from itertools import product

import numpy as np
import polars as pl
from scipy.signal import lfilter
from sklearn.metrics import average_precision_score

import amiss
from amiss.numerics.rolling import runs_of
from benchmarks import data
from benchmarks.accuracy.series import columns_of
from benchmarks.size import some

SETS = ("ucr", "wsd", "mscloud", "nab_more", "tods", "asd", "smd")


def event_f1(labels: np.ndarray, flags: np.ndarray) -> float:
    """Flags at most 10 rows apart are one event, which may be two rows early or late."""
    recall = np.mean([flags[first : last + 2].any() for first, last in zip(*runs_of(labels), strict=True)])
    rows = np.flatnonzero(flags)
    events = np.split(rows, np.flatnonzero(np.diff(rows) > 11) + 1) if len(rows) else []
    precision = np.mean([labels[max(own[0] - 2, 0) : own[-1] + 3].any() for own in events] or [0])
    return 2 * recall * precision / (recall + precision or 1)


def figures(name: str) -> dict[str, float]:
    """Means over the recordings, each of which has a labelled incident."""
    measured = []
    for path in some(sorted((data.DATA / "series" / name).glob("*.parquet"))):
        table = pl.read_parquet(path)
        labels, table = table["label"].to_numpy() > 0, table.drop("is_train", "label")
        found = amiss.scan(table, **columns_of(table))
        flags, precision = found.rows["is_anomaly"].to_numpy(), average_precision_score(labels, found.rows["score"])
        measured.append([precision, event_f1(labels, flags), flags[~labels].mean(), found.verdict == "unusual"])
    return dict(
        zip(("average precision", "event F1", "false alarms", "unusual"), np.mean(measured, axis=0), strict=True)
    )


def ordinary(rng: np.random.Generator, hours: np.ndarray) -> dict[str, np.ndarray]:
    rows = len(hours)

    def slow(persistence: float, columns: int = 1) -> np.ndarray:
        steps = rng.normal(0, np.sqrt(1 - persistence**2), (rows + 500, columns))
        return lfilter([1], [1, -persistence], steps, axis=0)[500:]

    white, at = slow(0), np.arange(rows)[:, None]
    is_on = np.repeat(at % 2, rng.integers(rows // 40, rows // 10, rows), axis=0)[:rows]
    busy = np.maximum(np.sin((hours % 24 - 6) * np.pi / 12), 0) * np.where(hours // 24 % 7 < 5, 1, 0.4)
    return {
        "white": 50 + white,
        "heavy tails": rng.standard_t(4, (rows, 1)),
        "skewed": np.exp(3 + 0.7 * white),
        "slow": slow(0.9),
        "very slow": 20 + slow(0.99) + white / 10,
        "a random walk": white.cumsum(axis=0),
        "a trend": 20 * at / rows + white,
        "working days": rng.poisson(20 + 180 * busy)[:, None],
        "a period": np.sin(at / 7.3) + white / 10,
        "on and off": is_on * [40, 15] + slow(0, 2),
        "counts": rng.poisson([0.3, 4], (rows, 2)),
        "rounded": (20 + slow(0.98, 2) * [10, 3]).round(),
        "related": slow(0.9, 3) @ rng.normal(size=(3, 10)) + slow(0, 10) / 5,
    }


def clean() -> dict[str, float]:
    """The share of generated ordinary series that are called unusual. With a reference, it is the first half."""
    alone, against = [], []
    for seed, rows, minutes in some(product(range(3), (150, 600, 2000, 6000), (60, 15))):
        steps = np.arange(2 * rows) * minutes
        times = np.datetime64("2024-01-01", "us") + steps * np.timedelta64(1, "m")
        for values in ordinary(np.random.default_rng([seed, rows, minutes]), steps / 60).values():
            table = pl.DataFrame(values.astype(float), orient="row").with_columns(time=times)
            alone.append(amiss.scan(table[rows:]).verdict == "unusual")
            against.append(amiss.scan(table[rows:], reference=table[:rows]).verdict == "unusual")
    return {"series": len(alone), "unusual alone": np.mean(alone), "with a reference": np.mean(against)}


if __name__ == "__main__":
    for name in sys.argv[1:] or (*SETS, "clean"):
        measured = clean() if name == "clean" else figures(name)
        print(f"{name:9}", ", ".join(f"{figure} {value:.3f}" for figure, value in measured.items()), flush=True)
