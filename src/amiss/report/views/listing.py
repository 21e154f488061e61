"""The worst rows of a table, each with its values beside every column's normal range."""

from typing import Any

import numpy as np
import polars as pl

from amiss.explaining.attribution import Attribution, attribute
from amiss.explaining.reasons import as_series, level_names, number_texts, reasons
from amiss.explaining.worst import finding
from amiss.scoring.scanner import Scan

_MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 200, 80, 6000
_CANDIDATES_PER_ROW = 25


def rows_listed(columns: int) -> int:
    return min(_MOST_ROWS, _MOST_CELLS // min(columns, _MOST_COLUMNS))


def worst_first(row: dict[str, Any]) -> tuple[float, float]:
    return row["p_value"], -row["score"]


def listed_rows(scan: Scan, keep: np.ndarray, to_beat: dict[str, Any] | None) -> list[dict[str, Any]]:
    """The rows `keep`, and the worst others; identical rows once. Each one's `cells` come most responsible first."""
    columns = scan.schema.features
    most = rows_listed(len(columns))
    among = None
    if to_beat is not None:
        p, score = to_beat["p_value"], to_beat["score"]
        among = np.flatnonzero((scan.p_values < p) | ((scan.p_values == p) & (scan.scores > score)))
    ranked = scan.ranked(_CANDIDATES_PER_ROW * most, among)
    ranked = np.r_[keep, ranked[~scan.unjudged[ranked]]]
    if not len(ranked):
        return []
    rising, back = np.unique(ranked, return_inverse=True)
    content = np.c_[scan.recording.cells(rising).T, scan.stretch_of[rising], scan.scores[rising]][back]
    firsts: dict[bytes, int] = {}
    for row, values in zip(ranked.tolist(), content, strict=True):
        firsts.setdefault(values.tobytes(), row)
    rows = np.array(sorted(list(firsts.values())[:most]), np.intp)
    found = attribute(scan, rows).telling(scan.schema)
    shares, shown = found.shares, _columns_shown(found.shares)
    cells = {j: _shown_cells(scan, rows, found, shares[:, j], j) for j in np.unique(shown).tolist()}
    return [
        finding(scan, row) | {"reason": reason, "cells": [cells[j][at] for j in shown[at]]}
        for at, (row, reason) in enumerate(zip(rows.tolist(), reasons(scan, rows), strict=True))
    ]


def _columns_shown(shares: np.ndarray) -> np.ndarray:
    """Rows × places. Of a wide table, each row has its own three leading columns and those that lead overall."""
    order = np.argsort(-shares, axis=1, kind="stable")
    if shares.shape[1] <= _MOST_COLUMNS:
        return order
    wanted = np.isin(order, np.argsort(-shares.sum(axis=0), kind="stable")[:_MOST_COLUMNS])
    wanted[:, :3] = True
    return np.array([own[kept][:_MOST_COLUMNS] for own, kept in zip(order, wanted, strict=True)])


def _shown_cells(scan: Scan, rows: np.ndarray, found: Attribution, share: np.ndarray, j: int) -> list[dict[str, Any]]:
    column = scan.schema.features[j]
    scorers = [scan.stretches[number].scorer for number in scan.stretch_of[rows]]
    observed, expected = found.observed[:, j], found.expected[:, j]
    marks = np.array([scorer.profile.marks[j, [0, 1, -2]] if scorer else [np.nan] * 3 for scorer in scorers])
    if column.levels is not None:
        shares = [scorer.profile.shares[j, 0] if scorer else 0 for scorer in scorers]
        commonest = zip(level_names(column, marks[:, 0]), shares, strict=True)
        table = {
            "observed": scan.recording.written(column.name, rows).cast(pl.String),
            "expected": as_series(level_names(column, expected)),
            "normal": [f"most often {name[:40]} ({share:.0%})" if name else None for name, share in commonest],
        }
    else:
        low, high = marks[:, 1], marks[:, 2]
        with np.errstate(all="ignore"):
            width = high - low
            # A difference far below the column's spread is rounding dust, and would take many digits to show.
            expected = np.where(np.abs(observed - expected) < 1e-4 * np.fmax(width, 0), observed, expected)
            gap = np.abs(observed - expected)
            where = [
                np.where(values == low, 0.5 * (width == 0), (values - low) / width) for values in (observed, expected)
            ]
        lows, highs = (as_series(number_texts(values, 3, width)) for values in (low, high))
        table = {
            "observed": as_series(number_texts(observed, 6, gap)),
            "expected": as_series(number_texts(expected, 3, gap)),
            "normal": [
                a and (f"nearly always {a}" if a == b else f"{a} to {b}") for a, b in zip(lows, highs, strict=True)
            ],
            "observed_at": pl.Series(where[0], nan_to_null=True),
            "expected_at": pl.Series(where[1], nan_to_null=True),
        }
    return pl.DataFrame(table).with_columns(column=pl.lit(column.name), share=share).to_dicts()
