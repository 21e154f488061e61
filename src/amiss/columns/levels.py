"""The levels of a category. Letter case and padding do not tell them apart, nor does 1 differ from 1.0."""

import numpy as np
import polars as pl

from amiss.columns.recording import UNKNOWN_LEVEL
from amiss.threads import pieces

MOST_LEVELS_REMEMBERED = 10_000
_AT_ONCE = 100_000


def learn_levels(cells: pl.Series, most: int = MOST_LEVELS_REMEMBERED) -> list[str]:
    """The commonest levels, sorted, each in its commonest spelling."""
    parts = [as_text(cells[at]).drop_nulls().alias("level").value_counts() for at in pieces(len(cells) or 1, _AT_ONCE)]
    counts = pl.concat(parts).group_by("level").sum() if len(parts) > 1 else parts[0]
    ranked = counts.sort("count", "level", descending=[True, False])["level"]
    return ranked.filter(_key(ranked).is_first_distinct()).head(most).sort().to_list()


def level_numbers(cells: pl.Series, levels: list[str]) -> np.ndarray:
    """Each cell's place in `levels`: `UNKNOWN_LEVEL` for a new one, NaN where missing."""
    text = as_text(cells)
    numbers = _places(text, levels).cast(pl.Float32)
    if numbers.null_count() > text.null_count():
        numbers = numbers.fill_null(UNKNOWN_LEVEL).set(text.is_null(), None)
    return numbers.to_numpy()


def as_spelled(cells: pl.Series, levels: list[str]) -> pl.Series:
    """The cells as text, with each known level in the spelling of `levels`."""
    text = as_text(cells)
    return pl.Series(cells.name, levels, pl.String).gather(_places(text, levels)).fill_null(text) if levels else text


def as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0").set(cells.is_nan(), None) if cells.dtype.is_float() else text


def _places(text: pl.Series, levels: list[str]) -> pl.Series:
    places = text.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.UInt32)
    if places.null_count() == text.null_count() or not levels:
        return places
    known = {key: place for place, key in enumerate(_key(pl.Series(levels)))}
    others = (places.is_null() & text.is_not_null()).arg_true()
    return places.scatter(others, _key(text.gather(others)).replace_strict(known, default=None, return_dtype=pl.UInt32))


def _key(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace(r"^(-?\d+)\.0+$", "${1}")
