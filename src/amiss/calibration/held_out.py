"""A table with a reference: normal scores come from rows that the method did not fit."""

import numpy as np

from amiss import progress
from amiss.block import Block
from amiss.calibration.p_values import Calibrated, Calibration
from amiss.folds import shuffled_folds, without_copies
from amiss.methods.contract import Method

ENOUGH_SCORES = 20_000
_FOLDS = 5


def calibrate_on_held_out(method: Method, block: Block, rng: np.random.Generator) -> Calibrated:
    distinct = without_copies(block.values)
    spare = len(distinct) - (method.most_rows or len(distinct))
    if not method.refits or spare >= ENOUGH_SCORES // 2:
        held = max(spare, min(len(distinct) // _FOLDS, ENOUGH_SCORES))
        held_rows, fit_rows = np.split(rng.permutation(distinct), [held])
        method.fit(block[np.sort(fit_rows)])
        return Calibrated(method, Calibration.of(method.anomaly_score(block[held_rows])))
    method.fit(block)
    scores: list[np.ndarray] = []
    with progress.task("Calibrating", _FOLDS) as advance:
        for fit_rows, held_rows in shuffled_folds(len(distinct), _FOLDS, rng):
            refitted = method.for_refit(len(fit_rows)).fit(block[distinct[fit_rows]])
            scores.append(refitted.anomaly_score(block[distinct[held_rows]]))
            advance(1)
            if sum(map(len, scores)) >= ENOUGH_SCORES:
                break
    return Calibrated(method, Calibration.of(np.concatenate(scores)))
