import os
import queue
import threading

from amiss.watching.lines import BLOCK_BYTES, LineCounter, Lines, Notify

_PATIENCE_SECONDS = 0.2
_READ_BYTES = 1 << 16


class PipeFeed:
    """Lines from standard input or a named pipe. A thread reads ahead, so a backlog comes as one block."""

    position = None
    """A pipe cannot be read again."""

    def __init__(self, descriptor: int, notify: Notify) -> None:
        self.finished = self._stopping = False
        self._notify, self._counter = notify, LineCounter()
        self._arrived: queue.Queue[bytes] = queue.Queue(BLOCK_BYTES // _READ_BYTES * 4)
        self._waiting, self._closed, self._idle = b"", False, True
        threading.Thread(target=self._read_ahead, args=(descriptor,), daemon=True).start()

    def _read_ahead(self, descriptor: int) -> None:
        try:
            while not self._stopping and (chunk := os.read(descriptor, _READ_BYTES)):
                self._arrived.put(chunk)
        finally:
            self._arrived.put(b"")

    def stop(self) -> None:
        """Finish once the lines already taken from the pipe have been given out."""
        self._stopping = True

    def read(self) -> Lines:
        chunks, size = [self._waiting], len(self._waiting)
        try:
            while size < BLOCK_BYTES and not self._closed:
                chunks.append(self._arrived.get(self._idle and len(chunks) == 1, _PATIENCE_SECONDS))
                size, self._closed = size + len(chunks[-1]), not chunks[-1]
        except queue.Empty:
            pass
        data = b"".join(chunks)
        lines, used = self._counter.take(data, self._closed and not self._stopping, self._notify)
        self._waiting, self._idle = data[used:], not used
        self.finished = self._idle and (self._closed or self._stopping)
        return lines
