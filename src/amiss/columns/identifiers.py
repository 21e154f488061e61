"""Tells numbers that name something from numbers that measure it."""

import re

import numpy as np
import polars as pl

_SAMPLE = 20_000
_LONG = 10_000
_DOCUMENTS = "invoice|inv|order|receipt|ticket|transaction|trans|txn|voucher|cheque|check|doc|document|booking|rec"
_PARTIES = "vendor|supplier|merchant|merch|customer|cust|client|card|account|acct|member|employee|provider|postal|plz"
_NUMBERING = "no|nr|num|number|id|code|ref"
_DOCUMENT = re.compile(rf"({_DOCUMENTS})({_NUMBERING})?")
_NAMED = re.compile(rf"({_DOCUMENTS}|{_PARTIES})({_NUMBERING})?|.*(zip|({_DOCUMENTS}|{_PARTIES})({_NUMBERING}))")


def is_named_as_identifier(cells: pl.Series, said: list[str]) -> bool:
    """`VendorNum` is one whatever it holds, and `card` only if its numbers are long and all of one length."""
    name = "".join(said)
    if not _NAMED.fullmatch(name) and not (len(said) > 1 and re.fullmatch(_NUMBERING, said[-1])):
        return False
    is_sure = _NAMED.fullmatch(name) and re.search(f"({_NUMBERING}|zip)$", name)
    return bool(is_sure) or _have_one_length(_sample(cells), _LONG // 10)


def names_a_document(said: list[str]) -> bool:
    """Such as an invoice: each is used once, so that no later row can be compared with an earlier one."""
    return bool(_DOCUMENT.fullmatch("".join(said)))


def look_like_identifiers(cells: pl.Series) -> bool:
    """Long numbers of one length that repeat: they count up by one, or are neither round nor neighbours."""
    values = _sample(cells)
    distinct = np.unique(values)
    if not _have_one_length(values, _LONG) or not 10 <= len(distinct) <= len(values) / 3:
        return False
    steps = np.diff(values)
    if np.count_nonzero(steps == 1) >= 0.8 * np.count_nonzero(steps) and len(distinct) > 100:
        return True
    is_sparse = np.median(np.diff(distinct)) > 10 and np.gcd.reduce(np.diff(distinct)) == 1
    return bool(is_sparse and np.bincount(distinct % 10).max() < len(distinct) / 2)


def _sample(cells: pl.Series) -> np.ndarray:
    return cells.head(_SAMPLE).cast(pl.Int64, strict=False).drop_nulls().to_numpy()


def _have_one_length(values: np.ndarray, least: int) -> bool:
    lengths = np.log10(values[values >= least]).astype(int)
    return bool(np.bincount(lengths).max(initial=0) > 0.9 * len(values))
