"""A sample of a table's rows, laid out flat for the map."""

from typing import Any

import numpy as np
import polars as pl

from amiss.columns.schema import Column
from amiss.methods.table.pca import PCA
from amiss.scoring.scorer import Scorer

_MOST_FEATURES = 200
_MOST_CLUSTERS = 24


def flat_map(sample: pl.DataFrame, scorers: list[Scorer], columns: list[Column]) -> dict[str, Any] | None:
    """The plane in which ordinary rows differ most. Far rows are drawn nearer, so that one cannot squash the rest."""
    sample = sample.filter(pl.col("spaced") | pl.col("flagged"))
    encoder, flagged = scorers[0].encoder, sample["flagged"].to_numpy()
    values = encoder.encode(np.ascontiguousarray(sample["cells"].to_numpy().T)).block.values
    if len(columns) < 2 or len(values) < 3:
        return None
    ordinary = values[~flagged] if (~flagged).sum() > 2 else values
    middle, spread = np.median(ordinary, axis=0), np.median(ordinary.std(axis=0)) or 1

    def softened(rows: np.ndarray) -> np.ndarray:
        return np.arcsinh((rows - middle) / (3 * spread))

    widest = np.argsort(-softened(ordinary).std(axis=0), kind="stable")[:_MOST_FEATURES]
    plane = PCA(2).fit(softened(ordinary)[:, widest])
    x, y = plane.encode(softened(values)[:, widest]).T
    centres = scorers[0].method.describe().get("centres") if len(scorers) == 1 else None
    clustered = centres is not None and len(centres) <= _MOST_CLUSTERS
    weights = [np.bincount(encoder.sources[widest], axis**2) for axis in plane.components_]
    return {
        "points": sample.select("row", "flagged", "cluster").with_columns(
            x=x, y=y, cluster=pl.col("cluster") * int(clustered)
        ),
        "centres": plane.encode(softened(np.asarray(centres))[:, widest]) if clustered else np.zeros((0, 2)),
        "axes": [[columns[j].name for j in np.argsort(-weight)[:2]] for weight in weights],
    }
