"""The files that rotation has made of a log: how they are named, their order, and their content."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from amiss.watching.line_counter import Notify

HEAD_BYTES = 1 << 16
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DATE = r"(?:(?:19|20)\d\d[-_.]?[0-5]\d|\d{8})[-\d_.:T]*"


class Version(NamedTuple):
    inode: int
    size: int
    changed: int


def version_of(path: Path) -> Version:
    found = path.stat()
    return Version(found.st_ino, found.st_size, found.st_mtime_ns)


class Rotated:
    """Knows each file by its head, the first bytes unpacked, which neither renaming nor compressing changes."""

    def __init__(self, log: Path, outputs: set[Path], notify: Notify) -> None:
        self._log, self._outputs, self._notify = log, outputs, notify
        # Before the suffix a number needs a dot, since pump-2.csv is more likely the log of another pump.
        stem, suffix = re.escape(log.stem), re.escape(log.suffix)
        stamped = rf"{stem}{suffix}(?:[-_.]\d[-\d_.:T]*|{_DATE})(?:{suffix})?|{stem}(?:\.\d+|[-_.]{_DATE}){suffix}"
        self._is_rotated = re.compile(rf"(?:{stamped})(?:{'|'.join(map(re.escape, _UNPACKERS))})?").fullmatch
        self._is_alike = re.compile(rf"{stem}[\W_]").match
        self._heads: dict[Version, bytes] = {}

    def beside(self) -> list[Path]:
        """The files whose names start with the log's stem, as a whole word, without the watch's own outputs."""
        listed = self._log.parent.iterdir() if os.access(self._log.parent, os.R_OK) else ()
        alike = (path for path in listed if self._is_alike(path.name))
        return sorted(path for path in alike if path.is_file() and path.resolve() not in self._outputs)

    def heads(self) -> dict[Path, bytes]:
        """Oldest first, and as they were at one moment, though a rotation may be under way."""
        while True:
            with suppress(FileNotFoundError):
                files = self._listed()
                heads = {f: self._heads[f] if f in self._heads else self._head(path) for path, f in files.items()}
                if {(p, f.inode) for p, f in files.items()} == {(p, f.inode) for p, f in self._listed().items()}:
                    self._heads = heads
                    break
            self._log.parent.stat()
        # Compressing may renew a file's time, and then only the names tell the order.
        by_time = all(path.suffix not in _UNPACKERS for path in files)
        return {p: heads[files[p]] for p in sorted(files, key=lambda p: (by_time * files[p].changed, self._rank(p)))}

    def opened(self, path: Path) -> BinaryIO:
        """A compressed file is unpacked once, since every step back in it would start again from its beginning."""
        if path.suffix not in _UNPACKERS:
            return path.open("rb", buffering=0)
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        self._read(path, lambda file: shutil.copyfileobj(file, copy))
        return copy

    def _listed(self) -> dict[Path, Version]:
        """A compressed file is still being written for as long as its original is there."""
        paths = dict.fromkeys(path for path in self.beside() if self._is_rotated(path.name))
        return {p: version_of(p) for p in paths if not (p.suffix in _UNPACKERS and p.with_suffix("") in paths)}

    def _rank(self, path: Path) -> tuple[int, ...]:
        """Dates rise toward the present, and small numbers fall."""
        first, *rest = map(int, re.findall(r"\d+", path.name.removeprefix(self._log.name).removeprefix(self._log.stem)))
        return (first if first >= 1900 else -first, *rest)

    def _head(self, path: Path) -> bytes:
        head = io.BytesIO()
        self._read(path, lambda file: head.write(file.read(HEAD_BYTES)))
        return head.getvalue()

    def _read(self, path: Path, reader: Callable[[BinaryIO], Any]) -> None:
        try:
            with _UNPACKERS.get(path.suffix, open)(path, "rb") as file:
                reader(file)
        except FileNotFoundError:
            raise
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            self._notify(f"cannot read all of {path.name}, so any new rows in it are lost: {error}")


def head_of(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(HEAD_BYTES)
