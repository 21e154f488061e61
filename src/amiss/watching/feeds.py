"""Where lines come from. A new source is a class that keeps to `Feed`, and a branch of `open_feed`."""

import os
import queue
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from amiss.errors import AmissError
from amiss.watching.following import FileFeed, Position
from amiss.watching.line_counter import LineCounter, Lines, Notify

_PATIENCE_SECONDS = 0.2
_READ_BYTES = 1 << 16


class Feed(Protocol):
    finished: bool

    @property
    def position(self) -> Position | None:
        """From where a restart can read on, or None if the lines never come again."""

    def read(self) -> Lines:
        """What has arrived. It may wait, but only for a moment."""

    def stop(self) -> None:
        """Finish as soon as no line is lost by it."""


def open_feed(
    source: str,
    position: Position | None,
    notify: Notify,
    chunk_bytes: int,
    *,
    follow: bool,
    resumable: bool,
    outputs: Iterable[Path],
) -> Feed:
    path = Path(source)
    if source == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
        return PipeFeed(source, notify, chunk_bytes)
    if path.is_dir():
        raise AmissError(f"{source!r} is a folder. Watch one file in it, or use amiss scan.")
    return FileFeed(path, position, follow, notify, chunk_bytes, resumable, outputs)


class PipeFeed:
    """Lines from standard input or a named pipe. A thread reads ahead, so a backlog comes as one chunk."""

    position = None

    def __init__(self, source: str, notify: Notify, chunk_bytes: int) -> None:
        self.finished = self._stopping = False
        self._notify, self._chunk_bytes, self._counter = notify, chunk_bytes, LineCounter()
        self._arrived: queue.Queue[bytes | OSError] = queue.Queue(chunk_bytes // _READ_BYTES + 1)
        self._waiting, self._closed, self._idle = b"", False, True
        threading.Thread(target=self._read_ahead, args=(source,), daemon=True).start()

    def _read_ahead(self, source: str) -> None:
        try:
            # Opening a named pipe waits for a writer, which must not hold up a stop.
            descriptor = sys.stdin.fileno() if source == "-" else os.open(source, os.O_RDONLY)
            while not self._stopping and (chunk := os.read(descriptor, _READ_BYTES)):
                self._arrived.put(chunk)
        except OSError as error:
            self._arrived.put(error)
        finally:
            self._arrived.put(b"")

    def stop(self) -> None:
        self._stopping = True

    def read(self) -> Lines:
        chunks, size = [self._waiting], 0
        try:
            while size < self._chunk_bytes and not self._closed:
                chunk = self._arrived.get(self._idle and not size, _PATIENCE_SECONDS)
                if isinstance(chunk, OSError):
                    raise chunk
                chunks.append(chunk)
                size, self._closed = size + len(chunk), not chunk
        except queue.Empty:
            pass
        data, at_end = b"".join(chunks), self._closed and not self._stopping
        lines, used = self._counter.take(data, at_end, self._notify)
        self._waiting, self._idle = data[used:], not used
        self.finished = not self._waiting if at_end else self._stopping and self._idle and (self._closed or not size)
        return lines
