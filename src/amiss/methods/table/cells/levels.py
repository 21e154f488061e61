"""What the levels of a category say about a number."""

import numpy as np

from amiss.methods.table.cells.forms import Described
from amiss.numerics.gaps import RECURRING
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.contexts import errors_by_level

MOST_CATEGORIES = 3
ENOUGH_ROWS = 5000
LEAST_SHARE_OF_ERROR = 0.25
"""No context is trusted to be more predictable than this, beside the usual one."""
# In the span of nine residuals in ten. Held down to this, faults choose no category and a minority still does.
_BOUND = 1.5
# A category must explain as much as this many rows' variance.
_LEAST_GAIN = 12
_MOST_PRIOR_ROWS = 3


class Levels:
    """What each level of a few categories adds to a prediction. A table's first two rows are UNKNOWN and BLANK."""

    def __init__(self, rows: Described, own: np.ndarray, candidates: np.ndarray) -> None:
        self._rows, self._candidates, self._codes = rows, candidates, rows.states[candidates][:, own]
        self.columns: list[int] = []
        self.tables: list[np.ndarray] = []
        self._entries = np.zeros((0, len(own)), np.intp)

    def fitted_to(self, residuals: np.ndarray) -> np.ndarray:
        """Chooses the categories one by one, and gives what they leave of `residuals`."""
        self.columns, self.tables, self._entries = [], [], self._entries[:0]
        most = int(self._rows.forms[:, fields.LEVELS].max()) + 1
        while len(self.columns) < min(MOST_CATEGORIES, len(self._candidates)):
            low, middle, high = np.quantile(residuals[:ENOUGH_ROWS], [0.05, 0.5, 0.95])
            bounded = residuals.clip(middle - _BOUND * (high - low) - 0.01, middle + _BOUND * (high - low) + 0.01)
            bounded -= bounded.mean()
            errors, total = errors_by_level(self._codes, most, bounded), bounded.var()
            errors[np.isin(self._candidates, self.columns)] = np.inf
            best = int(errors.argmin())
            if errors[best] >= total * (1 - _LEAST_GAIN / len(residuals)):
                break
            self.columns.append(int(self._candidates[best]))
            self._entries = np.r_[self._entries, self._codes[best, None] + 1]
            residuals = self._without_medians(residuals, errors[best], total - errors[best])
        return residuals

    def _without_medians(self, residuals: np.ndarray, within: float, between: float) -> np.ndarray:
        """A level's median is shrunk toward 0 as far as its few rows and the variance `within` levels call for."""
        entries, size = self._entries[-1], int(self._rows.forms[self.columns[-1], fields.LEVELS]) + 2
        ordered, starts, counts = _sorted_by_level(residuals, entries, size)

        prior = min(within / between, _MOST_PRIOR_ROWS) + 1e-12

        def median(skipped_below: int, rows: np.ndarray) -> np.ndarray:
            places = (
                np.minimum(starts + skipped_below + half, len(ordered) - 1) for half in ((rows - 1) // 2, rows // 2)
            )
            shrinkage = np.where(rows < RECURRING, rows / (rows + prior), 1)
            return sum(ordered[place] for place in places) / 2 * shrinkage

        others, table = np.maximum(counts - 1, 0), np.zeros((size, 6))
        table[:, [fields.LOWER, fields.MIDDLE, fields.UPPER]] = np.c_[
            median(0, others), median(0, counts), median(1, others)
        ]
        left = residuals - np.where(
            residuals >= table[entries, fields.MIDDLE], table[entries, fields.LOWER], table[entries, fields.UPPER]
        )
        table[:, fields.VARIANCE] = within / ((others if self._rows.own_row else counts) + prior)
        if not self._rows.own_row:
            table[:, fields.LOWER] = table[:, fields.UPPER] = table[:, fields.MIDDLE]
        self.tables.append(table)
        return left

    def of_rows(self, field: int) -> np.ndarray:
        values = [table[entries, field] for table, entries in zip(self.tables, self._entries, strict=True)]
        return np.reshape(values, self._entries.shape)

    def learn_typical(self, values: np.ndarray) -> None:
        """Each level's plain median, where it has rows enough for a fault not to be it."""
        for table, entries in zip(self.tables, self._entries, strict=True):
            ordered, starts, counts = _sorted_by_level(values, entries, len(table))
            table[:, fields.TYPICAL] = np.where(
                counts > 2, ordered[np.minimum(starts + counts // 2, len(ordered) - 1)], fields.LARGEST
            )

    def over_their_spread(self, sizes: np.ndarray) -> np.ndarray:
        """Learns how the errors' size differs among the first category's levels, and takes that out of `sizes`."""
        for table, entries in zip(self.tables[:1], self._entries, strict=False):
            ordered, starts, counts = _sorted_by_level(sizes, entries, len(table))
            upper = ordered[np.minimum(starts + 3 * np.maximum(counts - 1, 0) // 4, len(ordered) - 1)]
            # Three errors in four are within 1.5 times their mean size.
            table[:, fields.LOG_SPREAD] = (
                np.log(np.maximum(upper / 1.5, LEAST_SHARE_OF_ERROR)) * counts / (counts + RECURRING)
            )
            sizes = sizes / np.exp(table[entries, fields.LOG_SPREAD])
        return sizes


def _sorted_by_level(values: np.ndarray, entries: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values, where each level's start, and how many it has. UNKNOWN is many levels, and so counts none."""
    rising, counts = values.argsort(), np.bincount(entries, minlength=size)
    starts, counts[0] = counts.cumsum() - counts, 0
    return values[rising[entries[rising].astype(np.uint16).argsort(kind="stable")]], starts, counts
