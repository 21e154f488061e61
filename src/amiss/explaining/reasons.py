"""Reasons in the user's own columns and units: "amount 9,400, expected about 120"."""

import numpy as np
import polars as pl

from amiss.columns.schema import Column
from amiss.explaining.attribution import Attribution, attribute
from amiss.explaining.wording import NOTHING_STANDS_OUT, cell_phrases, parting_phrase, unknown_group_phrase
from amiss.scoring.scan import Scan
from amiss.threads import pieces

_MOST_COLUMNS = 3
_WORTH_NAMING = 0.3  # of the leading column's share
_CELLS_PER_PIECE = 1 << 21


def reasons(scan: Scan, rows: np.ndarray) -> pl.Series:
    """One sentence for each row. `rows` must be rising, without repeats."""
    size = max(1, _CELLS_PER_PIECE // len(scan.recording.columns))
    parts = [_sentences(scan, rows[at]) for at in pieces(len(rows), size)]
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


def _sentences(scan: Scan, rows: np.ndarray) -> pl.Series:
    found = attribute(scan, rows)
    columns = scan.schema.features
    # A category that is what was expected explains nothing.
    as_expected = (found.observed == found.expected) & [column.levels is not None for column in columns]
    leading = leading_columns(np.where(as_expected & (found.surprises == 0), 0, found.contributions))
    places = [pl.repeat(None, len(rows), dtype=pl.String, eager=True) for _ in range(_MOST_COLUMNS)]
    for j in np.unique(leading[leading >= 0]):
        at, place_of = np.nonzero(leading == j)
        phrases = _phrases(scan, columns[j], rows[at], Attribution(*(part[at, j] for part in found)))
        if scan.schema.series:
            _name_partners(scan, j, rows[at], found.surprises[at, j] == 0, phrases)
        for place, phrase in enumerate(places):
            phrase.scatter(at[place_of == place], phrases.filter(place_of == place))
    joined = pl.select(pl.concat_str(places, separator="; ", ignore_nulls=True)).to_series()
    return _with_unknown_groups(scan, rows, joined.replace("", NOTHING_STANDS_OUT))


def _phrases(scan: Scan, column: Column, rows: np.ndarray, found: Attribution) -> pl.Series:
    as_written = None if column.levels is None else scan.recording.written(column.name, rows)
    return cell_phrases(column, found.observed, found.expected, found.surprises, as_written, scan.known_normal)


def _name_partners(scan: Scan, j: int, rows: np.ndarray, ordinary: np.ndarray, phrases: pl.Series) -> None:
    owners = scan.stretch_of[rows]
    for number in np.unique(owners):
        scorer = scan.stretches[number].scorer
        if scorer is not None and (phrase := parting_phrase(scorer, scan.schema.features, j)):
            phrases.scatter(np.flatnonzero((owners == number) & ordinary), phrase)


def _with_unknown_groups(scan: Scan, rows: np.ndarray, sentences: pl.Series) -> pl.Series:
    for number, stretch in enumerate(scan.stretches):
        if stretch.unknown:
            sentence = unknown_group_phrase(scan.schema.by, stretch.group)
            sentences.scatter(np.flatnonzero(scan.stretch_of[rows] == number), sentence)
    return sentences
