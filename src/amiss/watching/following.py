"""Follows a growing file through half-written lines, truncation and rotation."""

import os
import re
import time
import zlib
from dataclasses import field
from pathlib import Path
from typing import BinaryIO

from amiss.saveable import saved
from amiss.watching.lines import BLOCK_BYTES, LineCounter, Lines, Notify

_POLL_SECONDS = 0.02
_FINGERPRINT_BYTES = 1024


@saved("position")
class Position:
    """A place in a file, which can be recognised under any name."""

    inode: int
    offset: int = 0
    fingerprint: int = 0
    """Of the file's first bytes and of those just before `offset`."""
    counter: LineCounter = field(default_factory=LineCounter)

    def lies_in(self, file: BinaryIO) -> bool:
        if not self.offset:
            return _inode(file) == self.inode
        return _fingerprint(file, self.offset) == self.fingerprint


class FileFeed:
    def __init__(self, path: Path, position: Position | None, follow: bool, notify: Notify) -> None:
        self.finished = False
        self._path, self._follow, self._notify = path, follow, notify
        self._file: BinaryIO = path.open("rb", buffering=0)
        self.position = position or Position(_inode(self._file))

    def stop(self) -> None:
        self.finished = True

    def read(self) -> Lines:
        if not self.position.lies_in(self._file):
            self._find_position()
        # Look for a successor first: whatever was written here before it began is then sure to be read.
        successor = self._successor()
        self._file.seek(self.position.offset)
        data = self._file.read(BLOCK_BYTES)
        if not self.position.lies_in(self._file):
            return Lines(b"", 0)
        at_end = len(data) < BLOCK_BYTES and (successor is not None or not self._follow)
        lines, used = self.position.counter.take(data, at_end, self._notify)
        if used:
            self._advance(used)
        elif successor is not None:
            self._notify(f"{self._path.name} was rotated; reading the new file")
            self._begin(successor)
        elif self._follow:
            time.sleep(_POLL_SECONDS)
        else:
            self.finished = True
        return lines

    def _advance(self, used: int) -> None:
        self.position.offset += used
        self.position.fingerprint = _fingerprint(self._file, self.position.offset)

    def _find_position(self) -> None:
        """The file was cut short or replaced. The unread rest may be in a copy or a renamed file beside it."""
        beside = (path for path in self._path.parent.iterdir() if path.name.startswith(self._path.stem))
        for path in sorted(beside):
            if path.is_file() and os.access(path, os.R_OK):
                with path.open("rb") as file:
                    if not self.position.lies_in(file):
                        continue
                return self._switch_to(path)
        self._notify(f"{self._path.name} was truncated or replaced; reading it from the start")
        return self._begin(self._path)

    def _successor(self) -> Path | None:
        """The next file to read, once this is no longer the one being written: log.1, say, then log itself."""
        own = os.fstat(self._file.fileno())
        try:
            current = self._path.stat()
            if current.st_ino == own.st_ino or (self._follow and not current.st_size):
                return None
            rotated = re.compile(re.escape(self._path.name) + r"[.-]\d[\d-]*")
            times = {p: p.stat().st_mtime_ns for p in self._path.parent.iterdir() if rotated.fullmatch(p.name)}
            between = [p for p, changed in times.items() if changed > own.st_mtime_ns and p.stat().st_ino != own.st_ino]
        except FileNotFoundError:  # in the middle of a rotation
            return None
        return min(between, key=times.__getitem__, default=self._path)

    def _begin(self, path: Path) -> None:
        self._switch_to(path)
        self.position = Position(_inode(self._file))

    def _switch_to(self, path: Path) -> None:
        file = path.open("rb", buffering=0)
        self._file.close()
        self._file = file


def _inode(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_ino


def _fingerprint(file: BinaryIO, offset: int) -> int:
    size, checksum = min(offset, _FINGERPRINT_BYTES), 0
    for start in (0, offset - size):
        file.seek(start)
        checksum = zlib.crc32(file.read(size), checksum)
    return checksum
