"""The default method on a series. Its time should be linear in the rows, so there are two lengths."""

from collections.abc import Iterator

import numpy as np
from pyod.models.iforest import IForest

import amiss
from benchmarks.race import Race

CHANNELS, REFERENCE_ROWS = 20, 20_000


def channels(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    waves = np.sin(np.arange(count)[:, None] / rng.uniform(5, 50, 4))
    return waves @ rng.normal(size=(4, CHANNELS)) + 0.3 * rng.normal(size=(count, CHANNELS))


def races(size: float) -> Iterator[Race]:
    values = channels(REFERENCE_ROWS + max(400, int(4e6 * size)))
    reference, later = np.split(values, [REFERENCE_ROWS])
    model, forest = amiss.fit(reference, time=True), IForest(n_jobs=-1, random_state=0).fit(reference)
    quarter = later[: len(later) // 4]
    peers = {"PyOD IForest": lambda: forest.decision_function(quarter)}
    yield Race("series auto: score 20 channels", lambda: model.scan(quarter).rows, peers, target=2, rows=len(quarter))
    yield Race("series auto: score four times the rows", lambda: model.scan(later).rows, {}, rows=len(later))
    yield Race(
        "series auto: fit and score without a reference",
        lambda: amiss.scan(quarter, time=True).rows,
        {"PyOD IForest": lambda: IForest(n_jobs=-1, random_state=0).fit(quarter).decision_scores_},
        target=2,
        rows=len(quarter),
    )
