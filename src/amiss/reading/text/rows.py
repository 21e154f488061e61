"""Lines to rows of cells, one at a time. A stray quote is a character, and never swallows the lines after it."""

import re
from collections.abc import Iterator
from functools import cache

from amiss.reading.table import LONGEST_CELL
from amiss.reading.text.body import Body, Row
from amiss.reading.values.kinds import WORD, kind_of

NO_SEPARATOR = "\x1f"
_LINES_TO_TELL = 50
_SIGNS_BY_CHANCE = 3
_LINE_WITH_ESCAPE = re.compile(rb'^.*\\".*', re.MULTILINE)
_ESCAPE = re.compile(rb'\\+"')
_WELL_QUOTED = re.compile(rb'(?:[^"]++|(?<![^,;|\s])"(?:[^"]++|"")*+(?:"(?![^,;|\s])|\Z))*+').fullmatch


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() or [""] if separator == " " else line.split(separator)
    return _split_cells(_fields(line, separator))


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
        row = _one_row(lines, at, end, separator, width) if at + 1 < end <= len(lines) else None
        yield at, row or split_line(lines[at], separator)
        at = end if row else at + 1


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


def _one_row(lines: list[str], start: int, end: int, separator: str, width: int | None) -> Row | None:
    """Two stray quotes also pair up, but then the lines from one to the other are rows by themselves."""
    fields = _fields("\n".join(lines[start:end]), separator)
    if width not in (None, len(fields)) or any(bare.lstrip(" ").startswith('"') for _, bare in fields if '"' in bare):
        return None
    likes, apart = [_split_cells(fields)], lines[start : min(end, start + _LINES_TO_TELL)]
    if not width:  # the next line may then show a row better than the joined lines do
        likes += [split_line(line, separator) for line in lines[end : end + 1] if separator in line and '"' not in line]
    for like in likes:
        wide = [line for line in apart if separator == " " or line.count(separator) >= len(like) - 1]
        if len(wide) > len(apart) / 2 and _are_rows(apart, Body(list(map(kind_of, like))), separator):
            return None
    return likes[0]


def end_in_rows(lines: list[str], body: Body, separator: str) -> bool:
    """Whether the quote that the first line leaves open is a stray one, as far as the lines after it can tell."""
    return len(lines) > 1 and _are_rows(lines[-_SIGNS_BY_CHANCE - 1 :], body, separator)


def _are_rows(lines: list[str], body: Body, separator: str) -> bool:
    """Separators and values are signs of a row, and so is a lone word. A word after a space is a sign of prose."""
    signs, is_padded = [], f'{separator} "' in lines[0]
    for cells in (split_line(line, separator) for line in lines):
        fits, misfits = body.fit(cells)
        misfits += sum(cell.startswith(" ") and not is_padded and kind_of(cell) == WORD for cell in cells[1:])
        if len(cells) == body.width and (fits > misfits or not misfits):
            signs.append(len(cells) - 1 + fits or " " not in cells[0])
    return len(signs) > len(lines) / 2 and sum(signs) > _SIGNS_BY_CHANCE


def _split_cells(fields: list[tuple[str, str]]) -> Row:
    return [quoted.replace('""', '"') or bare for quoted, bare in fields]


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


def with_doubled_quotes(chunk: bytes) -> bytes:
    """A line changes only if its quotes pair up better that way, so a quoted path may still end in a backslash."""
    return _LINE_WITH_ESCAPE.sub(_better_reading, chunk) if b"\\" in chunk and b'\\"' in chunk else chunk


def _better_reading(found: re.Match[bytes]) -> bytes:
    line = found[0]
    if (merit := _merit(line)) == 2:
        return line
    doubled = _ESCAPE.sub(_unescaped, line)
    return doubled if _merit(doubled) > merit else line


def _unescaped(found: re.Match[bytes]) -> bytes:
    backslashes, is_escaped = divmod(len(found[0]) - 1, 2)
    return b"\\" * backslashes + b'"' * (1 + is_escaped)


def _merit(line: bytes) -> int:
    """2 if the line closes its cells, 1 if it leaves one open, else 0. It may go on with a cell of the line before."""
    return max((2 - text.count(b'"') % 2 for text in (line, b'"' + line) if _WELL_QUOTED(text)), default=0)
