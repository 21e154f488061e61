"""What a column is for, going by its name and its cells, and which numbers in it stand for a missing value."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from amiss.columns.identifiers import is_named_as_identifier, look_like_identifiers, names_a_document
from amiss.columns.time_finding import is_dated_by_name
from amiss.reading.names import words

_SAMPLE = 2000
_NEAR_UNIQUE = 0.9
_FEW_LEVELS = 32
_FEWEST_TO_TELL = 8
_ROWS_PER_CONTEXT = 10
_LABEL_WORDS = {"label", "labels", "anomaly", "anomalous", "outlier", "fraud", "fraudulent", "attack", "changepoint"}
# These name a label only when they are the whole name: `target`, but not `target_speed`.
_LABEL_NAMES = {"class", "target", "outcome", "y", "truth", "att", "fault", "faulty", "failure", "abnormal", "defect"}
_LABEL_FILLERS = {"is", "has", "flag", "true", "ground", "type", "machine"}
_ID_WORDS = {"id", "uuid", "guid", "key", "serial", "sku", "isbn", "phone", "#"}
_NUMBERING_WORDS = {"no", "nr", "number", "num"}
_ROW_WORDS = {"index", "idx", "row", "record", "unnamed", "rownames", "#"}
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "fips", "category", "class", "type"}
_CODE = re.compile(r"-?(99+(\.9+)?|[1-8]999+|8888+|7777+|3276[78]|214748364[78])|65535|-[1-9]00+")
_HUGE = 1e30


class Guess(NamedTuple):
    role: str
    reason: str
    is_category: bool = False


def guess(cells: pl.Series, *, padded: bool, series: bool) -> Guess:
    """`cells` has no missing values."""
    said = words(cells.name)
    if cells.dtype.is_temporal() or (cells.dtype.is_numeric() and is_dated_by_name(cells)):
        return Guess("ignored", _why_no_series(cells))
    if _is_label(cells, said):
        return Guess("label", "a label")
    if not cells.dtype.is_numeric():
        return _text(cells.cast(pl.String), said, series)
    if padded:
        return Guess("id", "a zero-padded code")
    return _whole_number(cells, said, series) if _is_whole(cells) else Guess("feature", "a number")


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


def _identifier(cells: pl.Series, said: list[str], series: bool) -> Guess:
    """One that recurs, such as a vendor's, is the context of its rows."""
    if series or names_a_document(said):
        return Guess("id", "an ID")
    counts = cells.unique_counts()
    if counts.filter(counts >= _ROWS_PER_CONTEXT).sum() < len(cells) / 2:
        return Guess("id", "an ID")
    return Guess("feature", "an ID that recurs, so a category", is_category=True)


def _text(cells: pl.Series, said: list[str], series: bool) -> Guess:
    sample = cells.gather_every(len(cells) // _SAMPLE + 1)
    is_varied = len(sample) >= _FEWEST_TO_TELL and sample.n_unique() > len(sample) / 2
    if is_varied and np.median(sample.str.count_matches(r"\S+").to_numpy()) >= 4:
        return Guess("ignored", "free text")
    if _is_near_unique(cells):
        return Guess("id", "different in nearly every row")
    if (
        said
        and (said[-1] in _ID_WORDS or (names_a_document(said) and sample.str.contains(r"\d").sum() > len(sample) / 2))
        and not _has_few_levels(cells)
    ):
        return _identifier(cells, said, series)
    return Guess("feature", "a category", is_category=True)


def _whole_number(cells: pl.Series, said: list[str], series: bool) -> Guess:
    last = said[-1] if said else ""
    if _counts_rows(cells) or (said and set(said) <= _ROW_WORDS and _is_near_unique(cells)):
        return Guess("id", "a row counter")
    if last in _NUMBERING_WORDS and len(said) > 1 and _is_near_unique(cells):
        return Guess("id", "an ID")
    if last in _ID_WORDS | _CODE_WORDS or said[:1] == ["id"]:
        if _has_few_levels(cells) or (last in _CODE_WORDS and not _is_near_unique(cells)):
            return Guess("feature", "a category, written as numbers", is_category=True)
        return _identifier(cells, said, series)
    if is_named_as_identifier(cells, said) or (not series and look_like_identifiers(cells)):
        if _has_few_levels(cells):
            return Guess("feature", "a category, written as numbers", is_category=True)
        return _identifier(cells, said, series)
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


def find_sentinels(columns: list[pl.Series]) -> dict[str, list[float]]:
    """A code looks like one, lies far from the column's other values, and is repeated in some column."""
    counts = {cells.name: _isolated_codes(cells) for cells in columns}
    repeated = {code for found in counts.values() for code, count in found.items() if count > 1}
    return {name: codes for name, found in counts.items() if (codes := sorted(repeated.intersection(found)))}


def _isolated_codes(cells: pl.Series) -> dict[float, int]:
    if not any(_looks_like_code(end) for end in (cells.min(), cells.max())):
        return {}
    values, counts = np.unique(cells.cast(pl.Float64).to_numpy(), return_counts=True)
    finite = np.isfinite(values)
    values, counts = values[finite], counts[finite]
    ends = [at for at in {0, 1, len(values) - 2, len(values) - 1} if 0 <= at < len(values)]
    suspects = [at for at in ends if _looks_like_code(values[at])]
    others = np.delete(values, suspects)
    return {float(values[at]): int(counts[at]) for at in suspects if _is_isolated(values[at], others)}


def _looks_like_code(value: object) -> bool:
    return isinstance(value, int | float) and (
        _HUGE <= abs(value) < np.inf or _CODE.fullmatch(f"{value:.{7 if value % 1 else 12}g}") is not None
    )


def _is_isolated(code: float, others: np.ndarray) -> bool:
    """`others` are distinct and sorted."""
    if len(others) < 2:
        # A switch between 0 and -100, or a price that is always 999, is no code.
        return code < 0 and code % 100 != 0
    low, high = np.quantile(others, [0.01, 0.99], method="nearest").tolist()
    gap = float(abs(others - code).min())
    if code < 0:
        return code < low and (gap > (high - low) / 2 or (others[0] >= 0 and len(others) > 10))
    return code > high and gap > (high - low) * (1 if code >= 999 else 3)
