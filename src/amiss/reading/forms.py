"""Works out what a column of text holds."""

import re
from collections import Counter

import polars as pl

from amiss.reading.cells import BLANK, NUMBER, TIME, WORD, are_missing, kind_of

BOOLEANS = {"true": True, "false": False}
IS_PADDED = re.compile(r"0\d+").fullmatch

_SAMPLE = 100


def sample_of(text: pl.Series) -> list[str]:
    present = text.drop_nulls()
    return [cell.strip() for cell in present.gather_every(len(present) // (2 * _SAMPLE) * 2 + 1)]


def type_of_text(text: pl.Series) -> str:
    """What most cells look like. Whether enough of them really are is for `has_strays_only` to say."""
    sample = sample_of(text)
    kinds = Counter(map(kind_of, sample))
    if set(kinds) <= {BLANK}:
        present = text.filter(~are_missing(text))
        if present.is_empty():
            return WORD if any(cell.lower() in ("none", "unknown") for cell in sample) else "empty"
        sample = sample_of(present)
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
    if len(words) <= max(1, count / 50):
        return True
    if not values.dtype.is_float() and values.dtype.is_numeric():
        are_codes = words.str.contains(r"\d").sum() > len(words) / 2 and not words.str.contains("^[<>]").all()
        if are_codes or values.n_unique() <= min(10, count / 2):
            return False
    return words.n_unique() <= 3 or len(words) <= count / 4


def is_padded(sample: list[str]) -> bool:
    """Zero-padded codes, not the odd number typed as 05."""
    padded = [cell for cell in sample if IS_PADDED(cell)]
    if not padded or not all(cell.isdigit() for cell in sample if kind_of(cell) == NUMBER):
        return False
    shortest = min(map(len, padded))
    return sum(cell.isdigit() and len(cell) < shortest for cell in sample) <= len(sample) / 20
