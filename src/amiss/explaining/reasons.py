"""Reasons in the user's own columns and units: "amount 9,400, expected about 120"."""

import numpy as np
import polars as pl

from amiss.explaining.attribution import Attribution, attributable_pieces, attribute
from amiss.explaining.wording import (
    NOTHING_STANDS_OUT,
    as_series,
    cell_phrases,
    parting_phrase,
    unknown_group_phrase,
    written_texts,
)
from amiss.scoring.scan import Scan

_MOST_COLUMNS = 3
_WORTH_NAMING = 0.3  # of the leading column's share


def reasons(scan: Scan, rows: np.ndarray) -> pl.Series:
    """One sentence for each row. `rows` must be rising, without repeats."""
    each = (rows[at] for at in attributable_pieces(scan, len(rows)))
    parts = [as_series(sentences(scan, some, attribute(scan, some))) for some in each]
    return pl.concat([pl.Series(dtype=pl.String), *parts]).rename("reason")


def leading_columns(shares: np.ndarray) -> np.ndarray:
    """Rows × places: the columns worth naming, most responsible first, then −1."""
    shares, every = shares.copy(), np.arange(len(shares))
    leading = np.full((len(shares), _MOST_COLUMNS), -1)
    least = _WORTH_NAMING * shares.max(axis=1)
    for place in range(_MOST_COLUMNS):
        column = shares.argmax(axis=1)
        leading[:, place] = np.where(shares[every, column] > least, column, -1)
        shares[every, column] = -1
    return leading


def sentences(scan: Scan, rows: np.ndarray, found: Attribution) -> np.ndarray:
    owners, leading = scan.stretch_of[rows], leading_columns(found.telling(scan.schema.features).shares)
    places = np.full(leading.shape, "", object)
    for j in np.unique(leading[leading >= 0]).tolist():
        at, ranks = np.nonzero(leading == j)
        places[at, ranks] = _phrases(scan, j, rows[at], Attribution(*(part[at, j] for part in found)))
    joined = np.where(leading[:, 0] < 0, NOTHING_STANDS_OUT, places[:, 0])
    for place in range(1, _MOST_COLUMNS):
        named = leading[:, place] >= 0
        joined[named] += "; " + places[named, place]
    for number in np.unique(owners):
        if (stretch := scan.stretches[number]).unknown:
            joined[owners == number] = unknown_group_phrase(scan.schema.by, stretch.group)
    return joined


def _phrases(scan: Scan, j: int, rows: np.ndarray, found: Attribution) -> np.ndarray:
    column, owners = scan.schema.features[j], scan.stretch_of[rows]
    as_written = None if column.levels is None else written_texts(scan.recording.written(column.name, rows))
    phrases = cell_phrases(column, found.observed, found.expected, found.surprises, as_written, scan.known_normal)
    for number in np.unique(owners) if scan.schema.series else ():
        scorer = scan.stretches[number].scorer
        if scorer is not None and (phrase := parting_phrase(scorer, scan.schema.features, j)):
            phrases[(owners == number) & (found.surprises == 0)] = phrase
    return phrases
