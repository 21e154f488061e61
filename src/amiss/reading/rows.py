"""Lines to rows of cells, one at a time. A stray quote is a character, and never swallows the lines after it."""

import re
from collections.abc import Iterator
from functools import cache

from amiss.reading.body import Body, Row
from amiss.reading.cells import WORD, kind_of
from amiss.reading.escapes import with_doubled_quotes
from amiss.reading.limits import LONGEST_CELL

NO_SEPARATOR = "\x1f"
_LINES_TO_TELL = 50
_SIGNS_BY_CHANCE = 3


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() or [""] if separator == " " else line.split(separator)
    return [quoted.replace('""', '"') or bare for quoted, bare in _fields(line, separator)]


def split_lines(
    lines: list[str], separator: str, width: int | None = None, *, is_last: bool = True
) -> Iterator[tuple[int, Row]]:
    """Each row, and the index of its first line. One of several lines must have `width` cells, if that is given.

    Unless these lines are the last, it stops at a row that later lines may complete.
    """
    at = 0
    while at < len(lines):
        end = _end_of_quotes(lines, at, separator, width) if leaves_open(lines[at], separator) else at + 1
        if end > len(lines) and not is_last:
            return
        if end > at + 1 and not (end <= len(lines) and _is_one_row(lines, at, end, separator, width)):
            end = at + 1
        yield at, split_line("\n".join(lines[at:end]), separator)
        at = end


def lines_of(data: bytes) -> list[str]:
    return with_doubled_quotes(data).decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]


def leaves_open(line: str, separator: str) -> bool:
    """Whether the line ends inside a quoted cell."""
    return '"' in line and _open_line(separator).fullmatch(line) is not None


def _end_of_quotes(lines: list[str], start: int, separator: str, width: int | None) -> int:
    """The index after the line that closes the open cell. It is beyond the lines if they run out first."""
    length = cells = 0
    for at in range(start + 1, len(lines)):
        if not leaves_open('"' + lines[at], separator):
            return at + 1
        length, cells = length + len(lines[at]) + 1, cells + ('"' in lines[at].replace('""', ""))
        if length > LONGEST_CELL or (width and cells > width):
            return start + 1
    return len(lines) + 1


def _is_one_row(lines: list[str], start: int, end: int, separator: str, width: int | None) -> bool:
    """Two stray quotes also pair up, but then the lines from one to the other are rows by themselves."""
    text = "\n".join(lines[start:end])
    row = split_line(text, separator)
    if _is_open(_fields(text, separator)) or width not in (None, len(row)):
        return False
    # While the table's width is unknown, the next line may show a row better than the joined lines do.
    following = [split_line(line, separator) for line in lines[end : end + 1] if '"' not in line and not width]
    apart = [split_line(line, separator) for line in lines[start : min(end, start + _LINES_TO_TELL)]]
    return not any(_are_rows(apart, like, f'{separator} "' in lines[start]) for like in (row, *following))


def _are_rows(lines: list[Row], like: Row, is_padded: bool) -> bool:
    """The signs of a row are its separators and its values. A word after a separator and a space is a sign of prose."""
    as_wide = [cells for cells in lines if len(cells) == len(like)]
    if len(as_wide) <= len(lines) / 2:
        return False
    body, signs = Body(list(map(kind_of, like))), []
    for cells in as_wide:
        fits, misfits = body.fit(cells)
        misfits += sum(cell.startswith(" ") and not is_padded and kind_of(cell) == WORD for cell in cells[1:])
        if fits > misfits or not misfits:
            signs.append(len(cells) - 1 + fits)
    return len(signs) > len(lines) / 2 and sum(signs) > _SIGNS_BY_CHANCE


def _is_open(fields: list[tuple[str, str]]) -> bool:
    return any(bare.lstrip(" ").startswith('"') for _, bare in fields)


def _fields(text: str, separator: str) -> list[tuple[str, str]]:
    return _field(separator).findall(separator + (text.strip() if separator == " " else text))


@cache
def _open_line(separator: str) -> re.Pattern[str]:
    mark, inside = r" \t" if separator == " " else re.escape(separator), '(?:[^"]++|"")*+'
    padding = "" if separator == " " else " *+"
    return re.compile(rf'(?:{padding}(?:"{inside}"{padding}|(?!")[^{mark}]*+)[{mark}])*+{padding}"{inside}')


@cache
def _field(separator: str) -> re.Pattern[str]:
    if separator == " ":
        return re.compile(r'[ \t]+(?:"((?:[^"]++|"")*+)"(?=[ \t]|\Z)|([^ \t]*))')
    mark = re.escape(separator)
    return re.compile(rf'{mark}(?: *+"((?:[^"]++|"")*+)" *+(?={mark}|\Z)|([^{mark}]*))')
