"""What a model learned, as plain data."""

from typing import Any

import numpy as np

from amiss.columns.schema import Column, Schema
from amiss.scoring.scorer import Scorer


def describe_method(scorers: list[Scorer], schema: Schema) -> dict[str, Any]:
    if not scorers:
        return {"name": None, "models": 0}
    method = scorers[0].method
    wild = np.sum([scorer.encoder.wild for scorer in scorers], axis=0)
    facts: dict[str, Any] = {
        "name": scorers[0].own_method.name,
        "models": len(scorers),
        "training_rows": sum(scorer.training_rows for scorer in scorers),
        "fitted_rows": sum(scorer.fitted_rows for scorer in scorers),
        "wild_values": {c.name: int(count) for c, count in zip(schema.features, wild, strict=True) if count},
        "learned": method.describe() if len(scorers) == 1 else {},
    }
    if "centres" in facts["learned"]:
        centres = scorers[0].encoder.decode(facts["learned"]["centres"])
        facts["learned"]["centres"] = [
            {column.name: _cell(column, cell) for column, cell in zip(schema.features, centre, strict=True)}
            for centre in centres.tolist()
        ]
    return facts


def _cell(column: Column, cell: float) -> float | str | None:
    if not np.isfinite(cell):
        return None
    return cell if column.levels is None else column.levels[int(cell)]
