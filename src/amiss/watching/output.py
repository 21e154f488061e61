import os
import re
import sys
from pathlib import Path

from amiss.errors import AmissError

_ID = re.compile(rb'^\{"id":"([^"]*)"', re.MULTILINE)


class AlertOutput:
    """Appends alerts to a file or to stdout, flushed at once.

    A restart works again through the rows after the last checkpoint. Their alerts may be in the file
    already, after the length that the checkpoint noted, and are then not written twice.
    """

    def __init__(self, path: Path | None, checkpointed_length: int | None) -> None:
        self._path, self._written_before = path, set[bytes]()
        self._file = sys.stdout.buffer if path is None else path.open("a+b")
        if path is not None and checkpointed_length is not None:
            start = self._file.seek(min(checkpointed_length, self._file.seek(0, os.SEEK_END)))
            since = self._file.read()
            whole = since[: since.rfind(b"\n") + 1]
            self._file.truncate(start + len(whole))
            self._written_before, self._unsettled_from = set(_ID.findall(whole)), start
        elif path is not None and self._file.seek(0, os.SEEK_END):
            self._file.seek(-1, os.SEEK_END)
            if self._file.read() != b"\n":
                self._file.write(b"\n")

    def write(self, alerts: bytes) -> None:
        if self._written_before:
            lines = dict(zip(_ID.findall(alerts), alerts.split(b"\n"), strict=False))
            alerts = b"".join(line + b"\n" for id_, line in lines.items() if id_ not in self._written_before)
            self._written_before -= lines.keys()
        try:
            self._file.write(alerts)
            self._file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise AmissError(f"Cannot write the alerts: {error.strerror}. Mend that, and start again.") from error

    def settled_length(self) -> int | None:
        """For a checkpoint: the file up to here is on disk, and holds only alerts of rows already dealt with."""
        if self._path is None:
            return None
        self._file.flush()
        os.fsync(self._file.fileno())
        return self._unsettled_from if self._written_before else os.fstat(self._file.fileno()).st_size
