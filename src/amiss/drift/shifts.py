"""Compares new rows with the training profile, always by the share of rows that have some trait."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from amiss.columns.schema import Column
from amiss.explaining.attribution import attribute
from amiss.explaining.reasons import leading_columns, number_texts
from amiss.runtime.threads import in_parallel, pieces
from amiss.scoring.profile import MISSING, NEW_LEVEL, count_traits
from amiss.scoring.scanner import Scan, Stretch
from amiss.scoring.scorer import Scorer

# The error's traits: a p-value at or below each of these.
_ERROR_TAILS = np.array([0.5, 0.25, 0.1, 0.05, 0.01, 0.001])
_ROWS_EXPLAINED, _LASTING = 20, 0.1


class Shift(NamedTuple):
    column: str | None
    """None for the error."""
    group: str
    change: str
    effect: float
    p_value: float
    picture: dict[str, Any]
    """`bins`, with the share of rows in each `before` and `after`."""


class Tally:
    """One group's new rows, counted batch by batch."""

    def __init__(self, scorer: Scorer, columns: list[Column]) -> None:
        self.scorer, self.columns = scorer, columns
        self.rows = self.judged = 0
        self.error_sum = 0.0
        self.traits = np.zeros(scorer.profile.shares.shape)
        self.tails = np.zeros(len(_ERROR_TAILS))
        self.faulty = np.zeros(len(columns))
        """In a series: in about how many rows each column is clearly at fault."""

    @property
    def tests(self) -> int:
        return self.traits.size + self.tails.size

    def add(self, scan: Scan, stretch: Stretch) -> None:
        scorer = self.scorer

        def count(at: slice) -> tuple[np.ndarray, float]:
            rows = stretch.rows[at]
            cells, errors = scan.recording.cells(rows), scan.scores[rows]
            if scorer.profile.reconstructs:
                errors = scorer.method.errors(scorer.encoder.encode(cells, *stretch.timeline.at(at)).block)
            return count_traits(cells, scorer.profile.marks, self.columns), errors[~scan.unjudged[rows]].sum()

        for traits, error_sum in in_parallel(count, pieces(len(stretch.rows), scorer.method.rows_per_piece)):
            self.traits += traits
            self.error_sum += float(error_sum)
        if scan.schema.series and len(clear := stretch.rows[scan.clear[stretch.rows]]):
            some = clear[:: 1 + len(clear) // _ROWS_EXPLAINED]
            leading = leading_columns(attribute(scan, some).shares)
            self.faulty += np.bincount(leading[leading >= 0], minlength=len(self.columns)) * len(clear) / len(some)
        p_values = scan.p_values[stretch.rows[~scan.unjudged[stretch.rows]]]
        self.tails += np.count_nonzero(p_values <= _ERROR_TAILS[:, None], axis=1)
        self.rows, self.judged = self.rows + len(stretch.rows), self.judged + len(p_values)


def shifts(group: str, tally: Tally) -> Iterator[Shift]:
    """For the error and for each column: the clearest shift, and the largest."""
    profile = tally.scorer.profile
    after = np.maximum(tally.tails / max(tally.judged, 1), _ERROR_TAILS)  # a smaller error is no harm
    sizes = np.array([tally.scorer.calibration.count, max(tally.judged, 1)]) / profile.autocorrelation_times[-1]
    for _, effect, p_value in _compared(_ERROR_TAILS, after, *sizes):
        yield Shift(None, group, "the error rose", effect, p_value, {})
    for j, column in enumerate(tally.columns):
        marks, before, after = profile.marks[j], profile.shares[j], tally.traits[j] / tally.rows
        sizes = np.array([profile.rows, tally.rows]) / profile.autocorrelation_times[j]
        # Values are compared among those present, so that going missing does not also pass for moving.
        present = np.maximum(1 - np.array([before[MISSING], after[MISSING]]), 1e-12)
        values = [
            np.minimum(shares[:MISSING] / share, 1) for shares, share in zip((before, after), present, strict=True)
        ]
        found = [(MISSING, effect, p) for _, effect, p in _compared(before[MISSING:], after[MISSING:], *sizes)]
        found += _compared(values[0], values[1], *(sizes * present))
        if tally.faulty[j] >= _LASTING * tally.rows:
            # A slow column has too few independent rows for the test, however far it has gone.
            found = [(*max(found, key=lambda shift: shift[1])[:2], 0.0)]
        labels = _labels(column, marks)
        picture = _picture(column, marks, labels, before, after)
        for trait, effect, p_value in found:
            was, now = (before[trait], after[trait]) if trait == MISSING else (values[0][trait], values[1][trait])
            what = "missing" if trait == MISSING else "a new category" if trait == len(marks) else labels[trait]
            if column.levels is None and trait != MISSING:
                what, was, now = (f"above {what}", 1 - was, 1 - now) if now < was else (f"{what} or less", was, now)
            change = f"{what} in {100 * now:.3g}% of rows, was {100 * was:.3g}%"
            yield Shift(column.name, group, change, effect, p_value, picture)


def _compared(before: np.ndarray, after: np.ndarray, old: float, new: float) -> list[tuple[int, float, float]]:
    """The trait, Cohen's h and the G-test's p-value, given how many independent rows are behind each share."""
    effects = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    pooled = (old * before + new * after) / (old + new)
    g = np.maximum(2 * (old * _divergence(before, pooled) + new * _divergence(after, pooled)), 0)
    largest = len(effects) - 1 - effects[::-1].argmax()  # on a tie, a new category says more than a lost one
    return [(int(t), float(effects[t]), math.erfc(math.sqrt(g[t] / 2))) for t in (largest, g.argmax())]


def _divergence(share: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    parts = ((share, pooled), (1 - share, 1 - pooled))
    return np.sum([a * np.log(np.maximum(a, 1e-300) / np.maximum(b, 1e-300)) for a, b in parts], axis=0)


def _labels(column: Column, marks: np.ndarray) -> list[str]:
    if column.levels is not None:
        return [column.levels[int(mark)] if mark >= 0 else "" for mark in marks]
    return number_texts(marks, 3, np.full(len(marks), (marks[-2] - marks[1]) / 10)).tolist()


def _picture(column: Column, marks: np.ndarray, labels: list[str], *both: np.ndarray) -> dict[str, Any]:
    if column.levels is not None:
        kept = np.flatnonzero(marks >= 0)
        bins = [*(labels[k] for k in kept), "other", "new", "missing"]
        shares = [np.r_[s[kept], 1 - s[kept].sum() - s[NEW_LEVEL:].sum(), s[NEW_LEVEL:]] for s in both]
    else:
        kept = np.unique(marks, return_index=True)[1]
        bins = [*(f"up to {labels[k]}" for k in kept), f"above {labels[-1]}", "missing"]
        shares = [np.diff(np.r_[0, s[kept], 1 - s[MISSING], 1]) for s in both]
    used = np.flatnonzero(shares[0] + shares[1] > 1e-9)
    return {"bins": [bins[k] for k in used], "before": shares[0][used].tolist(), "after": shares[1][used].tolist()}
