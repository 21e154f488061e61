"""Numbers that stand for a missing value, such as -999."""

import re

import numpy as np
import polars as pl

_CODE = re.compile(r"-?(99+(\.9+)?|[1-8]999+|8888+|7777+|3276[78]|214748364[78])|65535|-[1-9]00+")
_HUGE = 1e30


def find_sentinels(columns: list[pl.Series]) -> dict[str, list[float]]:
    """A code looks like one, lies far from the column's other values, and is repeated in some column."""
    counts = {cells.name: _isolated_codes(cells) for cells in columns}
    repeated = {code for found in counts.values() for code, count in found.items() if count > 1}
    return {name: codes for name, found in counts.items() if (codes := sorted(repeated.intersection(found)))}


def _isolated_codes(cells: pl.Series) -> dict[float, int]:
    if not any(_looks_like_code(end) for end in (cells.min(), cells.max())):
        return {}
    values, counts = np.unique(cells.cast(pl.Float64).to_numpy(), return_counts=True)
    finite = np.isfinite(values)
    values, counts = values[finite], counts[finite]
    ends = [at for at in {0, 1, len(values) - 2, len(values) - 1} if 0 <= at < len(values)]
    suspects = [at for at in ends if _looks_like_code(values[at])]
    others = np.delete(values, suspects)
    return {float(values[at]): int(counts[at]) for at in suspects if _is_isolated(values[at], others)}


def _looks_like_code(value: object) -> bool:
    return isinstance(value, int | float) and (
        _HUGE <= abs(value) < np.inf or _CODE.fullmatch(f"{value:.{7 if value % 1 else 12}g}") is not None
    )


def _is_isolated(code: float, others: np.ndarray) -> bool:
    """`others` are distinct and sorted."""
    if len(others) < 2:
        # A switch between 0 and -100, or a price that is always 999, is no code.
        return code < 0 and code % 100 != 0
    low, high = np.quantile(others, [0.01, 0.99], method="nearest").tolist()
    gap = float(abs(others - code).min())
    if code < 0:
        return code < low and (gap > (high - low) / 2 or (others[0] >= 0 and len(others) > 10))
    return code > high and gap > (high - low) * (1 if code >= 999 else 3)
