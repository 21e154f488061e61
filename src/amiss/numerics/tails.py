"""How rare a size is among its own kind, when some of that kind may be faults.

A tail is a generalised Pareto distribution through two quantiles that faults seldom reach. Sizes that a gap parts
from the others are left out of it, so that faults neither lengthen the tail nor hide each other.
"""

import numpy as np

from amiss.numerics.gaps import RECURRING, SHORT, USUAL_SPACING, count_apart, unseen_reach
from amiss.numerics.kernels.surprises import APART, BONUS, SCALE, SHAPE, START, SURPRISE, TAIL_FIELDS

CLEAR_SURPRISE = 25.0
"""Added beyond a gap. A surprise is −ln p, so this is beyond chance in a file of any size."""
_OUTER_SHARE = 0.01
# Measured this near the bulk, a tail looks lighter than it is: Student's t with 4 degrees shows 0.07 for its 0.25.
_SHAPE_ALLOWANCE = 0.2
# Over the number of sizes beyond the outer quantile: a few cannot show a tail to be lighter.
_LEAST_SHAPE = 1.5
_TINY = 1e-100
_ENOUGH_SIZES = 1000


def fit_tail(
    sizes: np.ndarray,
    least: float,
    *,
    normal_up_to: float = 0.0,
    only_if_short: bool = False,
    caution: float = 1.0,
    tests: int = 1,
    spacing: float = USUAL_SPACING,
    one_side: bool = False,
    ways: np.ndarray | None = None,
) -> np.ndarray:
    """The fields of `kernels.surprises`, for sizes of 0 or more.

    The bulk is taken to reach at least to `least`. Sizes up to `normal_up_to` are known to be no faults. With less
    `caution`, the tail is taken to be less heavy. The other keywords are those of `count_apart`.
    """
    falling, least = np.sort(sizes)[::-1].astype(np.float64), max(least, _TINY)
    ways = None if ways is None else ways[:, np.argsort(-sizes)]
    count = count_apart(
        falling,
        least,
        normal_up_to,
        only_if_short=only_if_short,
        tests=tests,
        spacing=spacing,
        one_side=one_side,
        ways=ways,
    )
    tail = _through_quantiles(falling[count:], least, normal_up_to, caution, spacing * (spacing > USUAL_SPACING))
    if count:
        tail[APART] = np.sqrt(falling[count - 1]) * np.sqrt(max(falling[count], falling[count - 1] / 4))
    else:
        tail[APART] = apart_from(falling, tail[START], one_side=one_side)
    return tail


def apart_from(sizes: np.ndarray, start: float, *, one_side: bool = False) -> float:
    """Where a later size would stand apart from these: the longer their tail and the fewer they are, the farther."""
    highest = sizes.max(initial=start)
    length = min(highest / start, 1e50)
    return float(max(highest * max(length**3 / 4, SHORT), start * unseen_reach(len(sizes), length, one_side=one_side)))


def chance_of_heavy_tail(sizes: np.ndarray) -> float:
    """That these are the sizes of Student's t with 3 degrees and not of normal errors, at even odds beforehand."""
    squares = np.square(sizes[:: 1 + len(sizes) // _ENOUGH_SIZES].clip(max=1 / _TINY))
    if not squares.any():
        return 0.0
    squares /= squares.mean()
    variances = np.geomspace(0.02, 1, 12)[:, None]
    by_t = np.log(4 / (3 * np.pi**2 * variances)) / 2 - 2 * np.log1p(squares / (3 * variances))
    log_odds = by_t.sum(axis=1).max() + len(squares) * np.log(2 * np.pi * np.e) / 2
    return float((1 + np.tanh(log_odds / 2)) / 2)


def _through_quantiles(
    falling: np.ndarray, least: float, normal_up_to: float, caution: float, least_shape: float
) -> np.ndarray:
    """With the outer share the square of the inner, the ratio of the two quantiles gives the shape (after Pickands)."""
    falling = falling if len(falling) > 3 else np.zeros(4)
    rank = min(max(5, int(_OUTER_SHARE * len(falling))), len(falling) // 4)
    share = np.sqrt(rank / len(falling))
    inner = max(falling[int(share * len(falling))], least)
    outer = max(falling[rank], 1.5 * inner)
    if outer == 1.5 * least and len(falling) > RECURRING**2:
        share = np.sqrt(_OUTER_SHARE)  # no quantile counts, so neither may the number of sizes
    shape = max(
        np.log(outer / inner - 1) / -np.log(share) + caution * (_SHAPE_ALLOWANCE + 1 / rank),
        _LEAST_SHAPE / rank,
        least_shape,
    )
    tail = np.zeros(TAIL_FIELDS)
    tail[[START, SURPRISE, SHAPE, BONUS]] = inner, -np.log(share), np.clip(shape, 0.02, 2), CLEAR_SURPRISE
    tail[SCALE] = (outer - inner) * tail[SHAPE] / (share ** -tail[SHAPE] - 1)
    if normal_up_to > outer:
        reached = np.clip(np.count_nonzero(falling >= normal_up_to), 1, rank) / len(falling)
        tail[SCALE] = max(tail[SCALE], (normal_up_to - inner) * tail[SHAPE] / ((share / reached) ** tail[SHAPE] - 1))
    return tail
