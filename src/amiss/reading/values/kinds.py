"""What kind of value a written cell holds, and a column of them."""

import re
from collections import Counter
from functools import lru_cache

import polars as pl

from amiss.reading.values.numbers import looks_like_number
from amiss.reading.values.times import looks_like_time

NUMBER, TIME, WORD, BLANK = "number", "time", "text", ""
VALUES = (NUMBER, TIME)

_LONGEST_VALUE = 80
_MARKERS = r"\?+|\*+|-{1,6}|[–—]|\.{1,3}|n/a|na|-?nan|nat|null|<na>|\\n|#n/a|#nv|#(?:value|ref|num|null|div/0)!|#name\?"
# Among words these could be words, so they stand for a missing value only among numbers and times.
_MISSING_VALUE = rf"(?i)^\s*(?:{_MARKERS}|none|nil|missing|unknown|n\.a\.?|n/?d|n\.d\.?|no ?data|k\.a\.|#{{3,}}|:)?\s*$"
_MISSING_WORD = rf"(?i)^(?:{_MARKERS})?$"
_IS_MISSING = re.compile(_MISSING_VALUE).match
_IS_PLAIN = re.compile(r"-?\d+(?:\.\d+)?").fullmatch
BOOLEANS = {"true": True, "false": False}
IS_PADDED = re.compile(r"0\d+").fullmatch

_SAMPLE = 100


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


def sample_cells(text: pl.Series) -> list[str]:
    present = text.drop_nulls()
    return [cell.strip() for cell in present.gather_every(len(present) // (2 * _SAMPLE) * 2 + 1)]


def type_of_text(text: pl.Series) -> str:
    """What most cells look like. Whether enough of them really are is for `has_strays_only` to say."""
    sample = sample_cells(text)
    kinds = Counter(map(kind_of, sample))
    if set(kinds) <= {BLANK}:
        present = text.filter(~are_missing(text))
        if present.is_empty():
            return WORD if any(cell.lower() in ("none", "unknown") for cell in sample) else "empty"
        sample = sample_cells(present)
        kinds = Counter(map(kind_of, sample))
    del kinds[BLANK]
    for kind in (NUMBER, TIME):
        if kinds[kind] > kinds.total() / 2:
            return kind
    return "boolean" if {cell.lower() for cell in sample if kind_of(cell)} <= BOOLEANS.keys() else WORD


def has_strays_only(values: pl.Series, words: pl.Series) -> bool:
    """Whether the `words` among `values` are slips and status messages, or show that all are codes."""
    count = len(values) - values.null_count()
    if len(words) >= count:
        return False
    if len(words) and values.dtype.is_integer() and _are_marked_numbers(values, words):
        return False
    if len(words) <= max(1, count / 50):
        return True
    if not values.dtype.is_float() and values.dtype.is_numeric():
        are_codes = words.str.contains(r"\d").sum() > len(words) / 2 and not words.str.contains("^[<>]").all()
        if are_codes or values.n_unique() <= min(10, count / 2):
            return False
    return words.n_unique() <= 3 or len(words) <= count / 4


def _are_marked_numbers(values: pl.Series, words: pl.Series) -> bool:
    """As a cancelled invoice is C536379 among 536378 and 536380: a capital or two beside a number like the others."""
    numbers = words.str.strip_chars().str.extract_groups(r"^[A-Z]{1,2}-?(\d{5,18})$|^(\d{5,18})[A-Z]$").struct.unnest()
    marked = numbers.select(pl.coalesce(pl.all()).str.len_chars()).to_series()
    lengths = values.drop_nulls().head(1000).cast(pl.String).str.len_chars()
    usual = lengths.median()
    return (marked == usual).sum() > len(words) / 2 and (lengths == usual).sum() > 0.9 * len(lengths)


def is_padded(sample: list[str]) -> bool:
    """Zero-padded codes, not the odd number typed as 05."""
    padded = [cell for cell in sample if IS_PADDED(cell)]
    if not padded or not all(cell.isdigit() for cell in sample if kind_of(cell) == NUMBER):
        return False
    shortest = min(map(len, padded))
    return sum(cell.isdigit() and len(cell) < shortest for cell in sample) <= len(sample) / 20
