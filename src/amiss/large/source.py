from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amiss.reading.blocks import read_blocks, size_on_disk
from amiss.reading.sources import sources_of
from amiss.reading.table import ReadOptions, Table

# Unpacked. A table takes a few times its size on disk while it is read and scanned whole.
LARGEST_IN_MEMORY = 250 << 20


def is_large(data: Any) -> bool:
    return (size_on_disk(data) or 0) > LARGEST_IN_MEMORY


def blocks_of(data: Any, options: ReadOptions) -> Iterator[Table]:
    """Each block bears the name of the whole input."""
    files = len(sources_of(data))
    for table in read_blocks(data, options):
        yield table if files == 1 else replace(table, name=f"{files:,} files")
