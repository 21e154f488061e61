"""Data too large for memory, as one table after another."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from amiss.reading.formats.databases import is_uri
from amiss.reading.formats.files import read_file, row_count, unpacked_size
from amiss.reading.joining import problems_naming_the_file
from amiss.reading.paths import STANDARD_INPUT
from amiss.reading.sources import listed, note_on_empty, read_source, sources_of
from amiss.reading.table import Problem, ReadOptions, Table

# Unpacked. A table takes a few times its size on disk while it is read and scanned whole.
LARGEST_IN_MEMORY = 250 << 20


def read_batches(data: Any, options: ReadOptions) -> Iterator[Table]:
    """The rows of `read_table`, in batches that are never empty. `first_rows` is (0,) where a file starts, else ().

    What cannot be read in batches comes as one. A column of whole numbers may have fractions in a later batch.
    """
    sources, partitions, notes = listed(data, options)
    options, empty = partitions.inside_files(options), []
    problems: list[Problem] = []
    held = None  # a batch waits for the next, since what follows may have no rows but something to say
    for number, source in enumerate(sources):
        is_file = isinstance(source, str) and not is_uri(source)
        rows, name = 0, ""
        for table in read_file(source, options, in_batches=True) if is_file else [read_source(source, options)]:
            notes += table.notes if rows or len(table) else []
            problems += problems_naming_the_file(table) if len(sources) > 1 else table.problems
            name, table.name = table.name, table.name if len(sources) == 1 else f"{len(sources):,} files"
            if all(table.content.shape):
                if held is not None:
                    yield held
                table = replace(table, first_rows=() if rows else (0,), notes=notes, problems=problems)
                held, rows, notes, problems = partitions.added_to(table, number), rows + len(table), [], []
        empty += [name] * (not rows)
    notes += note_on_empty(empty, len(sources))
    assert held is not None
    yield replace(held, notes=held.notes + notes, problems=held.problems + problems)


def is_large(data: Any) -> bool:
    return (size_on_disk(data) or 0) > LARGEST_IN_MEMORY


def size_on_disk(data: Any) -> int | None:
    """About how many bytes the files hold once unpacked. None unless all can be read in batches, and more than once."""
    sizes = [unpacked_size(Path(source)) if _is_file(source) else None for source in sources_of(data)]
    return None if None in sizes else sum(filter(None, sizes))


def rows_on_disk(data: Any) -> int:
    """About how many rows a large input has, found without parsing it."""
    return sum(row_count(Path(source)) for source in sources_of(data))


def _is_file(source: Any) -> bool:
    return isinstance(source, str) and not is_uri(source) and source != STANDARD_INPUT
