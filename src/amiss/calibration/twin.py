"""A table without a reference: normal scores come from a simulated clean twin of the table."""

from dataclasses import replace

import numpy as np

from amiss.block import Block, Kind
from amiss.calibration.p_values import Calibrated, Calibration
from amiss.folds import sample_rows
from amiss.methods.contract import Method

_TWIN_ROWS = 20_000
_Z90 = 1.2816


def calibrate_on_twin(method: Method, block: Block, rng: np.random.Generator) -> Calibrated:
    method.fit(block)
    sample = block[sample_rows(len(block), 5000, rng)]
    real, twin = method.anomaly_score(sample), method.anomaly_score(clean_twin(sample, rng))
    return Calibrated(method, Calibration.of(twin - np.median(twin) + np.median(real)))


def clean_twin(block: Block, rng: np.random.Generator) -> Block:
    values = block.values[rng.integers(len(block), size=_TWIN_ROWS)]
    numbers = np.flatnonzero(block.kinds == Kind.NUMBER)
    real = block.values[:, numbers]
    normal_scores = np.sort(rng.normal(size=50 * len(real)))[25::50][real.argsort(axis=0).argsort(axis=0)]
    _, singular, directions = np.linalg.svd(normal_scores / np.sqrt(len(real)), full_matrices=False)
    z = (rng.normal(size=(_TWIN_ROWS, len(singular))) * singular) @ directions
    for j, column, draws in zip(numbers, real.T, z.T, strict=True):
        low, median, high = np.quantile(column, [0.1, 0.5, 0.9])
        if low < median < high:
            skew = np.log((high - median) / (median - low)) / _Z90 or 1e-9
            values[:, j] = median + (high - median) * np.expm1(skew * draws) / np.expm1(skew * _Z90)
    return replace(block, values=values, missing=None)
