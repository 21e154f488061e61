"""The default method on a series. Its time should be linear in the rows, so there are two lengths."""

from collections.abc import Iterator
from functools import cache

import numpy as np

import amiss
from benchmarks.counterparts import forest
from benchmarks.race import Race
from benchmarks.size import scaled_rows

CHANNELS, REFERENCE_ROWS = 20, 20_000


def channels(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    waves = np.sin(np.arange(count)[:, None] / rng.uniform(5, 50, 4))
    return waves @ rng.normal(size=(4, CHANNELS)) + 0.3 * rng.normal(size=(count, CHANNELS))


def races() -> Iterator[Race]:
    values = channels(scaled_rows(REFERENCE_ROWS) + 4 * scaled_rows(1e6))
    reference, later = np.split(values, [scaled_rows(REFERENCE_ROWS)])
    model, fitted = amiss.fit(reference, time=True), cache(lambda: forest(reference))
    quarter = later[: len(later) // 4]
    peers = {"PyOD IForest": lambda: fitted().decision_function(quarter)}
    yield Race(
        "series auto: score 20 channels", lambda: model.scan(quarter).rows, peers, 2, warm_peers=True, rows=len(quarter)
    )
    yield Race("series auto: score four times the rows", lambda: model.scan(later).rows, {}, rows=len(later))
    yield Race(
        "series auto: fit and score without a reference",
        lambda: amiss.scan(quarter, time=True).rows,
        {"PyOD IForest": lambda: forest(quarter).decision_scores_},
        target=2,
        rows=len(quarter),
    )
