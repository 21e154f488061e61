"""`cells` on the rows of a series, for curved relations such as power against wind."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Account, Check, Evidence, Line
from amiss.methods.table.cells.cells import Cells
from amiss.numerics.block import Block
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.running import medians_around, medians_between, quantiles_of
from amiss.runtime.saveable import learned, saved

_FEWEST_ROWS, _ENOUGH_ROWS = 200, 8000
# In nine rows of ten, the other numbers must foretell a number to within this share of its range.
_LEFT = 0.12
_FLOOR = 0.5


@saved("relations")
class Relations(Check):
    seed: int = 0
    brief_rows: int = 5

    related: Annotated[np.ndarray, "numbers", np.bool_] = learned()
    """Two numbers that wander would seem related by chance, so those are left out."""
    foretold: Annotated[np.ndarray, "foretold", np.int64] = learned()
    """The places, among the related, of those that the others account for."""
    cells: Cells | None = learned()

    @property
    def memory(self) -> int:
        return self.brief_rows

    def sizes(self) -> dict[str, int]:
        return {"features": int(self.related.sum())}

    def _fit(self, seasonal: Seasonal, rows: Residuals, fitted: np.ndarray) -> None:
        self.related, self.foretold, self.cells = ~seasonal.wanders, np.zeros(0, np.int64), None
        at = np.flatnonzero(fitted)
        if self.related.sum() > 1 and len(at) >= _FEWEST_ROWS:
            readings = rows.readings[self.related][:, at[:: 1 + len(at) // _ENOUGH_ROWS]]
            cells = Cells(self.seed, states=False).fit(_as_block(readings), known_normal=False)
            errors = np.abs(readings - cells.details(readings, fields.PREDICTED))
            left = np.array([quantiles_of(own, 0.9)[0] for own in errors])
            spans = np.array([np.ptp(quantiles_of(own, 0.05, 0.95)) for own in readings])
            self.foretold = np.flatnonzero((left < _LEFT * spans) & cells.amounts_.slopes.any(axis=1))
            self.cells = cells if len(self.foretold) else None

    def _details(self, rows: Residuals, plane: int) -> np.ndarray:
        if self.cells is None:
            return np.zeros((0, len(rows.block)))
        return self.cells.details(rows.readings[self.related], plane)[self.foretold]

    def _evidence(self, sizes: np.ndarray, reach: int, is_lasting: bool = False) -> Iterator[Evidence]:
        numbers = np.flatnonzero(self.related)[self.foretold].tolist()
        return (Evidence(Line(j, 0.5, _FLOOR, reach, is_lasting), own) for j, own in zip(numbers, sizes, strict=True))

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        # The last quarter shows how the relations hold for later rows.
        self._fit(seasonal, rows, normal & (np.arange(len(normal)) < 0.75 * len(normal)))
        alone, brief = np.split(self.measure(seasonal, rows, {})[0], 2)
        yield from self._evidence(alone, 0)
        yield from self._evidence(brief, self.brief_rows, True)

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        alone = self._details(rows, fields.RESIDUAL).astype(np.float32)
        if not len(alone):
            return alone, {}
        recent = np.c_[state["errors"], alone] if state else alone
        at = np.arange(recent.shape[1] - alone.shape[1], recent.shape[1])
        brief = medians_between(recent, np.maximum(at - np.minimum(rows.ages[rows.first :], self.brief_rows - 1), 0), at + 1)
        return np.r_[alone, brief], {"errors": recent[:, -self.brief_rows :].copy()}

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self._fit(seasonal, rows, normal)
        alone = self._details(rows, fields.RESIDUAL).astype(np.float32)
        if len(alone):
            yield from self._evidence(alone, 0)
            yield from self._evidence(medians_around(alone, self.brief_rows // 2, self.brief_rows // 2), 0, True)

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        expected = np.full(rows.readings.shape, np.nan)
        expected[np.flatnonzero(self.related)[self.foretold]] = self._details(rows, fields.PREDICTED)
        return Account(seasonal.as_cells(rows, expected))


def _as_block(readings: np.ndarray) -> Block:
    numbers = np.arange(len(readings))
    values = np.zeros(readings.shape[::-1])
    return Block(values, np.zeros(len(numbers), np.int8), numbers, cells=readings, meant=[None] * len(numbers))
