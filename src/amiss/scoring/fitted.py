"""All that fitting learned, and its use on any input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from amiss.columns.schema import Schema
from amiss.errors import unknown
from amiss.options import READING_KEYWORDS, Settings, checked_rate
from amiss.reading.batches import is_large, read_batches, rows_on_disk
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions
from amiss.runtime import progress
from amiss.scoring.pool import Pool
from amiss.scoring.scanner import Scan, Scanner
from amiss.scoring.scorer import Scorer


@dataclass(eq=False, repr=False)
class Fitted:
    """All that fitting learned. `Model` adds what users do with it."""

    schema: Schema
    settings: Settings
    scorers: dict[str, Scorer | None]
    """One for each group (None if it had too few rows); without `by`, one under the name ""."""
    false_alarm_rate: float
    known_normal: bool
    source: str
    """The name of the data that it was fitted on."""
    pool: Pool | None = None
    """For a table with `by`: judges the groups that have no scorer."""
    _inputs: tuple[Path, ...] = ()
    """The files that it was fitted on or loaded from, which no output may replace."""
    _loaded_as: str = ""

    @property
    def every_scorer(self) -> list[Scorer]:
        return list(filter(None, [*self.scorers.values(), self.pool.scorer_of("") if self.pool else None]))

    def sizes(self) -> dict[str, int]:
        return {"columns": len(self.schema.features)}

    def check(self) -> None:
        if not 0 < self.false_alarm_rate < 1 or not self.every_scorer:
            raise ValueError("it has no rate or no scorer")

    def scanner(self, false_alarm_rate: float | None = None) -> Scanner:
        rate = self.false_alarm_rate if false_alarm_rate is None else checked_rate(false_alarm_rate)
        return Scanner(self.schema, dict(self.scorers), rate, self.known_normal, self.pool)

    def read_options(self, reading: dict[str, Any]) -> ReadOptions:
        for keyword in reading.keys() - READING_KEYWORDS:
            raise unknown("option for a fitted model", keyword, ["false_alarm_rate", *READING_KEYWORDS])
        return ReadOptions(**reading, learned=self.schema.learned_types)

    def scans(self, data: Any, reading: dict[str, Any], false_alarm_rate: float | None = None) -> Iterable[Scan]:
        """One scan; or for an input too large for memory, one for each batch."""
        options, scanner = self.read_options(reading), self.scanner(false_alarm_rate)
        if is_large(data):
            return _Batches(self, data, options, scanner.rate)
        with progress.task("Reading"):
            recording = self.schema.recording(read_table(data, options))
        return [scanner.scan(recording)]


@dataclass
class _Batches:
    """Reads and scans the input anew each time that it is iterated."""

    model: Fitted
    data: Any
    options: ReadOptions
    rate: float

    @cached_property
    def _total_rows(self) -> int:
        return rows_on_disk(self.data)

    def __iter__(self) -> Iterator[Scan]:
        scanner = replace(self.model.scanner(self.rate), total_rows=self._total_rows)
        with progress.task("Scanning in batches"):
            for table in read_batches(self.data, self.options):
                yield scanner.scan(scanner.schema.recording(table))
