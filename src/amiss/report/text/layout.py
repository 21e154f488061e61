"""Paragraphs and tables that fit the terminal."""

import shutil
import textwrap
from collections.abc import Iterable

from amiss.report.words import printable


def aligned(header: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    """A table whose last column may run on."""
    cells = [header, *([printable("" if cell is None else cell) for cell in row] for row in rows)]
    widths = [max(len(row[j]) for row in cells) for j in range(len(header))]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def page(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(_fitted(printable(line)) for line in lines) for lines in paragraphs if lines)


def _fitted(line: str) -> str:
    """Wrapped to the terminal; a table's line continues under its last column."""
    width = shutil.get_terminal_size((120, 24)).columns
    last_column = line.rfind("  ") + 2 if line.startswith("  ") else 2
    return textwrap.fill(line, width, subsequent_indent=" " * min(last_column, width // 2), break_on_hyphens=False)
