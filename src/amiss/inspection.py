import os
from typing import Any

from amiss.columns.roles import survey
from amiss.explaining.reading import describe_reading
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
    table = read_table(data, reading)
    schema = survey(table, settings)
    return describe_reading(schema.recording(table), schema)
