"""The most unusual rows, as plain data."""

from typing import Any

import numpy as np
import polars as pl

from amiss.columns.description import plain_time
from amiss.errors import AmissError
from amiss.explaining.attribution import attributable_pieces
from amiss.explaining.reasons import SEVERITIES, reasons
from amiss.numerics.folds import row_keys
from amiss.scoring.scanner import Scan

Summary = dict[str, Any]

_RANKED_PER_FINDING = 100


def pools(scan: Scan, per_cluster: bool) -> list[np.ndarray]:
    if not per_cluster:
        return [np.flatnonzero(~scan.unscored)]
    if "cluster" not in scan.extras:
        raise AmissError("This method has no clusters. Use one that has, such as kmeans.")
    clusters = scan.extras["cluster"]
    return [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]


def findings(scan: Scan, top: int, per_cluster: bool) -> list[dict[str, Any]]:
    """The worst rows, overall or of each cluster. Identical rows of a table are one finding, with a count."""
    copies = {row: count for pool in pools(scan, per_cluster) for row, count in _distinct_top(scan, pool, top).items()}
    rising = np.sort(np.array(list(copies), np.intp))
    reason_of = dict(zip(rising.tolist(), reasons(scan, rising), strict=True))
    return [finding(scan, row) | {"copies": count, "reason": reason_of[row]} for row, count in copies.items()]


def _distinct_top(scan: Scan, pool: np.ndarray, top: int) -> dict[int, int]:
    """The worst rows, each with the number of rows identical to it."""
    if scan.schema.series or not top or not len(pool):
        return dict.fromkeys(scan.ranked(top, pool).tolist(), 1)
    count = top
    while True:
        rows = scan.ranked(count := _RANKED_PER_FINDING * count, pool)
        # Identical rows score alike, so only copies of the last can have been cut off.
        alike = pool[np.isclose(scan.scores[pool], scan.scores[rows[-1]], rtol=1e-6, atol=0)]
        rows = np.r_[rows, np.setdiff1d(alike, rows, assume_unique=True)]
        _, firsts, copies = np.unique(_row_keys(scan, rows), return_index=True, return_counts=True)
        if len(firsts) >= top or count >= len(pool):
            kept = firsts.argsort()[:top]
            return dict(zip(rows[firsts[kept]].tolist(), copies[kept].tolist(), strict=True))


def _row_keys(scan: Scan, rows: np.ndarray) -> np.ndarray:
    keys, rising = np.empty(len(rows), np.uint64), rows.argsort()
    for at in attributable_pieces(scan, len(rows)):
        some = rows[rising[at]]
        keys[rising[at]] = row_keys(np.c_[scan.recording.cells(some).T, scan.stretch_of[some]])
    return keys


def finding(scan: Scan, row: int) -> dict[str, Any]:
    recording = scan.recording
    found: dict[str, Any] = {"row": row + scan.first_row}
    if recording.table.lines is not None:
        found["line"] = int(recording.table.lines[row])
    if recording.time is not None:
        found["time"] = plain_time(recording.time[row])
    if recording.groups is not None:
        found["group"] = scan.stretches[scan.stretch_of[row]].group
    if "cluster" in scan.extras:
        found["cluster"] = int(scan.extras["cluster"][row])
    ids = [column.name for column in scan.schema.with_role("id") if column.name in recording.table.names]
    found["ids"] = {name: recording.written(name, np.array([row])).cast(pl.String)[0] for name in ids}
    judgement = {"score": scan.scores[row], "p_value": scan.p_values[row], "is_anomaly": scan.flags[row]}
    found |= {name: value.item() for name, value in judgement.items()}
    return found | {"severity": SEVERITIES[int(scan.flags[row]) + int(scan.clear[row])]}


def merged_findings(findings: list[Summary], top: int, per_cluster: bool, series: bool) -> list[Summary]:
    """From several batches. Rows of a table with the same score and reason are taken as copies of one another."""
    distinct: dict[Any, Summary] = {}
    for finding in findings:
        key = finding["row"] if series else (finding.get("group"), f"{finding['score']:.9g}", finding["reason"])
        first = distinct.setdefault(key, finding | {"copies": 0})
        first["copies"] += finding["copies"]
    pools: dict[int, list[Summary]] = {}
    for finding in sorted(distinct.values(), key=lambda finding: (finding["p_value"], -finding["score"])):
        pools.setdefault(finding["cluster"] if per_cluster else 0, []).append(finding)
    return [finding for cluster in sorted(pools) for finding in pools[cluster][:top]]
