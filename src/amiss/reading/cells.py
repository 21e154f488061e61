"""What one written cell looks like."""

import re
from functools import lru_cache

import polars as pl

from amiss.reading.numbers import looks_like_number
from amiss.reading.time_formats import looks_like_time

NUMBER, TIME, WORD, BLANK = "number", "time", "text", ""
VALUES = (NUMBER, TIME)

_LONGEST_VALUE = 80
_MARKERS = r"\?+|\*+|-{1,6}|[–—]|\.{1,3}|n/a|na|-?nan|nat|null|<na>|\\n|#n/a|#nv|#(?:value|ref|num|null|div/0)!|#name\?"
# Among words these could be words, so they stand for a missing value only among numbers and times.
_MISSING_VALUE = rf"(?i)^\s*(?:{_MARKERS}|none|nil|missing|unknown|n\.a\.?|n/?d|n\.d\.?|no ?data|k\.a\.|#{{3,}}|:)?\s*$"
_MISSING_WORD = rf"(?i)^(?:{_MARKERS})?$"
_IS_MISSING = re.compile(_MISSING_VALUE).match
_IS_PLAIN = re.compile(r"-?\d+(?:\.\d+)?").fullmatch


def kind_of(cell: str) -> str:
    cell = cell.strip()
    return WORD if len(cell) > _LONGEST_VALUE else NUMBER if _IS_PLAIN(cell) else _kind_of_other(cell)


@lru_cache(maxsize=4096)
def _kind_of_other(cell: str) -> str:
    if _IS_MISSING(cell):
        return BLANK
    if looks_like_number(cell):
        return NUMBER
    return TIME if any(map(str.isdigit, cell)) and looks_like_time(cell) else WORD


def are_missing(text: pl.Series) -> pl.Series:
    """For a column of numbers or times."""
    return text.str.contains(_MISSING_VALUE).fill_null(True)


def tidy_words(text: pl.Series, *, keep_na: bool) -> pl.Series:
    """Unpadded, and null where missing. `keep_na`: among two-letter codes, NA is one of them."""
    if text.head(200).n_unique() < 100 and not text.unique().str.contains(rf"{_MISSING_WORD}|^\s|\s$").any():
        return text
    text = text.str.strip_chars()
    missing = text.str.contains(_MISSING_WORD)
    return text.set(missing & (text != "NA") if keep_na else missing, None) if missing.any() else text
