import os
from collections import Counter
from typing import Any

import numpy as np

from amiss.columns.roles import survey
from amiss.explaining.reading import describe_reading, merged_reading
from amiss.large.sampling import sample_table
from amiss.large.source import blocks_of, is_large
from amiss.reading import read_table
from amiss.reading.table import ReadOptions
from amiss.settings import Settings
from amiss.storage.archive import is_archive


def inspect(data: Any, **keywords: Any) -> dict[str, Any]:
    """How a table is read and what a scan would do with each column, or what a model file holds."""
    if isinstance(data, str | os.PathLike) and (is_archive(data) or os.fspath(data).endswith(".amiss")):
        from amiss.model import load  # slow to import, and not needed for data

        return load(data).summary()
    reading = ReadOptions.taken_from(keywords)
    settings = Settings.from_keywords(keywords)
    if not is_large(data):
        table = read_table(data, reading)
        schema = survey(table, settings)
        return describe_reading(schema.recording(table), schema)
    schema = sample_table(blocks_of(data, reading), settings, needs_series=False).schema
    described: dict[str, Any] = {}
    missing = Counter[str]()
    for table in blocks_of(data, reading):
        recording = schema.recording(table)
        counts = {cells.name: cells.null_count() for cells in table.frame()}
        for column, cells in zip(schema.features, recording.columns, strict=True):
            counts[column.name] = int(np.isnan(cells[:]).sum())
        missing.update(counts)
        described = merged_reading(described, describe_reading(recording, schema))
    return described | {"columns": [column | {"missing": missing[column["name"]]} for column in described["columns"]]}
