"""Follows a growing file through half-written lines, truncation and rotation."""

import os
import time
import zlib
from collections.abc import Iterable
from dataclasses import field
from pathlib import Path
from typing import BinaryIO

from amiss.runtime.saveable import saved
from amiss.watching.line_counter import CHUNK_BYTES, LONGEST_LINE, LineCounter, Lines, Notify
from amiss.watching.rotation import HEAD_BYTES, Rotated, head_of, version_of

_POLL_SECONDS = 0.02
_FINGERPRINT_BYTES = 1024
_ABSENT_FILES_REMEMBERED = 100


@saved("position")
class Position:
    """A place in a file, which can be recognised under any name."""

    inode: int
    offset: int = 0
    fingerprint: int = 0
    counter: LineCounter = field(default_factory=LineCounter)
    passed: list[int] | None = None
    """The checksums of the heads of the rotated files that came before this one; None until they are listed."""

    def lies_in(self, file: BinaryIO) -> bool:
        return fingerprint(file, self.offset) == self.fingerprint


class FileFeed:
    """Reads every rotated file that it has not passed, oldest first, and then the log itself."""

    def __init__(
        self,
        path: Path,
        position: Position | None,
        follow: bool,
        notify: Notify,
        chunk_bytes: int = CHUNK_BYTES,
        resumable: bool = False,
        outputs: Iterable[Path] = (),
    ) -> None:
        self.finished = False
        self._path, self._follow, self._notify, self._chunk_bytes = path, follow, notify, chunk_bytes
        self._resumable, self._rotated = resumable, Rotated(path, {output.resolve() for output in outputs}, notify)
        # Rotation may leave no log until the next row is written.
        self._file: BinaryIO = (self._log() if position and self._rotated.heads() else path).open("rb", buffering=0)
        self.position = position or Position(_inode(self._file))
        self._head, self._has_successor, self._looked_at = b"", False, tuple[int, ...]()
        if position is None:
            self._pass(self._rotated.heads(), [])

    def stop(self) -> None:
        self.finished = True

    def read(self) -> Lines:
        try:
            return self._read()
        except FileNotFoundError:  # in the middle of a rotation, unless the whole folder is gone
            self._path.parent.stat()
            time.sleep(_POLL_SECONDS)
            return Lines(b"", 0)

    def _read(self) -> Lines:
        # Look for a successor first: whatever was written here before it began is then sure to be read.
        self._look_around()
        position = self.position
        self._file.seek(position.offset)
        data = self._file.read(self._chunk_bytes)
        if b"\n" not in data:
            data += self._file.read(LONGEST_LINE)
        is_all = not self._file.read(1)
        if not position.lies_in(self._file):
            return Lines(b"", 0)
        at_end = is_all and (self._has_successor or not (self._follow or self._resumable))
        lines, used = position.counter.take(data, at_end, self._notify)
        position.offset += used
        position.fingerprint = fingerprint(self._file, position.offset)
        if self._has_successor and is_all and not used:
            self._move_on()
            self._notify(f"{self._path.name} was rotated; reading the new file")
        elif not (self._follow or self._has_successor) and is_all and used in (0, len(data)):
            self.finished = True
            if data and not used:
                self._notify(f"line {position.counter.line} has no end yet; it is left for the next run")
        elif not used:
            time.sleep(_POLL_SECONDS)
        return lines

    def _look_around(self) -> None:
        """Makes sure that the open file is the one that the position lies in, and finds whether another follows."""
        while True:
            position, log = self.position, version_of(self._log())
            is_intact, is_log = position.lies_in(self._file), log.inode == _inode(self._file)
            # Listing a large folder is slow. Far into a file no rotation can pass unseen, so once a second will do.
            seen = (log.inode, int(time.monotonic())) if position.offset > HEAD_BYTES else log
            if is_intact and seen == self._looked_at:
                return
            heads, head = self._rotated.heads(), head_of(self._file)
            # A file that starts like the open one is a copy of it, which is left alone until that is truncated.
            copies = [path for path in heads if is_intact and head.startswith(heads[path])]
            unread = [] if is_intact and position.passed is None else self._unread(heads, copies)
            # A position at the start or just after the header lies in every file, so the oldest is asked first.
            own = next((at for at, other in enumerate(heads.values()) if other == head != b""), None)
            older = unread * is_log if own is None else [path for path in list(heads)[:own] if path in unread]
            path, file = self._holder(older if is_intact else unread + self._renamed())
            now = position.lies_in(self._file), version_of(self._log()).inode, self._rotated.heads()
            if now != (is_intact, log.inode, heads):
                continue  # a rotation is under way
            if file:
                if position.passed is None:
                    self._pass(heads, unread[unread.index(path) :] if path in unread else [])
                self._switch_to(file)
            elif not is_intact:
                self._notify(f"{self._path.name} was truncated or replaced, with no copy; reading it from the start")
                self._pass(heads, [] if position.passed is None else unread)
                self._move_on()
            else:
                self._pass(heads, copies if is_log else copies + unread)
                # The writer may go on in the old file for as long as the new one is empty.
                self._has_successor = not is_log and bool(unread or log.size)
                self._head, self._looked_at = head, seen
                return

    def _holder(self, paths: list[Path]) -> tuple[Path | None, BinaryIO | None]:
        for path in paths:
            if self.position.lies_in(file := self._rotated.opened(path)):
                return path, file
            file.close()
        return None, None

    def _unread(self, heads: dict[Path, bytes], copies: list[Path]) -> list[Path]:
        passed = set(self.position.passed or ())
        return [path for path, head in heads.items() if head and zlib.crc32(head) not in passed and path not in copies]

    def _pass(self, heads: dict[Path, bytes], but: list[Path]) -> None:
        passed = {zlib.crc32(head) for path, head in heads.items() if path not in but}
        absent = [checksum for checksum in self.position.passed or () if checksum not in passed]
        self.position.passed = [*absent[-_ABSENT_FILES_REMEMBERED:], *passed]

    def _renamed(self) -> list[Path]:
        """Where else the position may lie. Only rows, not a header alone, tell a copy from a neighbour."""
        inode, has_rows = self.position.inode, self.position.counter.line > 2
        return [p for p in self._rotated.beside() if os.access(p, os.R_OK) and (has_rows or p.stat().st_ino == inode)]

    def _move_on(self) -> None:
        """To the start of the log, from where the next look goes back to any unread rotated file."""
        copies = [head for head in self._rotated.heads().values() if self._head.startswith(head)]
        passed = [*(self.position.passed or ()), *{zlib.crc32(head) for head in (self._head, *copies)}]
        self._switch_to(self._log().open("rb", buffering=0))
        self.position = Position(_inode(self._file), passed=passed)

    def _log(self) -> Path:
        return self._path if self._path.exists() else Path(os.devnull)

    def _switch_to(self, file: BinaryIO) -> None:
        self._file.close()
        self._file, self._head, self._looked_at = file, b"", ()


def _inode(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_ino


def fingerprint(file: BinaryIO, offset: int) -> int:
    """The checksum of a file's first bytes and of those just before `offset`."""
    size, checksum = min(offset, _FINGERPRINT_BYTES), 0
    for start in (0, offset - size):
        file.seek(start)
        checksum = zlib.crc32(file.read(size), checksum)
    return checksum
