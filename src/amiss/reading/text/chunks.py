"""Bytes to chunks of whole lines in UTF-8. Later chunks are prepared while the earlier are in use."""

import codecs
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import IO, TypeVar

import numpy as np

from amiss.errors import AmissError
from amiss.reading.table import check_line

CHUNK_BYTES = 8_000_000
UNDECODABLE = "\ufffd".encode()

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_LOOK = 32_768
_LONE_RETURN = re.compile(rb"\r[^\n]")
Item = TypeVar("Item")
Result = TypeVar("Result")
_AT_ONCE = 2


def known_encoding(name: str) -> str:
    try:
        "".encode(name), b" ".decode(name, "replace")
    except (LookupError, ValueError, TypeError) as error:
        raise AmissError(f"There is no encoding {name!r}. Give one like utf-8, cp1250 or shift_jis.") from error
    return codecs.lookup(name).name.removesuffix("-sig")


def detect_encoding(data: bytes, name: str) -> str | None:
    """None for plain ASCII, which says nothing about what may follow."""
    start = 0
    if b"\0" not in data[:4]:
        if data.isascii():
            return None
        start = max(0, int(np.argmax(np.frombuffer(data, np.uint8) > 127)) - _LOOK // 8)
    import chardet

    found = chardet.detect(data[start : start + _LOOK], include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise AmissError(f"{name} is neither text nor a known kind of table. Save it as CSV, or give --encoding.")
    return known_encoding(found)


@dataclass
class Text:
    """A stream of text. Lines end in a line feed, with or without a return before it."""

    stream: IO[bytes]
    name: str
    encoding: str | None = None

    def chunks(self) -> Iterator[tuple[bytes, bool]]:
        """Each chunk, and whether it is the last. That one is never so short as to cut a footer in two."""
        held = b""
        for piece in self._pieces():
            if len(piece) < CHUNK_BYTES // 64:
                held += piece
                continue
            cut = held.rfind(b"\n") + 1
            if cut:
                yield held[:cut], False
            held = held[cut:] + piece
            check_line(len(held) - held.rfind(b"\n"), self.name)
        yield held if held.endswith(b"\n") else held + b"\n", True

    def _pieces(self) -> Iterator[bytes]:
        decoder, lone_returns, split_return = None, None, b""
        while piece := self._next_lines():
            self.encoding = self.encoding or detect_encoding(piece, self.name)
            if self.encoding and not (self.encoding in ("utf-8", "cp1252") and piece.isascii()):
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)("replace")
                piece = self._decoded(decoder, piece)
            if lone_returns is None:
                piece = piece.removeprefix(codecs.BOM_UTF8)
                lone_returns = _LONE_RETURN.search(piece, 0, 32 * _LOOK) is not None or b"\n" not in piece
            if lone_returns:
                piece, split_return = split_return + piece.removesuffix(b"\r"), b"\r" * piece.endswith(b"\r")
                piece = piece.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield piece

    def _next_lines(self) -> bytes:
        """A chunk, and the rest of its last line. In a file that end is found first, which saves copying the chunk."""
        if not (isinstance(self.stream, io.BufferedReader) and self.stream.seekable()):
            return self.stream.read(CHUNK_BYTES) + self.stream.readline(_LOOK)
        start = self.stream.tell()
        self.stream.seek(start + CHUNK_BYTES)
        rest = len(self.stream.readline(_LOOK))
        self.stream.seek(start)
        return self.stream.read(CHUNK_BYTES + rest)

    def _decoded(self, decoder: codecs.IncrementalDecoder, piece: bytes) -> bytes:
        try:
            return decoder.decode(piece).encode(errors="replace")
        except UnicodeError as error:
            raise AmissError(f"{self.name} is not in {self.encoding}. Give another --encoding.") from error


def count_of(byte: bytes, data: bytes) -> int:
    """Several times as fast as `data.count(byte)`."""
    values, step = np.frombuffer(data, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(values[at : at + step] == byte[0])) for at in range(0, len(values), step))


def made_ahead(items: Iterator[Item]) -> Iterator[Item]:
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def mapped_ahead(work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        futures = (pool.submit(work, item) for item in items)
        coming = deque(islice(futures, _AT_ONCE))
        while coming:
            result = coming.popleft().result()
            coming.extend(islice(futures, 1))
            yield result
