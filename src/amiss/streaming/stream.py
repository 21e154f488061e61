from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from amiss.calibration.p_values import SMALLEST_P
from amiss.columns.recording import Recording
from amiss.errors import require_count
from amiss.explaining.result_tables import row_table_with_reasons
from amiss.options import ACCEPT_AFTER
from amiss.reading.table import Problem
from amiss.runtime.saveable import saved
from amiss.scoring.fitted import Fitted
from amiss.scoring.scanner import UNKNOWN_GROUP_SCORE, Scan
from amiss.scoring.timeline import SeriesState, Timeline
from amiss.streaming.adapting import REVIEW_ROWS, Adapter
from amiss.streaming.pushed_rows import RowReader

M = TypeVar("M", bound=Fitted)


class Judgement(NamedTuple):
    """What `Stream.push` made of one row.

    Attributes:
        score: How badly the row fits; higher is more unusual. NaN, like `p_value`, if nothing could judge it.
        p_value: The share of normal rows that score as high.
        is_anomaly: Whether `p_value` is at or below the false-alarm rate.
        warming_up: Whether the series has too little history, or the row's group too few training rows, to be sure.
        warning: Whether the method's early warning is on.
        new_normal: Whether, with this row, an adapting stream accepted a lasting change as normal.

    >>> import amiss, numpy as np
    >>> stream = amiss.fit(np.random.default_rng(0).normal(size=(500, 3))).stream()
    >>> judged = stream.push(np.array([0, 30, 0]))
    >>> judged.is_anomaly, judged.p_value < 0.01
    (True, True)
    """

    score: float
    p_value: float
    is_anomaly: bool
    warming_up: bool = False
    warning: bool = False
    new_normal: bool = False


@saved("stream")
class StreamState:
    rows: int = 0
    series_states: dict[str, SeriesState] = field(default_factory=dict)
    adapters: dict[str, Adapter] = field(default_factory=dict)
    offset: int | None = None
    """See `RowReader.offset`."""


class Stream(Generic[M]):
    """Judges rows in the order pushed, with the scores that one scan of them all would give.

    `Model.stream` makes one. Use it from one thread at a time.

    Args:
        model: The fitted model. It is never changed.
        adapt: Whether normal follows slow change, and accepts lasting change.
        accept_after: When adapting, for how many rows a change must last.
        false_alarm_rate: The share of normal rows to flag, in place of the model's.
        state: The `state` of an earlier stream, to go on from.

    >>> import amiss, numpy as np
    >>> rows = np.random.default_rng(0).normal(size=(500, 3))
    >>> stream = amiss.fit(rows).stream(adapt=True)
    >>> stream.push_many(rows + [0, 20, 0])["new_normal"].any()
    True
    >>> stream.push(np.array([0, 20, 0])).is_anomaly
    False
    """

    def __init__(
        self,
        model: M,
        adapt: bool = False,
        accept_after: int = ACCEPT_AFTER,
        false_alarm_rate: float | None = None,
        state: StreamState | None = None,
    ) -> None:
        require_count("accept_after", accept_after, least=REVIEW_ROWS)
        state = state or StreamState()
        self._base, self._adapt, self._accept_after = model, adapt, accept_after
        self._reader, self._adapters = RowReader(model.schema, state.offset), state.adapters
        self._scanner = replace(
            model.scanner(false_alarm_rate), total_rows=None, series_states=state.series_states, rows=state.rows
        )
        for group, adapter in self._adapters.items():
            if (base := model.scorers[group]) is not None:
                self._scanner.scorers[group] = adapter.applied_to(base)

    @property
    def model(self) -> M:
        """The model as adapted so far. It can be saved like any other."""
        return replace(self._base, scorers=dict(self._scanner.scorers))

    @property
    def state(self) -> StreamState:
        return StreamState(self._scanner.rows, self._scanner.series_states, self._adapters, self._reader.offset)

    @property
    def problems(self) -> list[Problem]:
        """The damage in the rows last pushed, such as a word among numbers, which was taken as a missing value."""
        return self._reader.problems

    def push(self, row: Any) -> Judgement:
        """Judge the next row.

        Args:
            row: A dict by column name, or a 1-D array in the order of the model's columns.

        >>> import amiss, numpy as np
        >>> flow, level = np.random.default_rng(0).normal(size=(2, 500))
        >>> stream = amiss.fit({"flow": flow, "level": level}).stream()
        >>> stream.push({"flow": 0.1, "level": -0.2}).is_anomaly
        False
        >>> stream.push({"flow": "ERR", "level": 30}).is_anomaly, len(stream.problems)
        (True, 1)
        """
        cells, times, group = self._reader.read(row)
        scanner = self._scanner
        scanner.rows += 1
        scorer = scanner.scorer_of(group)
        if scorer is None:
            known = group in scanner.scorers
            return Judgement(np.nan, np.nan, False, True) if known else Judgement(UNKNOWN_GROUP_SCORE, SMALLEST_P, True)
        if scanner.schema.series:
            before = scanner.series_states.get(group) or SeriesState()
            timeline = Timeline.after(before, times, np.zeros(1, bool), scorer.step, scorer.gap_steps)
            times, starts, warming_up = timeline.times, timeline.starts, timeline.ages.item() < scorer.method.warm_up
            scores, p_values, extras, state = scorer.judge(cells, times, starts, timeline.before.state)
            if len(least := scorer.outages(times, timeline.gaps)[1]):
                scores = np.maximum(scores, least)
                p_values, warming_up = scorer.p_values(scores), False
            scanner.series_states[group] = timeline.series_state(cells, state, scorer.method)
        else:
            times, starts, warming_up = None, None, False
            scores, p_values, extras, _ = scorer.judge(cells, None, None, {})
        p_value = float(p_values[0])
        flagged = p_value <= scanner.rate
        warning = "warning" in extras and not warming_up and bool(extras["warning"][0] <= scanner.rate)
        accepted = self._adapt and self._learn(group, cells, times, starts, np.array([flagged]))
        return Judgement(float(scores[0]), p_value, flagged, warming_up, warning, accepted)

    def push_many(self, rows: Any) -> pl.DataFrame:
        """Judge the next rows, and give them as `Findings.rows` would, with a `reason` for each flagged one.

        Args:
            rows: Any table that `Model.scan` takes, such as a data frame, a 2-D array or a list of dicts.

        >>> import amiss, numpy as np
        >>> stream = amiss.fit(np.random.default_rng(0).normal(size=(500, 3))).stream()
        >>> stream.push_many(np.array([[0, 0, 0], [0, 30, 0]]))["is_anomaly"].to_list()
        [False, True]
        """
        tables = []
        for scan, accepted in self.scans(self._reader.recording(rows)):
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
        if state is not None and group in scanner.series_states:
            scanner.series_states[group] = replace(scanner.series_states[group], state=state)
        return accepted
