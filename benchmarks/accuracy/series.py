"""A series method with its defaults on the public series: python -m benchmarks.accuracy.series [METHOD [SET ...]]"""

import json
import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl
from scipy.signal import lfilter
from sklearn.metrics import average_precision_score

import amiss
from benchmarks import data
from benchmarks.size import some

SETS = ("skab", "tep", *data.SERIES)


def columns_of(table: pl.DataFrame) -> dict:
    times = [name for name, kind in table.schema.items() if kind == pl.Datetime or name == "timestamp"]
    return {"time": times[0] if times else True, "columns": [name for name in table.columns if name not in times]}


def scans(name: str, method: str = "auto") -> Iterator[tuple[data.Trial, amiss.Findings]]:
    model, fitted = None, None
    for trial in {"skab": data.skab, "tep": data.tep}.get(name, lambda: data.series(name))():
        if trial.reference is not fitted:
            model, fitted = amiss.fit(trial.reference, method=method, **columns_of(trial.reference)), trial.reference
        yield trial, model.scan(trial.rows)


def events(name: str, trial: data.Trial, found: amiss.Findings) -> Iterator[tuple[bool, bool]]:
    """For each labelled event: was a row of it flagged, and is its column of the largest mean share a cause?"""
    flags = found.rows["is_anomaly"].to_numpy()
    folder = data.DATA / "series" / name
    first_row = pl.read_parquet(folder / f"{trial.name}.parquet", columns=["is_train"])["is_train"].sum()
    for event in some(json.loads((folder / f"{trial.name}.causes.json").read_text())):
        rows = np.arange(event["start"], event["end"] + 1) - first_row
        shares = found.explain(rows).group_by("column").agg(pl.sum("share"))
        yield flags[rows].any(), shares.sort("share", "column")["column"][-1] in event["columns"]


def figures(name: str, method: str = "auto") -> dict[str, float]:
    """SKAB pools its counts. The others are means over recordings; tep's false alarms are those of its normal run."""
    flags, labels, precisions, labelled = [], [], [], []
    for trial, found in scans(name, method):
        flags.append(found.rows["is_anomaly"].to_numpy())
        labels.append(trial.labels)
        if trial.labels.any():
            precisions.append(average_precision_score(trial.labels, found.rows["score"]))
        if name in ("asd", "smd"):
            labelled += events(name, trial, found)
    false_alarms = [flagged[~faulty].mean() for flagged, faulty in zip(flags, labels, strict=True)]
    flagged, faulty = np.concatenate(flags), np.concatenate(labels)
    result = {"average precision": np.mean(precisions), "false alarms": np.mean(false_alarms)}
    result["median false alarms"] = np.median(false_alarms)
    if name == "skab":
        result["false alarms"] = flagged[~faulty].mean()
        result["F1"] = 2 * (flagged & faulty).sum() / (flagged.sum() + faulty.sum())
    if name == "tep":
        result |= {"false alarms": false_alarms[0], "faulty rows flagged": flagged[faulty].mean()}
    if labelled:
        result["events caught"], result["top column is a cause"] = np.mean(labelled, axis=0)
    return result


def planted(method: str = "auto") -> dict[str, float]:
    """The share of spoilt rows that are flagged, over five seeds. The first 2,000 of 3,000 rows are the reference."""
    row, lasting, single = np.arange(3000)[:, None], np.arange(2300, 2600), np.arange(2110, 3000, 100)
    on_and_off = [40, 0, 0] * (row // 60 % 2)
    cases = {f"+5 in 1 of 20, persistence {p}": (20, p, 0, lasting, 5) for p in (0, 0.9, 0.95, 0.98)}
    cases |= {f"+6 for a row in 1 of {count}": (count, 0, 0, single, 6) for count in (1, 5, 20)}
    cases |= {"+6 on an on/off machine": (3, 0, on_and_off, lasting, 6), "for a row": (3, 0, on_and_off, single, 6)}
    cases |= {"+5 on a trend": (2, 0, 0.01 * row, lasting, 5)}
    shares, seeds = dict.fromkeys(cases, 0.0), some(range(5))
    for (name, (count, autocorrelation_times, signal, rows, size)), seed in product(cases.items(), seeds):
        steps = np.random.default_rng(seed).normal(0, np.sqrt(1 - autocorrelation_times**2), (3300, count))
        values = signal + lfilter([1], [1, -autocorrelation_times], steps, axis=0)[300:]
        values[rows, 0] += size
        found = amiss.scan(values[2000:], reference=values[:2000], method=method, time=True)
        shares[name] += found.rows["is_anomaly"].to_numpy()[rows - 2000].mean() / len(seeds)
    return shares


if __name__ == "__main__":
    for name in sys.argv[2:] or (*SETS, "planted"):
        measured = planted(*sys.argv[1:2]) if name == "planted" else figures(name, *sys.argv[1:2])
        print(f"{name:9}", ", ".join(f"{figure} {value:.3f}" for figure, value in measured.items()), flush=True)
