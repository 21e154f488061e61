import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from amiss.model import Model
from amiss.reading.lines import LineParser
from amiss.reading.table import ReadOptions
from amiss.scoring.scan import Scan
from amiss.streaming.stream import Stream
from amiss.watching.alerts import alert_lines, closing_lines
from amiss.watching.checkpoint import Checkpoint
from amiss.watching.following import FileFeed
from amiss.watching.lines import Lines, Notify
from amiss.watching.output import AlertOutput
from amiss.watching.pipe import PipeFeed

MOST_NEW_GROUPS = 10_000
_CHECKPOINT_SECONDS = 1.0


@dataclass
class Watcher:
    model: Model
    stream: Stream
    feed: FileFeed | PipeFeed
    options: ReadOptions
    checkpoint: Checkpoint
    state_path: Path | None
    out_path: Path | None
    every_row: bool
    notify: Notify

    def __post_init__(self) -> None:
        # Rows from a pipe never come again, so there a repeated id would be a new alert.
        replays = self.feed.position is not None
        self._output = AlertOutput(self.out_path, self.checkpoint.output_length if replays else None)
        self._parser = LineParser(self.options, self.checkpoint.parser if replays else None)
        self._last_scan: Scan | None = None
        self._saved_at, self._unsaved = 0.0, False

    def run(self, stopping: Callable[[], bool]) -> None:
        self._save()
        while not self.feed.finished:
            lines = self.feed.read()
            if lines.data:
                self._handle(lines)
            if stopping():
                self.feed.stop()
            if self._unsaved and time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
                self._save()
        self._save()
        if self.state_path is None and self._last_scan is not None and self.model.schema.series:
            self._output.write(
                closing_lines(self.checkpoint.events.open_events(), self._last_scan, self.stream.model.scorers)
            )

    def _handle(self, lines: Lines) -> None:
        table = self._parser.parse(lines.data, lines.first)
        for problem in table.problems:
            self.notify(f"line {problem.line}: {problem.message}" if problem.line else problem.message)
        alerts = b""
        if len(table):
            alerts = b"".join(
                self._alerts(*scanned) for scanned in self.stream.scans(self.model.schema.recording(table))
            )
        self._unsaved = True
        if alerts and self.feed.position is None:
            self._save()  # so that no id is used again after a restart
        self._output.write(alerts)
        if lines.first == 1:
            self._save()  # so that a new file can be recognised by its content

    def _alerts(self, scan: Scan, accepted: list[int]) -> bytes:
        self._last_scan, tracker = scan, self.checkpoint.events
        changes = tracker.feed(scan) if scan.schema.series else []
        if len(tracker.tracks) > len(self.model.scorers) + MOST_NEW_GROUPS:
            new = (group for group in tracker.tracks if group not in self.model.scorers)
            for group in list(islice(new, len(tracker.tracks) - len(self.model.scorers) - MOST_NEW_GROUPS // 2)):
                del tracker.tracks[group], self.stream.state.tails[group]
            self.notify(f"over {MOST_NEW_GROUPS:,} groups are not in the model; forgetting the oldest of them")
        return alert_lines(scan, changes, accepted, scan.scorers, self.every_row)

    def _save(self) -> None:
        if self.state_path is None:
            return
        checkpoint = self.checkpoint
        checkpoint.stream, checkpoint.position, checkpoint.parser = (
            self.stream.state,
            self.feed.position,
            self._parser.state,
        )
        checkpoint.output_length = self._output.settled_length()
        checkpoint.save(self.state_path)
        self._saved_at, self._unsaved = time.monotonic(), False
