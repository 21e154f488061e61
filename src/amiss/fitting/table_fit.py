"""Fits a method on a table, and finds what its scores on normal rows look like."""

from itertools import islice

import numpy as np

from amiss import progress
from amiss.block import Block
from amiss.calibration.p_values import Calibrated, Calibration
from amiss.calibration.twin import twin_calibration
from amiss.folds import Split, shuffled_folds, without_copies
from amiss.methods.contract import Method
from amiss.threads import in_parallel

ENOUGH_SCORES = 20_000
_FOLDS = 5


def fit_table(method: Method, block: Block, known_normal: bool, rng: np.random.Generator) -> Calibrated:
    """With a reference, normal scores come from rows that the method did not fit."""
    if not known_normal:
        method.fit(block, known_normal=False)
        return Calibrated(method, twin_calibration(method.anomaly_score, block, rng))
    distinct = without_copies(block.values)
    spare = len(distinct) - (method.most_rows or len(distinct))
    if not method.refits or spare >= ENOUGH_SCORES // 2:
        held = max(1, spare, min(len(distinct) // _FOLDS, ENOUGH_SCORES))
        held_rows, fit_rows = np.split(rng.permutation(distinct), [held])
        return _calibrated(method, [_held_out(method.fit(block[np.sort(fit_rows)]), block[held_rows])])
    method.fit(block)
    folds = list(islice(shuffled_folds(len(distinct), _FOLDS, rng), -(-ENOUGH_SCORES * _FOLDS // len(distinct))))
    with progress.task("Calibrating", len(folds)) as advance:

        def refit(fold: Split) -> np.ndarray:
            fit_rows, held_rows = (distinct[rows] for rows in fold)
            scores = _held_out(method.for_refit(len(fit_rows)).fit(block[fit_rows]), block[held_rows])
            advance(1)
            return scores

        return _calibrated(method, in_parallel(refit, folds, block.values.size))


def _held_out(fitted: Method, block: Block) -> np.ndarray:
    """Each row's score and error."""
    scores = fitted.anomaly_score(block)
    return np.column_stack([scores, fitted.errors(block) if fitted.reconstructs else scores])


def _calibrated(method: Method, folds: list[np.ndarray]) -> Calibrated:
    scores, errors = np.concatenate(folds).T
    return Calibrated(method, Calibration.of(scores), held_out_error=float(errors.mean()))
