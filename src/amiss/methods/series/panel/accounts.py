"""Which columns made a series' scores, and what they should have read."""

import numpy as np

from amiss.methods.contract import Explained
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Check


def explained(seasonal: Seasonal, checks: list[Check], rows: Residuals, parts: list[np.ndarray]) -> Explained:
    """`parts` has each check's, numbers and one × rows. A cell is expected as by the check that found most in it."""
    block, features = rows.block, seasonal.features
    contributions, others = np.zeros(block.values.shape), np.full(block.values.shape, np.nan)
    cells, most = np.full(rows.cells.shape, np.nan), np.full(rows.cells.shape, -1.0)
    for check, own in zip(checks, parts, strict=True):
        account, by_number, of_row = check.account(seasonal, rows), own[:-1], own[-1]
        if account.cleared is not None:
            by_number, of_row = by_number * ~account.cleared, of_row + (by_number * account.cleared).sum(axis=0)
        contributions[:, features] += by_number.T
        if account.shares is not None:
            shared = account.shares * of_row[:, None]
            contributions, by_number = contributions + shared, by_number + shared[:, features].T / 4
        if account.features is not None:
            others = account.features
        if account.cells is not None:
            by_number = np.where(account.is_surest, np.inf, by_number)
            better = (by_number > most) & ~np.isnan(account.cells)
            cells, most = np.where(better, account.cells, cells), np.where(better, by_number, most)
    if block.cells is None:
        others[:, features] = cells.T
        return Explained(contributions, others)
    expected = np.full((len(block), block.columns), np.nan)
    expected[:, block.sources[features]] = cells.T
    return Explained(contributions, others, expected)
