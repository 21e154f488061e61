"""Puts columns of any shape on one footing."""

import numpy as np

from amiss.block import Kind
from amiss.kernels.table_scores import KNEE, LARGEST

# What a column that is mostly one value scores when it takes its usual other value, in spreads.
_STEP = 1.5


def medians_and_spreads(values: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spread is that of the middle half. Where those are all equal, it comes from the values that differ."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    low, median, high = (ordered[:, round(share * (len(values) - 1))] for share in (0.25, 0.5, 0.75))
    deviations = np.abs(ordered - median[:, None])
    step = deviations.sum(axis=1) / np.maximum(np.count_nonzero(deviations, axis=1), 1)
    spread = np.where((high > low) & (kinds == Kind.NUMBER), (high - low) / 1.349, step / _STEP)
    return median, np.where(spread > 0, spread, 1 / _STEP)


def scaled(values: np.ndarray, medians: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    return np.clip((values - medians) / spreads, -LARGEST, LARGEST).astype(np.float32)


def softened(plain: np.ndarray) -> np.ndarray:
    """Draws the tails in, so that one long-tailed column does not drown the others."""
    return 8 * KNEE * np.sinh(np.arcsinh(plain / KNEE) / 8)


def unsoftened(soft: np.ndarray) -> np.ndarray:
    return KNEE * np.sinh(8 * np.arcsinh(soft / (8 * KNEE)))
