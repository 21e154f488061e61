"""A series method with its defaults on the public series: python -m benchmarks.accuracy.series [METHOD [SET ...]]"""

import json
import sys
from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import amiss
from benchmarks import data

SETS = ("skab", "tep", "asd", "smd", "smap_msl", "nab", "daphnet")


def scans(name: str, method: str = "auto") -> Iterator[tuple[data.Trial, amiss.Findings]]:
    model, fitted = None, None
    for trial in {"skab": data.skab, "tep": data.tep}.get(name, lambda: data.series(name))():
        if trial.reference is not fitted:
            time = next(iter(trial.reference.select(pl.col(pl.Datetime)).columns), True)
            model, fitted = amiss.fit(trial.reference, method=method, time=time), trial.reference
        yield trial, model.scan(trial.rows)


def events(name: str, trial: data.Trial, found: amiss.Findings) -> Iterator[tuple[bool, bool]]:
    """For each labelled event: was a row of it flagged, and is its column of the largest mean share a cause?"""
    flags = found.rows["is_anomaly"].to_numpy()
    for event in json.loads((data.DATA / "series" / name / f"{trial.name}.causes.json").read_text()):
        rows = np.arange(event["start"], event["end"] + 1) - len(trial.reference)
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


if __name__ == "__main__":
    for name in sys.argv[2:] or SETS:
        measured = figures(name, *sys.argv[1:2])
        print(f"{name:9}", ", ".join(f"{figure} {value:.3f}" for figure, value in measured.items()), flush=True)
