"""What a column is for, going by its name and its cells."""

from typing import NamedTuple

import numpy as np
import polars as pl

from amiss.columns.time_candidates import is_dated_by_name
from amiss.reading.names import words

_SAMPLE = 2000
_NEAR_UNIQUE = 0.9
_FEW_LEVELS = 32
_FEWEST_TO_TELL = 8
_LABEL_WORDS = {"label", "labels", "anomaly", "anomalous", "outlier", "fraud", "fraudulent", "attack", "changepoint"}
# These name a label only when they are the whole name: `target`, but not `target_speed`.
_LABEL_NAMES = {"class", "target", "outcome", "y", "truth", "att", "fault", "faulty", "failure", "abnormal", "defect"}
_LABEL_FILLERS = {"is", "has", "flag", "true", "ground", "type", "machine"}
_ID_WORDS = {"id", "uuid", "guid", "key", "serial", "sku", "isbn", "phone", "#"}
_NUMBERING_WORDS = {"no", "nr", "number", "num"}
_ROW_WORDS = {"index", "idx", "row", "record", "unnamed", "rownames", "#"}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "fips", "category", "class", "type"}


class Guess(NamedTuple):
    role: str
    reason: str
    is_category: bool = False


def guess(cells: pl.Series, *, padded: bool) -> Guess:
    """`cells` has no missing values."""
    said = words(cells.name)
    if cells.dtype.is_temporal() or (cells.dtype.is_numeric() and is_dated_by_name(cells)):
        return Guess("ignored", _why_no_series(cells))
    if _is_label(cells, said):
        return Guess("label", "a label")
    if not cells.dtype.is_numeric():
        return _text(cells.cast(pl.String), said)
    if padded:
        return Guess("id", "a zero-padded code")
    return _whole_number(cells, said) if _is_whole(cells) else Guess("feature", "a number")


def is_unnamed_id(cells: pl.Series, others: list[pl.Series]) -> bool:
    """Where there are no names to go by: long, near-unique whole numbers in no order, among far smaller ones."""
    sample = cells.drop_nulls().head(_SAMPLE)
    if len(sample) < 50 or not sample.dtype.is_integer() or sample.n_unique() < _NEAR_UNIQUE * len(sample):
        return False
    values = sample.to_numpy()
    if values.min() < 1e4 or not 1e5 <= np.median(values) < 1e9 or np.mean(values[1:] > values[:-1]) > _NEAR_UNIQUE:
        return False
    sizes = [other.head(_SAMPLE).cast(pl.Float64).abs().median() for other in others]
    return len(sizes) > 3 and all(not isinstance(size, float) or size < values.min() / 100 for size in sizes)


def _why_no_series(cells: pl.Series) -> str:
    if cells.dtype == pl.Time:
        return "a time of day"
    is_reversed = _is_near_unique(cells) and cells.is_sorted(descending=True)
    return "a date, newest first; a series must be oldest first" if is_reversed else "a date"


def _is_label(cells: pl.Series, said: list[str]) -> bool:
    core = [word for word in said if word not in _LABEL_FILLERS]
    if not core or not (core[-1] in _LABEL_WORDS or core[0] in _LABEL_WORDS or set(core) <= _LABEL_NAMES):
        return False
    if not cells.dtype.is_numeric():
        return cells.n_unique() <= 2 * _FEW_LEVELS
    # `y` is as often a coordinate, and `fraud_count` a count.
    sure = len(core) == 1 and core != ["y"]
    return _is_whole(cells) and cells.n_unique() <= (max(3, min(_FEW_LEVELS, len(cells) // 4)) if sure else 2)


def _is_whole(cells: pl.Series) -> bool:
    return cells.dtype.is_integer() or all((part == part.round()).all() for part in (cells.head(50), cells))


def _is_near_unique(cells: pl.Series) -> bool:
    return len(cells) >= _FEWEST_TO_TELL and all(
        part.n_unique() >= _NEAR_UNIQUE * len(part) for part in (cells.head(_SAMPLE), cells)
    )


def _has_few_levels(cells: pl.Series) -> bool:
    return cells.n_unique() <= min(_FEW_LEVELS, len(cells) / 2)


def _text(cells: pl.Series, said: list[str]) -> Guess:
    sample = cells.gather_every(len(cells) // _SAMPLE + 1)
    is_varied = len(sample) >= _FEWEST_TO_TELL and sample.n_unique() > len(sample) / 2
    if is_varied and np.median(sample.str.count_matches(r"\S+").to_numpy()) >= 4:
        return Guess("ignored", "free text")
    if _is_near_unique(cells):
        return Guess("id", "different in nearly every row")
    if said and said[-1] in _ID_WORDS and not _has_few_levels(cells):
        return Guess("id", "an ID")
    return Guess("feature", "a category", is_category=True)


def _whole_number(cells: pl.Series, said: list[str]) -> Guess:
    last = said[-1] if said else ""
    if _counts_rows(cells) or (said and set(said) <= _ROW_WORDS and _is_near_unique(cells)):
        return Guess("id", "a row counter")
    if last in _NUMBERING_WORDS and len(said) > 1 and _is_near_unique(cells):
        return Guess("id", "an ID")
    if last in _ID_WORDS | _CODE_WORDS or said[:1] == ["id"]:
        if _has_few_levels(cells) or (last in _CODE_WORDS and not _is_near_unique(cells)):
            return Guess("feature", "a category, written as numbers", is_category=True)
        return Guess("id", "an ID")
    return Guess("feature", "a number")


def _counts_rows(cells: pl.Series) -> bool:
    """Up or down by one from row to row, or such a count shuffled."""
    if len(cells) < _FEWEST_TO_TELL or cells.head(_FEWEST_TO_TELL).n_unique() < _FEWEST_TO_TELL - 1:
        return False
    values = cells.cast(pl.Float64).to_numpy()
    if not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    by_one = max(np.mean(steps == 1), np.mean(steps == -1)) >= _NEAR_UNIQUE
    # An hour of the day also goes up by one, but comes round again and again.
    if by_one and cells.n_unique() > min(100, len(cells) * _NEAR_UNIQUE):
        return True
    return len(cells) >= 30 and values.max() - values.min() + 1 == len(cells) == cells.n_unique()
