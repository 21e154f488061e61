"""Sizes far beyond real files, at which reading stops rather than exhausting the machine."""

from amiss.errors import AmissError
from amiss.reading.table import Problem

MOST_COLUMNS = 20_000
LONGEST_CELL = 1_000_000
LONGEST_LINE = 32_000_000
LARGEST_WORKBOOK = 1_000_000_000
MOST_SHEET_CELLS = 200_000_000
SMALL_SHEET = 5_000_000
MOST_CELLS_A_VALUE = 50
"""In a sheet that is not small."""
MOST_PROBLEMS = 1000


def check_columns(count: int, name: str) -> None:
    if count > MOST_COLUMNS:
        raise AmissError(f"{name} has {count:,} columns, over the limit of {MOST_COLUMNS:,}. Give fewer columns.")


def check_cell(length: int, name: str) -> None:
    if length > LONGEST_CELL:
        raise AmissError(f"{name} has a cell longer than the limit of {LONGEST_CELL:,} bytes. Shorten or remove it.")


def check_line(length: int, name: str) -> None:
    if length > LONGEST_LINE:
        raise AmissError(f"{name} has a line longer than the limit of {LONGEST_LINE:,} bytes. Give one row a line.")


def at_most(problems: list[Problem]) -> list[Problem]:
    more = len(problems) - MOST_PROBLEMS
    return problems if more <= 0 else [*problems[:MOST_PROBLEMS], Problem(f"{more:,} more lines are damaged.")]
