"""A series: normal scores come from rows later than those that the method fitted."""

import numpy as np

from amiss.block import Block
from amiss.calibration.p_values import Calibrated, Calibration
from amiss.clock import rows_since_start
from amiss.folds import forward_folds
from amiss.methods.contract import Method


def calibrate_forward(method: Method, block: Block, rng: np.random.Generator) -> Calibrated:
    folds = forward_folds(len(block))
    if method.refits:
        method.fit(block)
        fits = [(method.for_refit(past.stop).fit(block[past]), future) for past, future in folds]
    else:
        past, future = folds[-1]
        fits = [(method.fit(block[past]), future)]
    scores, warnings = [], []
    for fitted, future in fits:
        lead_in = min(future.start, fitted.memory)
        ahead = block[future.start - lead_in : future.stop]
        scored = fitted.score_block(ahead, {})
        judged = np.flatnonzero(rows_since_start(ahead.starts_given({})) >= fitted.warm_up)
        judged = judged[judged >= lead_in]
        scores.append(scored.scores[judged])
        if "warning" in scored.extras:
            warnings.append(scored.extras["warning"][judged])
    warning = Calibration.of(np.concatenate(warnings)) if warnings else None
    return Calibrated(method, Calibration.of(np.concatenate(scores)), warning)
