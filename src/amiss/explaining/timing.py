"""What was wrong with a series' times, and what was done about it."""

from typing import Any

import numpy as np

from amiss.clock import NO_TIME
from amiss.scoring.scan import Scan

_HOUR = 3_600_000_000
_DAY = 24 * _HOUR


def time_problems(scan: Scan) -> list[dict[str, Any]]:
    recording = scan.recording
    if recording.times is None or recording.time is None:
        return []
    steps, usual = np.zeros((2, len(recording)), np.int64)
    compared, restarted = np.zeros((2, len(recording)), bool)
    for stretch in scan.stretches:
        times, own = stretch.timeline.times, slice(stretch.lead_in, None)
        if times is not None and (starts := stretch.timeline.starts) is not None:
            previous, rows = stretch.timeline.before.time, stretch.judged_rows
            steps[rows] = np.diff(times, prepend=times[0] if previous == NO_TIME else previous)[own]
            new_file = np.diff(np.searchsorted(recording.table.first_rows, stretch.rows, "right"), prepend=0) > 0
            new_file[0] |= previous == NO_TIME
            usual[rows], compared[rows], restarted[rows] = stretch.timeline.step, ~new_file[own], starts[own]
    untimed = recording.times == NO_TIME
    compared &= ~untimed
    clock_change = compared & _is_clock_change(recording.times, steps, usual) & recording.time.dtype.is_temporal()
    compared &= ~clock_change
    kinds = {
        "a gap in time, after which the series starts afresh": compared & restarted & (steps > 0),
        "a step back in time, after which the series starts afresh": compared & (steps < 0),
        "a time that repeats the one before; both rows are scored": compared & (steps == 0),
        "the clock changes by an hour, as for summer time": clock_change,
        "a row without a time, taken as at the time before": untimed,
    }
    return [_problem(scan, what, np.flatnonzero(rows)) for what, rows in kinds.items() if rows.any()]


def _is_clock_change(times: np.ndarray, steps: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """An hour gained or lost in the small hours of a Sunday."""
    changed = np.abs(steps - usual) == _HOUR
    sunday = (times[changed] // _DAY + 4) % 7 == 0
    changed[changed] = sunday & (times[changed] % _DAY <= 4 * _HOUR)
    return changed


def _problem(scan: Scan, what: str, rows: np.ndarray) -> dict[str, Any]:
    lines, first = scan.recording.table.lines, int(rows[0])
    where = f"row {first + scan.first_row}: " if lines is None else ""
    more = f" (and {len(rows) - 1:,} more like it)" if len(rows) > 1 else ""
    return {"message": where + what + more, "line": None if lines is None else int(lines[first])}
