"""Lines to rows of cells, one at a time. A stray quote is a character, and never swallows the lines after it."""

import re
from collections.abc import Iterator
from functools import cache

NO_SEPARATOR = "\x1f"
_MOST_LINES_IN_A_CELL = 1000


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() or [""] if separator == " " else line.split(separator)
    return [quoted.replace('""', '"') or bare for quoted, bare in _fields(line, separator)]


def split_lines(lines: list[str], separator: str, width: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each row, and the index of its first line. One of several lines must have `width` cells, if that is given."""
    at = 0
    while at < len(lines):
        end = _end_of_row(lines, at, separator, width) if lines[at].count('"') % 2 else at + 1
        yield at, split_line("\n".join(lines[at:end]), separator)
        at = end


def lines_of(data: bytes) -> list[str]:
    return data.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]


def _end_of_row(lines: list[str], start: int, separator: str, width: int | None) -> int:
    if _is_open(_fields(lines[start], separator)):
        for end in range(start + 1, min(len(lines), start + _MOST_LINES_IN_A_CELL)):
            if lines[end].count('"') % 2:
                fields = _fields("\n".join(lines[start : end + 1]), separator)
                return end + 1 if not _is_open(fields) and width in (None, len(fields)) else start + 1
    return start + 1


def _is_open(fields: list[tuple[str, str]]) -> bool:
    return any(bare.lstrip(" ").startswith('"') for _, bare in fields)


def _fields(text: str, separator: str) -> list[tuple[str, str]]:
    return _field(separator).findall(separator + (text.strip() if separator == " " else text))


@cache
def _field(separator: str) -> re.Pattern[str]:
    if separator == " ":
        return re.compile(r'[ \t]+(?:"((?:[^"]++|"")*+)"(?=[ \t]|\Z)|([^ \t]*))')
    mark = re.escape(separator)
    return re.compile(rf'{mark}(?: *+"((?:[^"]++|"")*+)" *+(?={mark}|\Z)|([^{mark}]*))')
