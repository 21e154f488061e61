"""Scores and flags against the truth, row by row: no point adjustment, and no threshold chosen from the labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from amiss.numerics.rolling import runs_of

_CURVE_POINTS = 200


def ranking_measures(scores: np.ndarray, anomalous: np.ndarray) -> dict[str, Any]:
    """Rows with equal scores are flagged together, as in scikit-learn."""
    level = np.unique(-scores, return_inverse=True)[1]
    hits, misses = np.bincount(level, anomalous), np.bincount(level, ~anomalous)
    found = hits.cumsum()
    precision, recall = found / (hits + misses).cumsum(), found / found[-1]
    shown = np.unique(recall.searchsorted(np.linspace(0, 1, _CURVE_POINTS + 1)[1:]))
    return {
        "roc_auc": float(misses @ (found - hits / 2) / found[-1] / misses.sum()),
        "average_precision": float(hits @ precision / found[-1]),
        "curve": {"recall": recall[shown].tolist(), "precision": precision[shown].tolist()},
    }


def flag_measures(flags: np.ndarray, anomalous: np.ndarray) -> dict[str, Any]:
    return {
        "precision": float(anomalous[flags].sum() / max(flags.sum(), 1)),
        "recall": float(flags[anomalous].mean()),
        "false_alarm_rate": float(flags[~anomalous].mean()),
        "flagged": int(flags.sum()),
    }


def labelled_events(anomalous: np.ndarray, runs: Iterable[np.ndarray]) -> list[np.ndarray]:
    """The rows of each unbroken stretch of anomalies. `runs` are the rows of each series; no event spans two."""
    events = []
    for rows in runs:
        events += [rows[start:stop] for start, stop in zip(*runs_of(anomalous[rows]), strict=True)]
    return events


def event_measures(flags: np.ndarray, events: list[np.ndarray]) -> dict[str, Any]:
    """An event is caught by a flag within it; the delay is the mean number of its rows before the first."""
    delays = [flags[rows].argmax() for rows in events if flags[rows].any()]
    return {"events": len(events), "events_caught": len(delays), "delay": float(np.mean(delays)) if delays else None}
