"""The public data sets and their protocols. AMISS_DATA names their folder; docs/benchmarks.md credits them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.size import scaled_rows, some

DATA = Path(os.environ.get("AMISS_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Trial(NamedTuple):
    name: str
    reference: np.ndarray | pl.DataFrame | None
    rows: np.ndarray | pl.DataFrame
    labels: np.ndarray


def adbench(*, reference: bool) -> Iterator[Trial]:
    """At most 10,000 rows a set. The reference is half of the normal rows."""
    for path in some(sorted((DATA / "adbench").glob("*.npz"))):
        with np.load(path) as arrays:
            rows, labels = arrays["X"].astype(float), arrays["y"].ravel().astype(bool)
        rng = np.random.default_rng(0)
        if len(rows) > (most := scaled_rows(10_000)):
            kept = rng.permutation(len(rows))[:most]
            rows, labels = rows[kept], labels[kept]
        if not reference:
            yield Trial(path.stem, None, rows, labels)
            continue
        normal = rng.permutation(np.flatnonzero(~labels))
        judged = np.r_[normal[len(normal) // 2 :], np.flatnonzero(labels)]
        yield Trial(path.stem, rows[normal[: len(normal) // 2]], rows[judged], labels[judged])


def kdd99_table() -> pl.DataFrame:
    table = pl.read_csv(DATA / "kdd99" / "kdd99.csv.gz")
    return table.gather_every(len(table) // scaled_rows(len(table)))


def kdd99(seed: int = 0) -> Trial:
    """The reference is 75% of the normal rows; the rest and all attacks are judged."""
    table = kdd99_table()
    attack = (table["outcome"] != "normal.").to_numpy()
    normal = np.random.default_rng(seed).permutation(np.flatnonzero(~attack))
    fitted, held = np.split(normal, [3 * len(normal) // 4])
    judged = np.r_[held, np.flatnonzero(attack)]
    table = table.drop("outcome")
    return Trial("kdd99", table[fitted], table[judged], attack[judged])


def skab() -> Iterator[Trial]:
    """The reference is the first 400 rows of each run."""
    for path in some(sorted((DATA / "skab").glob("[ov]*/*.csv"))):
        table = pl.read_csv(path, separator=";", try_parse_dates=True, infer_schema_length=None)
        signals = table.drop("anomaly", "changepoint")
        yield Trial(
            f"{path.parent.name}/{path.stem}", signals[:400], signals[400:], table["anomaly"][400:].to_numpy() > 0
        )


def tep() -> Iterator[Trial]:
    """The normal run first, then the 21 faults, each from row 160."""
    reference = pl.read_parquet(DATA / "tep" / "d00.parquet")
    for fault in some(range(22), 2):
        rows = pl.read_parquet(DATA / "tep" / f"d{fault:02}_te.parquet")
        yield Trial(f"d{fault:02}", reference, rows, (np.arange(len(rows)) >= 160) & (fault > 0))


SERIES = ("ucr", "wsd", "aiops", "mscloud", "nab_more", "jumpstarter", "mgab", "tods")
SERIES += ("asd", "smd", "smap_msl", "nab", "daphnet")


def series(folder: str) -> Iterator[Trial]:
    """One of the folders of `series`."""
    for path in some(sorted((DATA / "series" / folder).glob("*.parquet"))):
        table = pl.read_parquet(path)
        training, signals = table["is_train"].cast(pl.Boolean), table.drop("is_train", "label")
        labels = table["label"].filter(~training).to_numpy() > 0
        reference = signals.filter(training).tail(scaled_rows(training.sum()))
        yield Trial(path.stem, reference, signals.filter(~training), labels)
