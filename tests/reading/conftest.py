import pytest

from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def table_of(saved):
    return lambda content, name="data.csv", **options: read_table(saved(content, name), ReadOptions(**options))
