from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from amiss import progress
from amiss.large.source import blocks_of
from amiss.reading.table import ReadOptions
from amiss.scoring.blocks import BlockScanner
from amiss.scoring.scan import Scan


@dataclass
class ScannedBlocks:
    """Reads and scans the input anew each time that it is iterated."""

    data: Any
    options: ReadOptions
    new_scanner: Callable[[], BlockScanner]

    def __iter__(self) -> Iterator[Scan]:
        scanner = self.new_scanner()
        with progress.task("Scanning in blocks"):
            for table in blocks_of(self.data, self.options):
                yield scanner.scan(scanner.schema.recording(table))
