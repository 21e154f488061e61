"""Fits a method on a series. Its normal scores come from stretches that it did not fit."""

from typing import NamedTuple

import numpy as np

from amiss.calibration.margins import DRIFT_MARGIN, at_least, with_margin
from amiss.calibration.p_values import Calibration
from amiss.errors import AmissError
from amiss.methods.contract import Calibrated, Method
from amiss.methods.series.suspects import displaced_rows, isolated_rows, suspect_rows, widened
from amiss.numerics.block import Block
from amiss.numerics.folds import forward_folds, only, spread_stretches, with_lead_in
from amiss.numerics.windows import rows_since_start
from amiss.runtime.threads import in_parallel, pieces

# Without a reference no later rows can drift, but setting rows aside has cut the scores' tail short.
_MARGIN_WITHIN = 1.2
# In interquartile ranges. A fault that was set aside stands out far more than it did; a long tail only somewhat more.
_FIRST_FENCE, _LATER_FENCE = 1.75, 3.0
_ROUNDS = 3
_SPIKE_REACH = 15
_STRETCHES = 12
_MOST_OWN_ROWS = 100_000
_LONG_SERIES = 50_000
_ENOUGH_SCORES = 200_000
_ROWS_PER_STRETCH = 10_000
_NO_HISTORY = "No row has enough rows before it. Sort the rows by time, give more, or lower the window."


class _Scores(NamedTuple):
    values: np.ndarray
    """Rows × 1, or × 2 with the warning score of a method that forecasts."""
    judged: np.ndarray


def fit_series(method: Method, block: Block, known_normal: bool) -> Calibrated:
    if known_normal and block.starts_given({}).all():
        raise AmissError(_NO_HISTORY)
    if method.sets_own_limit:
        own = method.fit(block, known_normal=known_normal).fitted_scores
        error = float(own.mean()) if known_normal and own is not None else None
        return Calibrated(method, Calibration.of_surprises(len(block)), None, error)
    if known_normal:
        normal, error = _on_later_rows(method, block)
    else:
        (method, normal), error = _on_unsuspected_rows(method, block), None
    if not len(normal):
        raise AmissError(_NO_HISTORY)
    calibration, *warning = map(Calibration.of, with_margin(normal, DRIFT_MARGIN if known_normal else _MARGIN_WITHIN).T)
    return Calibrated(method, calibration, warning[0] if warning else None, error)


def _on_later_rows(method: Method, block: Block) -> tuple[np.ndarray, float | None]:
    """With a reference: normal scores, and the mean error. Rows later than those fitted show their drift too."""
    folds = forward_folds(len(block))
    if method.refits:
        method.fit(block)
        fits = in_parallel(lambda fold: (_refitted(method, block[fold[0]], True), fold[1]), folds, block.values.size)
    else:
        past, future = folds[-1]
        fits = [(method.fit(block[past]), future)]
    normal, errors = [], []
    for fitted, future in fits:
        rows, lead_in = with_lead_in(future, max(fitted.memory, fitted.warm_up))
        values, judged = _scores(fitted, block[rows])
        normal.append(values[lead_in:][judged[lead_in:]])
        own = fitted.errors(block[rows][:_MOST_OWN_ROWS]) if fitted.reconstructs else values[:, 0]
        errors.append(own[lead_in:][judged[lead_in : len(own)]])
    later = np.concatenate(normal)
    values, judged = _scores(method, only(block, spread_stretches(len(block), _MOST_OWN_ROWS)))
    if not len(later) or not judged.any():
        return later, None
    return at_least(later, values[judged]), float(np.concatenate(errors).mean())


def _on_unsuspected_rows(method: Method, block: Block) -> tuple[Method, np.ndarray]:
    """Without a reference: fit, set aside what stands out, and fit again until that settles.

    The rows set aside are judged by a fit that has not seen them. So that this alone does not get them flagged,
    the normal scores come from a fit that has not seen a quarter of the others either.
    """
    mostly = np.arange(len(block)) * _STRETCHES // len(block) % 4 != 2
    isolated = isolated_rows(block)
    aside = isolated | displaced_rows(block)
    method.fit(only(block, ~aside if method.refits else mostly & ~aside), known_normal=False)
    values, judged = _scores(method, block)
    judged |= not judged.any()
    undisturbed = judged & ~widened(isolated, min(method.memory, _SPIKE_REACH))
    judged = undisturbed if 4 * undisturbed.sum() > judged.sum() else judged
    suspect = suspect_rows(values[:, 0], judged, _FIRST_FENCE)
    for _ in range(_ROUNDS * method.refits):
        if _has_settled(aside, isolated | suspect, suspect.sum() // 10):
            break
        aside = isolated | suspect
        method = _refitted(method, only(block, ~aside), False, afresh=True)
        values = _scores(method, block).values
        suspect = suspect_rows(values[:, 0], judged, _LATER_FENCE)
    if aside.any() and method.refits:
        values, scored = _scores(_refitted(method, only(block, mostly & ~aside), False), block, _ENOUGH_SCORES)
        judged = judged & scored if (judged & scored).any() else judged
    normal = judged & ~suspect
    return method, values[normal if normal.any() else judged]


def _has_settled(aside: np.ndarray, wanted: np.ndarray, slack: int) -> bool:
    """A long series has rows to spare, so a few that were set aside for nothing are not worth another fit."""
    spare = len(aside) // 20 * (len(aside) > _LONG_SERIES)
    return int((wanted & ~aside).sum()) + max(int((aside & ~wanted).sum()) - spare, 0) <= slack


def _refitted(method: Method, block: Block, known_normal: bool, *, afresh: bool = False) -> Method:
    """Where these rows are too few for the method, as for a long window, the fit at hand must serve."""
    try:
        fresh = method.unfitted() if afresh else method.for_refit(len(block))
        return fresh.fit(block, known_normal=known_normal) if len(block) > 1 else method
    except AmissError:
        return method


def _scores(method: Method, block: Block, most: int | None = None) -> _Scores:
    """A long series is scored in stretches side by side. Beyond about `most` rows, some are left unjudged."""
    stretches = pieces(len(block), max(_ROWS_PER_STRETCH, 20 * method.memory))
    stretches = stretches[:: max(1, len(block) // (most or len(block)))]

    def score(at: slice) -> np.ndarray:
        rows, lead_in = with_lead_in(at, method.memory)
        scores, _, extras = method.score_in_pieces(block[rows])
        return (np.column_stack([scores, extras["warning"]]) if "warning" in extras else scores[:, None])[lead_in:]

    parts = in_parallel(score, stretches)
    values, scored = np.zeros((len(block), parts[0].shape[1])), np.zeros(len(block), bool)
    for at, part in zip(stretches, parts, strict=True):
        values[at], scored[at] = part, True
    return _Scores(values, scored & (rows_since_start(block.starts_given({})) >= method.warm_up))
