"""Gathers a series' lines of evidence, each scaled by its own normal sizes."""

import numpy as np

from amiss.numerics.compiling import kernel
from amiss.numerics.kernels.surprises import APART, START, TAIL_FIELDS, surprise_of

# A line's scale holds its tail's fields, then these. `OFFSET` is added to its surprise.
CENTRE, SPREAD, OFFSET, WEIGHT = range(TAIL_FIELDS, TAIL_FIELDS + 4)
SCALE_FIELDS = TAIL_FIELDS + 4
# The planes of `totals`.
BLEND, HIGHEST, SURPRISE = range(3)
# `HIGHEST` is a size over the start of its tail, and at least this for one that is apart.
SEEN_APART = 6


@kernel
def gather_lines(
    sizes: np.ndarray, scales: np.ndarray, places: np.ndarray, totals: np.ndarray, parts: np.ndarray
) -> None:
    """Add to `totals`, planes × tiers × rows, and to `parts`, tiers × columns × rows, unless that is empty.

    `places` has each line's tier and column.
    """
    for line in range(len(sizes)):
        scale, tier, column = scales[line], places[line, 0], places[line, 1]
        blend, highest, surprises = totals[BLEND, tier], totals[HIGHEST, tier], totals[SURPRISE, tier]
        for i, size in enumerate(sizes[line]):
            if not size > scale[CENTRE]:
                continue
            part, surprise = np.log1p((size - scale[CENTRE]) / scale[SPREAD]), 0.0
            blend[i] += scale[WEIGHT] * part
            if size > scale[START]:
                surprise = max(surprise_of(size, scale) + scale[OFFSET], 0)
                height = max(size / scale[START], SEEN_APART * (size >= scale[APART]))
                highest[i], surprises[i] = max(highest[i], height), max(surprises[i], surprise)
            if parts.size:
                parts[tier, column, i] += part**4 * (1 + surprise)
