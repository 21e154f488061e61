"""A scan as plain data. The terminal, the JSON and the page all draw on it."""

from typing import Any

import numpy as np
import polars as pl

from amiss.calibration.verdict import beyond_chance
from amiss.explaining.learned import describe_method
from amiss.explaining.reading import describe_reading, plain_time
from amiss.explaining.reasons import reasons
from amiss.scoring.scan import Scan

NOTHING_UNUSUAL = "nothing unusual"
UNUSUAL = "unusual"

_RANKED_PER_FINDING = 100


def summarise(scan: Scan, events: pl.DataFrame | None, top: int, per_cluster: bool) -> dict[str, Any]:
    summary = describe_reading(scan.recording, scan.schema)
    scorers = [stretch.scorer for stretch in scan.stretches if stretch.scorer is not None]
    summary["problems"] += _group_problems(scan)
    summary |= {
        "method": describe_method(scorers, scan.schema),
        "reference": scan.known_normal,
        "false_alarm_rate": scan.rate,
        "verdict": verdict(scan),
        "flagged": int(scan.flags.sum()),
        "expected_by_chance": scan.rate * int((~scan.unjudged).sum()),
        "not_judged": int(scan.unjudged.sum()),
        "findings": _findings(scan, top, per_cluster),
    }
    if events is not None:
        worst = events.sort("p_value", "peak_score", descending=[False, True]).head(top).to_dicts()
        summary["event_count"] = len(events)
        summary["events"] = [{key: plain_time(value) for key, value in event.items()} for event in worst]
    return summary


def verdict(scan: Scan) -> str:
    counts = [stretch.scorer.calibration.count for stretch in scan.stretches if stretch.scorer is not None]
    judged = max(1, int((~scan.unjudged).sum()))
    unusual = beyond_chance(int(scan.flags.sum()), judged, scan.p_values.min(), scan.rate, sum(counts))
    return UNUSUAL if unusual else NOTHING_UNUSUAL


def cluster_members(scan: Scan) -> list[np.ndarray]:
    clusters = scan.extras["cluster"]
    return [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]


def _findings(scan: Scan, top: int, per_cluster: bool) -> list[dict[str, Any]]:
    pools = cluster_members(scan) if per_cluster else [np.arange(len(scan.scores))]
    copies = {row: count for pool in pools for row, count in _distinct_top(scan, pool, top).items()}
    rising = np.sort(np.array(list(copies), np.intp))
    reason_of = dict(zip(rising.tolist(), reasons(scan, rising), strict=True))
    return [_finding(scan, row) | {"copies": count, "reason": reason_of[row]} for row, count in copies.items()]


def _distinct_top(scan: Scan, pool: np.ndarray, top: int) -> dict[int, int]:
    """The worst rows, each with the number of rows identical to it."""
    copies: dict[int, int] = {}
    waiting = pool[:0]
    while len(copies) < top and len(pool):
        if not len(waiting):
            waiting = scan.ranked(_RANKED_PER_FINDING * top, pool)
        row = same = waiting[:1]
        if not scan.schema.series:
            alike = pool[np.abs(scan.scores[pool] - scan.scores[row]) <= 1e-6 * np.abs(scan.scores[row])]
            same = alike[scan.stretch_of[alike] == scan.stretch_of[row]]
            for column in scan.recording.columns:
                same = same[(column[same] == column[row]) | (np.isnan(column[same]) & np.isnan(column[row]))]
        copies[int(row[0])] = len(same)
        pool, waiting = np.delete(pool, pool.searchsorted(same)), waiting[~np.isin(waiting, same)]
    return copies


def _finding(scan: Scan, row: int) -> dict[str, Any]:
    recording = scan.recording
    finding: dict[str, Any] = {"row": row}
    if recording.table.lines is not None:
        finding["line"] = int(recording.table.lines[row])
    if recording.time is not None:
        finding["time"] = plain_time(recording.time[row])
    if recording.groups is not None:
        finding["group"] = scan.stretches[scan.stretch_of[row]].group
    if "cluster" in scan.extras:
        finding["cluster"] = int(scan.extras["cluster"][row])
    ids = [column.name for column in scan.schema.with_role("id") if column.name in recording.table.names]
    finding["ids"] = {name: recording.written(name, np.array([row])).cast(pl.String)[0] for name in ids}
    judgement = {"score": scan.scores[row], "p_value": scan.p_values[row], "is_anomaly": scan.flags[row]}
    return finding | {name: value.item() for name, value in judgement.items()}


def _group_problems(scan: Scan) -> list[dict[str, Any]]:
    judged = {stretch.group for stretch in scan.stretches if stretch.scorer is not None}
    problems = {}
    for stretch in scan.stretches:
        if stretch.group not in judged:
            why = "is not in the model, so its rows are flagged"
            if not stretch.unknown:
                why = "had too few rows to learn from, so it is not judged"
            problems[stretch.group] = {"message": f"{scan.schema.by} {stretch.group!r} {why}", "line": None}
    return list(problems.values())
