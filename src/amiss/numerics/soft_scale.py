"""Puts columns of any shape on one footing."""

import numpy as np

from amiss.numerics import columnwise
from amiss.numerics.block import Kind
from amiss.runtime.threads import row_pieces

LARGEST = 1e12
"""Scaled values stop here, so that their squares fit in single precision."""
KNEE = 3.0
"""Soft values grow in proportion up to about this many spreads, then as the eighth root."""
# What a column that is mostly one value scores when it takes its usual other value, in spreads.
_STEP = 1.5
# An eighth of the middle half that is this many times as wide as the usual one spans a gap.
_EMPTY = 12
# Dividing by a smaller spread could overflow.
_NO_SPREAD = 1e-100


def medians_and_spreads(values: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spread is that of the middle half. Where those are all equal, it comes from the values that differ."""
    ordered = columnwise.sorted_columns(values)
    middle = ordered[:, np.round(np.linspace(0.25, 0.75, 9) * (len(values) - 1)).astype(int)]
    median, eighths = middle[:, 4], np.diff(middle)
    # The empty ground between two clusters is no part of the spread, or a row that lay there would look near to both.
    empty = (eighths > _EMPTY * np.median(eighths, axis=1, keepdims=True)) & eighths.all(axis=1, keepdims=True)
    width = (eighths * ~empty).sum(axis=1)
    spread = width / 1.349
    for j in np.flatnonzero((width < _NO_SPREAD) | (kinds != Kind.NUMBER)):
        deviations = ordered[j][ordered[j] != median[j]] - median[j]
        spread[j] = np.abs(deviations).sum() / max(len(deviations), 1) / _STEP
    return median, np.where(spread >= _NO_SPREAD, spread, 1 / _STEP)


def scaled(values: np.ndarray, medians: np.ndarray, spreads: np.ndarray, largest: float = LARGEST) -> np.ndarray:
    plain = np.empty(values.shape, np.float32)
    for at in row_pieces(*values.shape):
        piece = values[at] - medians
        piece /= spreads
        plain[at] = piece.clip(-largest, largest, out=piece)
    return plain


def softened(plain: np.ndarray, knee: float = KNEE) -> np.ndarray:
    """Draws the tails in, so that one long-tailed column does not drown the others."""
    return 8 * knee * np.sinh(np.arcsinh(plain / knee) / 8)


def unsoftened(soft: np.ndarray, knee: float) -> np.ndarray:
    return knee * np.sinh(8 * np.arcsinh(soft / (8 * knee)))
