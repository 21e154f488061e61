"""Each block of a series is judged by a model of the rows before it."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from amiss.columns.recording import Recording
from amiss.scoring.scorer import Scorer
from amiss.scoring.stretch import Stretch
from amiss.scoring.timeline import Timeline
from amiss.threads import in_parallel


def forward_stretches(
    recording: Recording,
    group: str,
    rows: np.ndarray,
    blocks: int,
    sliding: int | None,
    train: Callable[[np.ndarray], Scorer | None],
) -> list[Stretch]:
    """`blocks` equal blocks, after one more that is only learned from. `sliding` limits the blocks learned from."""
    edges = np.linspace(0, len(rows), blocks + 2).astype(int)

    def stretch(number: int) -> Stretch:
        start, stop = edges[number : number + 2]
        oldest = edges[max(0, number - sliding)] if sliding else 0
        scorer = train(rows[oldest:start]) if number else None
        lead_in = 0 if scorer is None else min(start, max(scorer.method.memory, scorer.method.warm_up, 1))
        own = rows[start - lead_in : stop]
        return Stretch(group, scorer, own, Timeline.of(recording, own, scorer.step if scorer else None), lead_in)

    return in_parallel(stretch, [n for n, (start, stop) in enumerate(pairwise(edges)) if stop > start])
