"""Where alerts go. A new receiver is a class that keeps to `Sink`, and an entry in `open_sinks`."""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from amiss.errors import AmissError
from amiss.watching.following import fingerprint
from amiss.watching.rotation import Rotated

_OPENING = b'{"id":"'
_ID = re.compile(rb'^\{"id":"([^"]*)"', re.MULTILINE)


class Sink(Protocol):
    def write(self, alerts: bytes) -> None:
        """Take whole lines of JSON, at once."""

    def settle(self) -> Any:
        """Make what was written last. What it gives, plain data, is in the checkpoint for the next start."""


def open_sinks(out: Path | None, settled: dict[str, Any]) -> dict[str, Sink]:
    """`settled` is what each sink gave at the checkpoint that the watch goes on from."""
    return {"stdout": StdoutSink()} if out is None else {"file": FileSink(out, settled.get("file"))}


class StdoutSink:
    def write(self, alerts: bytes) -> None:
        with _writing("standard output"):
            sys.stdout.buffer.write(alerts)
            sys.stdout.buffer.flush()

    def settle(self) -> None:
        return None


class FileSink:
    """Appends to a file. That is opened for each write, so it may be rotated at any time.

    A restart works again through the rows after the last checkpoint. Their alerts may be in the file
    already, after the length that the checkpoint noted, or in files rotated since. They are then not written twice.
    """

    def __init__(self, path: Path, settled: dict[str, Any] | None) -> None:
        self._path, self._settled, self._written_before = path, settled, set[bytes]()
        self._name = zlib.crc32(bytes(path.resolve()))
        # A rotated file that cannot be read can only make alerts repeat.
        self._rotated = Rotated(path, set(), lambda _: None)
        with _writing(repr(str(path))), path.open("a+b") as file:
            start = self._start_of_unsettled(file, settled) if settled else None
            if start is not None:
                torn = self._note_alerts(file, start)
                if torn and _OPENING.startswith(torn[: len(_OPENING)]):
                    file.truncate(file.tell() - len(torn))
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                file.write(b"\n" * (file.read() != b"\n"))

    def _start_of_unsettled(self, file: BinaryIO, settled: dict[str, Any]) -> int | None:
        """Where in `file` the alerts after the checkpoint start, if they do. Notes those that were rotated away."""
        length, is_after = settled["length"], settled["fingerprint"] == self._name
        for path, head in self._rotated.heads().items() if "rotated" in settled else ():
            if zlib.crc32(head) not in settled["rotated"]:
                with self._rotated.opened(path) as older:
                    is_same = settled["fingerprint"] == self._fingerprint(older, length)
                    if is_after := is_after or is_same:
                        self._note_alerts(older, length if is_same else 0)
        is_same = settled["fingerprint"] in (None, self._fingerprint(file, length))
        return length if is_same else 0 if is_after else None

    def _note_alerts(self, file: BinaryIO, start: int) -> bytes:
        """Gives what follows the last whole line."""
        file.seek(start)
        whole, _, torn = file.read().rpartition(b"\n")
        self._written_before.update(_ID.findall(whole))
        return torn

    def write(self, alerts: bytes) -> None:
        if self._written_before:
            lines = dict(zip(_ID.findall(alerts), alerts.split(b"\n"), strict=False))
            alerts = b"".join(line + b"\n" for id_, line in lines.items() if id_ not in self._written_before)
            self._written_before -= lines.keys()
        with _writing(repr(str(self._path))), self._path.open("ab") as file:
            file.write(alerts)

    def settle(self) -> dict[str, Any] | None:
        """The length up to which the file is on disk, and holds only alerts of rows already dealt with."""
        settled: dict[str, Any] = {"length": 0, "fingerprint": self._name}
        with _writing(repr(str(self._path))), suppress(FileNotFoundError):
            settled["rotated"] = [zlib.crc32(head) for head in self._rotated.heads().values()]
            with self._path.open("r+b") as file:
                os.fsync(file.fileno())
                length = file.seek(0, os.SEEK_END)
                settled |= {"length": length, "fingerprint": self._fingerprint(file, length)}
        return self._settled if self._written_before else settled

    def _fingerprint(self, file: BinaryIO, length: int) -> int:
        """An empty file has only its name to be known by."""
        return fingerprint(file, length) if length else self._name


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AmissError(f"Cannot write the alerts to {name}: {error.strerror}. Fix that, and start again.") from error
