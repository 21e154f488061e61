import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from amiss.explaining.summary import new_groups_phrase
from amiss.model import Model
from amiss.reading.formats.line_parser import LineParser
from amiss.reading.table import Problem, ReadOptions, Table
from amiss.scoring.scanner import Scan
from amiss.streaming.stream import Stream
from amiss.watching.alerts import alert_lines, closing_lines
from amiss.watching.checkpoint import Checkpoint
from amiss.watching.feeds import Feed
from amiss.watching.line_counter import Lines, Notify
from amiss.watching.sinks import Sink

MOST_NEW_GROUPS = 10_000
_CHECKPOINT_SECONDS = 1.0
# How long a header or a row may take to follow lines that are neither.
_UNREAD_SECONDS = 2.0
_REPORTS_OF_A_KIND, _REMINDER_SECONDS = 5, 3600


class ProblemLog:
    """Reports the first few problems of each kind, and from then on their count: hourly, and at the end."""

    def __init__(self, notify: Notify) -> None:
        self._notify, self._reported, self._counted = notify, Counter[str](), Counter[str]()
        self._latest: dict[str, Problem] = {}
        self._summed_at = time.monotonic()

    def add(self, problems: list[Problem]) -> None:
        reported_line = 0
        for problem in problems:
            # What is quoted or counted differs from line to line; the column and the fault make the kind.
            kind = re.sub(r"""(['"]).*\1|^\d+""", "", problem.message)
            if self._reported[kind] >= _REPORTS_OF_A_KIND:
                self._counted[kind] += 1
                self._latest[kind] = problem
            elif problem.line != reported_line:
                self._reported[kind] += 1
                more = " More like this are only counted." * (self._reported[kind] == _REPORTS_OF_A_KIND)
                self._notify(f"line {problem.line}: " * bool(problem.line) + problem.message + more)
                reported_line = problem.line or 0
        if time.monotonic() - self._summed_at > _REMINDER_SECONDS:
            self.sum_up()

    def sum_up(self) -> None:
        for kind, (message, line) in self._latest.items():
            self._notify(f"{self._counted[kind]:,} more{f', up to line {line}' * bool(line)}: {message}")
        # A kind that has been quiet is reported in full when it returns.
        self._reported = Counter(dict.fromkeys(self._latest, _REPORTS_OF_A_KIND))
        self._counted, self._latest, self._summed_at = Counter(), {}, time.monotonic()


@dataclass
class Watcher:
    """Judges the lines of a feed, and gives the alerts to every sink."""

    model: Model
    stream: Stream[Model]
    feed: Feed
    sinks: dict[str, Sink]
    options: ReadOptions
    checkpoint: Checkpoint
    state_path: Path | None
    every_row: bool
    notify: Notify

    def __post_init__(self) -> None:
        self._parser, self._problems = LineParser(self.options, self.checkpoint.parser), ProblemLog(self.notify)
        self._last_scan: Scan | None = None
        self._told_of: set[str] = set()
        self._saved_at, self._unsaved = 0.0, False

    def run(self, stopping: Callable[[], bool]) -> None:
        self._save()
        readable_at = time.monotonic()
        while not self.feed.finished:
            if stopping():
                self.feed.stop()
            if not self.feed.finished:
                self._handle(self.feed.read())
            if not self._parser.is_lost:
                readable_at = time.monotonic()
            elif time.monotonic() - readable_at > _UNREAD_SECONDS:
                raise self._parser.no_rows()
            if self._unsaved and time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
                self._save()
        if (line := self._parser.waiting_line) and self.state_path and self.feed.position:
            self.notify(f"line {line} has an open quote or may be a total; it is left for the next run")
        elif line:
            self._judge(self._parser.finish())
        may_be_empty = self.state_path and (self.feed.position or self.stream.state.rows)
        if self._last_scan is None and not stopping() and (self._parser.unread or not may_be_empty):
            raise self._parser.no_rows()
        self._save()
        self._problems.sum_up()
        if self.state_path is None and self._last_scan is not None and self.model.schema.series:
            self._write(closing_lines(self.checkpoint.events.open_events(), self._last_scan, self.stream.model.scorers))

    def _handle(self, lines: Lines) -> None:
        if lines.data:
            is_last = self.feed.finished and self.state_path is None
            self._judge(self._parser.parse(lines.data, lines.first, is_last))

    def _judge(self, table: Table) -> None:
        # A feed that has ended without a row gets one error in place of a notice for each line.
        if self._last_scan is not None or len(table) or not self.feed.finished or not self._parser.unread:
            self._problems.add(table.problems)
        scans = self.stream.scans(self.model.schema.recording(table)) if len(table) else ()
        alerts = b"".join(self._alerts(*scanned) for scanned in scans)
        self._unsaved = True
        if alerts and self.feed.position is None:
            self._save()  # so that no id is used again after a restart
        self._write(alerts)

    def _write(self, alerts: bytes) -> None:
        for sink in self.sinks.values() if alerts else ():
            sink.write(alerts)

    def _alerts(self, scan: Scan, accepted: list[int]) -> bytes:
        self._last_scan, tracker = scan, self.checkpoint.events
        changes = tracker.feed(scan) if scan.schema.series else []
        new_groups = [s.group for s in scan.stretches if s.unknown and s.scorer and s.group not in self._told_of]
        if new_groups and len(self._told_of) < MOST_NEW_GROUPS:
            self._told_of.update(new_groups)
            self.notify(new_groups_phrase(scan.schema, new_groups))
        if len(tracker.tracks) > len(self.model.scorers) + MOST_NEW_GROUPS:
            new = (group for group in tracker.tracks if group not in self.model.scorers)
            for group in list(islice(new, len(tracker.tracks) - len(self.model.scorers) - MOST_NEW_GROUPS // 2)):
                del tracker.tracks[group], self.stream.state.series_states[group]
            self.notify(f"over {MOST_NEW_GROUPS:,} groups are not in the model; forgetting the oldest of them")
        return alert_lines(scan, changes, accepted, scan.scorers, self.every_row)

    def _save(self) -> None:
        # Lines that gave no row are not passed, or a restart would take a wrong input for one with nothing new.
        if self.state_path is None or (self._parser.unread and self._last_scan is None):
            return
        checkpoint = self.checkpoint
        checkpoint.stream, checkpoint.position = self.stream.state, self.feed.position
        checkpoint.parser = self._parser.state
        checkpoint.sinks = {name: sink.settle() for name, sink in self.sinks.items()}
        checkpoint.save(self.state_path)
        self._saved_at, self._unsaved = time.monotonic(), False
