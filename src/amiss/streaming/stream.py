from collections.abc import Iterator
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from amiss import clock
from amiss.calibration.p_values import SMALLEST_P
from amiss.choices import ACCEPT_AFTER
from amiss.columns.recording import Recording
from amiss.errors import require_count
from amiss.explaining.tables import row_table_with_reasons
from amiss.reading import read_table
from amiss.saveable import saved
from amiss.scoring.scan import UNKNOWN_GROUP_SCORE, Scan
from amiss.scoring.tail import Tail
from amiss.streaming.adapting import REVIEW_ROWS, Adapter
from amiss.streaming.row import RowReader

if TYPE_CHECKING:
    from amiss.model import Model

_STARTS = np.array([False]), np.array([True])
_COLD = Tail()


class Judgement(NamedTuple):
    score: float
    p_value: float
    is_anomaly: bool
    warming_up: bool = False
    warning: bool = False
    new_normal: bool = False
    """With this row, a lasting change was accepted as normal."""


@saved("stream")
class StreamState:
    rows: int = 0
    tails: dict[str, Tail] = field(default_factory=dict)
    adapters: dict[str, Adapter] = field(default_factory=dict)


class Stream:
    """Judges rows in the order pushed. `Model.stream` makes one; use it from one thread at a time."""

    def __init__(
        self,
        model: "Model",
        adapt: bool = False,
        accept_after: int = ACCEPT_AFTER,
        false_alarm_rate: float | None = None,
        state: StreamState | None = None,
    ) -> None:
        require_count("accept_after", accept_after, least=REVIEW_ROWS)
        state = state or StreamState()
        self._base, self._adapt, self._accept_after = model, adapt, accept_after
        self._reader, self._adapters = RowReader(model.schema), state.adapters
        self._scanner = replace(model.scanner(false_alarm_rate), tails=state.tails, rows=state.rows)
        for group, adapter in self._adapters.items():
            if (base := model.scorers[group]) is not None:
                self._scanner.scorers[group] = adapter.applied_to(base)

    @property
    def model(self) -> "Model":
        """The model as adapted so far. It can be saved like any other."""
        return replace(self._base, scorers=dict(self._scanner.scorers))

    @property
    def state(self) -> StreamState:
        return StreamState(self._scanner.rows, self._scanner.tails, self._adapters)

    def push(self, row: Any) -> Judgement:
        """Judge one row: a dict, or a 1-D array in the order of the model's columns."""
        cells, time, group = self._reader.read(row)
        scanner = self._scanner
        scanner.rows += 1
        scorer = scanner.scorers.get(group)
        if scorer is None:
            known = group in scanner.scorers
            return Judgement(0.0, 1.0, False, True) if known else Judgement(UNKNOWN_GROUP_SCORE, SMALLEST_P, True)
        times = starts = None
        tail, age = scanner.tails.get(group, _COLD), 0
        if scanner.schema.series:
            age = tail.age
            if time is not None:
                time = time if time != clock.NO_TIME else tail.time if tail.time != clock.NO_TIME else 0
                times = np.array([time])
                age = 0 if tail.time != clock.NO_TIME and clock.is_break(time - tail.time, scorer.step) else age
            starts = _STARTS[not age]
        scores, p_values, extras, state = scorer.judge(cells, times, starts, tail.state)
        if starts is not None:
            scanner.tails[group] = tail.extended(cells, times, age + 1, state, scorer.method)
        p_value, warming_up = float(p_values[0]), starts is not None and age < scorer.method.warm_up
        flagged = p_value <= scanner.rate
        warning = "warning" in extras and not warming_up and bool(extras["warning"][0] <= scanner.rate)
        accepted = self._adapt and self._learn(group, cells, times, starts, np.array([flagged]))
        return Judgement(float(scores[0]), p_value, flagged, warming_up, warning, accepted)

    def push_many(self, rows: Any) -> pl.DataFrame:
        """Judge the next rows: any table, or a list of dicts. Gives `Findings.rows`, with reasons."""
        if isinstance(rows, list) and rows and isinstance(rows[0], dict):
            rows = pl.DataFrame(rows, infer_schema_length=None, strict=False)
        recording = self._base.schema.recording(read_table(rows, self._base.read_options({})))
        tables = []
        for scan, accepted in self.scans(recording):
            tables.append(row_table_with_reasons(scan))
            if self._adapt:
                tables[-1] = tables[-1].with_columns(new_normal=np.isin(np.arange(len(scan.scores)), accepted))
        return pl.concat(tables, how="diagonal_relaxed")

    def scans(self, recording: Recording) -> Iterator[tuple[Scan, list[int]]]:
        """The next rows, scanned; with each scan, those of its rows at which a new normal was accepted."""
        recording = replace(recording, table=replace(recording.table, first_rows=()))
        for part in self._parts(recording):
            scan, accepted = self._scanner.scan(part), []
            for stretch in scan.stretches if self._adapt else ():
                rows, timeline = stretch.rows, stretch.timeline
                if self._learn(stretch.group, part.cells(rows), timeline.times, timeline.starts, scan.flags[rows]):
                    accepted.append(int(rows[-1]))
            yield scan, sorted(accepted)

    def _parts(self, recording: Recording) -> Iterator[Recording]:
        """Cut where a group is due for review, so that adapting does not depend on how the rows arrive."""
        if not self._adapt:
            yield recording
            return
        ends = {len(recording)}
        for group, rows in recording.rows_by_group().items():
            seen = self._adapters[group].seen if group in self._adapters else 0
            ends.update((rows[REVIEW_ROWS - 1 - seen % REVIEW_ROWS :: REVIEW_ROWS] + 1).tolist())
        start = 0
        for end in sorted(ends):
            yield recording[start:end]
            start = end

    def _learn(
        self, group: str, cells: np.ndarray, times: np.ndarray | None, starts: np.ndarray | None, flags: np.ndarray
    ) -> bool:
        base, scanner = self._base.scorers.get(group), self._scanner
        if base is None:
            return False
        if group not in self._adapters:
            self._adapters[group] = Adapter.fresh(base)
        adapter = self._adapters[group]
        adapter.see(cells, times, starts, flags)
        if adapter.seen % REVIEW_ROWS:
            return False
        accepted, state = adapter.review(base, scanner.rate, self._accept_after)
        scanner.scorers[group] = adapter.applied_to(base)
        if state is not None and group in scanner.tails:
            scanner.tails[group] = replace(scanner.tails[group], state=state)
        return accepted
