"""Spark writes a quote within a cell as \\", where other programs write "". This rewrites the first as the second."""

import re

_LINE_WITH_ESCAPE = re.compile(rb'^.*\\".*', re.MULTILINE)
_ESCAPE = re.compile(rb'\\+"')
_WELL_QUOTED = re.compile(rb'(?:[^"]++|(?<![^,;|\s])"(?:[^"]++|"")*+(?:"(?![^,;|\s])|\Z))*+').fullmatch


def with_doubled_quotes(block: bytes) -> bytes:
    """A line changes only if its quotes pair up better that way, so a quoted path may still end in a backslash."""
    return _LINE_WITH_ESCAPE.sub(_better_reading, block) if b"\\" in block and b'\\"' in block else block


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
