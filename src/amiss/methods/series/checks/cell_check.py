"""`cells` on the rows of a series, for curved relations such as power against wind."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.decomposition import LARGEST, in_form
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Guard, Line
from amiss.methods.table.cells.cells import Cells
from amiss.numerics.block import Block
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.rolling import medians_around, quantiles_of, trailing_medians
from amiss.runtime.saveable import learned, saved

_FEWEST_ROWS, _ENOUGH_ROWS, _MOST_NUMBERS = 200, 8000, 24
# In nine rows of ten, the other numbers must foretell a number to within this share of its range.
_LEFT, _SLIGHT = 0.12, 0.01
_FLOOR, _DRIFT = 0.5, 6.0


@saved("cell-check")
class CellCheck(Check):
    seed: int = 0
    brief_rows: int = 5

    related: Annotated[np.ndarray, "numbers", np.bool_] = learned()
    """Two numbers that wander would seem related by chance, so those are left out."""
    foretold: Annotated[np.ndarray, "foretold", np.int64] = learned()
    """The places, among the related, of those that the others account for."""
    ranges: Annotated[np.ndarray, "2 × foretold"] = learned()
    spreads: Annotated[np.ndarray, "numbers"] = learned()
    """How far each number goes from its level and cycles, in nine rows of ten."""
    cells: Cells | None = learned()

    @property
    def memory(self) -> int:
        return self.brief_rows

    def sizes(self) -> dict[str, int]:
        return {"features": int(self.related.sum())}

    def _fit(self, seasonal: Seasonal, rows: Residuals, fitted: np.ndarray) -> None:
        self.related, self.foretold, self.cells = ~seasonal.wanders, np.zeros(0, np.int64), None
        self.ranges = np.zeros((2, 0))
        self.spreads = np.maximum(
            [quantiles_of(own, 0.9)[0] for own in np.abs(rows.values / rows.noise)], seasonal.grains
        )
        at = np.flatnonzero(fitted)
        if self.related.sum() > 1 and len(at) >= _FEWEST_ROWS:
            readings = rows.readings[:, at[:: 1 + len(at) // _ENOUGH_ROWS]]
            self.related[self.related] = _closest(readings[self.related])
            readings = readings[self.related]
            cells = Cells(self.seed, states=False, formulas=False).fit(_as_block(readings), known_normal=False)
            errors = np.abs(readings - cells.details(readings, [fields.PREDICTED])[0])
            left = np.array([quantiles_of(own, 0.9)[0] for own in errors])
            spans = np.array([np.ptp(quantiles_of(own, 0.05, 0.95)) for own in readings])
            # A number that is nearly always the same is foretold without the others.
            alone = np.array([quantiles_of(np.abs(own - quantiles_of(own, 0.5)), 0.9)[0] for own in readings])
            self.foretold = np.flatnonzero(
                (left < np.minimum(_LEFT * spans, alone / 2)) & cells.amounts_.slopes.any(axis=1)
            )
            ranges = [quantiles_of(own, 0.001, 0.999) for own in readings[self.foretold]]
            self.ranges = np.array(ranges).reshape(-1, 2).T.copy()
            self.cells = cells if len(self.foretold) else None

    def _judge(self, rows: Residuals) -> tuple[np.ndarray, np.ndarray]:
        """The sizes of the errors, and what was foretold."""
        if self.cells is None:
            return np.zeros((0, len(rows.block)), np.float32), np.zeros((0, len(rows.block)))
        readings = rows.readings[self.related]
        sizes, predicted = self.cells.details(readings, [fields.RESIDUAL, fields.PREDICTED])[:, self.foretold]
        lowest, highest = self.ranges[:, :, None]
        # An error that is slight beside the number's range is no fault, however well such rows are foretold.
        with np.errstate(over="ignore"):
            plain = np.abs(readings[self.foretold] - predicted) / (_SLIGHT * (highest - lowest))
        return np.minimum(sizes, plain).clip(0, LARGEST).astype(np.float32), predicted.clip(lowest, highest)

    def _evidence(self, sizes: np.ndarray, reach: int, guard: Guard = Guard.TAIL) -> Iterator[Evidence]:
        numbers = np.flatnonzero(self.related)[self.foretold].tolist()
        return (
            Evidence(Line(j, 0.5, _FLOOR, reach, guard, _DRIFT), own) for j, own in zip(numbers, sizes, strict=True)
        )

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        # The last quarter shows how the relations hold for later rows.
        self._fit(seasonal, rows, normal & (np.arange(len(normal)) < 0.75 * len(normal)))
        alone, brief = np.split(self.measure(seasonal, rows, {})[0], 2)
        yield from self._evidence(alone, 0)
        yield from self._evidence(brief, self.brief_rows)

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        alone = self._judge(rows)[0]
        if not len(alone):
            return alone, {}
        recent = np.c_[state["errors"], alone] if state else alone
        brief = trailing_medians(recent, rows.ages[rows.first :], self.brief_rows)
        return np.r_[alone, brief], {"errors": recent[:, -self.brief_rows :].copy()}

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self._fit(seasonal, rows, normal)
        alone = self._judge(rows)[0]
        if len(alone):
            yield from self._evidence(alone, 0)
            yield from self._evidence(
                medians_around(alone, self.brief_rows // 2, self.brief_rows // 2), 0, Guard.BROKEN
            )

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        if self.cells is None:
            return Account()
        expected = np.full(rows.readings.shape, np.nan)
        expected[np.flatnonzero(self.related)[self.foretold]] = self._judge(rows)[1]
        # Where the others call for a value that the number itself makes unlikely, they are at fault.
        spreads = self.spreads[:, None] * rows.noise
        seen = np.nan_to_num(np.abs(rows.values) / spreads) * self.related[:, None]
        cleared = np.abs(in_form(expected, seasonal.forms[:, :, None]) - rows.usual) / spreads > seen + 1
        suspects = (seen * ~cleared).astype(np.float64) ** 2
        cleared &= suspects.max(axis=0, initial=0) > 1
        shares = np.zeros(rows.block.values.shape)
        shares[:, seasonal.features] = (suspects / np.maximum(suspects.sum(axis=0), 1)).T
        # It has no better value for those that it blames in another's place.
        expected[:, cleared.any(axis=0)] = np.nan
        return Account(seasonal.as_cells(rows, expected), shares, cleared=cleared)


def _closest(readings: np.ndarray) -> np.ndarray:
    """Marks the numbers whose ranks go most closely with another's."""
    if len(readings) <= _MOST_NUMBERS:
        return np.ones(len(readings), bool)
    some = readings[:, :: 1 + readings.shape[1] // 1000]
    ranks = np.array([np.sort(own).searchsorted(own) for own in some], float)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1)
    closeness = np.abs(ranks @ ranks.T - np.eye(len(ranks))).max(axis=1) * ranks.any(axis=1)
    return np.isin(np.arange(len(ranks)), np.argsort(-closeness.round(9), kind="stable")[:_MOST_NUMBERS])


def _as_block(readings: np.ndarray) -> Block:
    numbers = np.arange(len(readings))
    values = np.zeros(readings.shape[::-1])
    return Block(values, np.zeros(len(numbers), np.int8), numbers, cells=readings, meant=[None] * len(numbers))
