"""Reasons in the user's own columns and units: "amount 9,400, expected about 120"."""

from functools import lru_cache

import numpy as np
import polars as pl

from amiss.columns.recording import UNKNOWN_LEVEL, Recording
from amiss.columns.schema import Column
from amiss.columns.spelling import Speller
from amiss.explaining.attribution import Attribution, attributable_pieces, attribute
from amiss.numerics.kernels.encoding import FIRST_LEVEL, INFINITE, MISSING, MOVED, NEGATIVE, NOVELTIES, UNSEEN
from amiss.reading.names import words
from amiss.scoring.scanner import Scan
from amiss.scoring.scorer import Scorer

_MOST_COLUMNS = 3
_WORTH_NAMING = 0.3  # of the leading column's share
SEVERITIES = (None, "possible", "clear")
NOTHING_STANDS_OUT = "no single column stands out"

_LONGEST_LEVEL = 60
_EXACT_DIGITS = 6
_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_YEAR_WORDS = {"year", "yr"}
_AGAINST_A_REFERENCE = {
    MISSING: ", and never was",
    UNSEEN: ", never seen before",
    INFINITE: ", and never was",
    MOVED: ", was constant at ",
    NEGATIVE: ", never negative before",
}
_WITHIN_THE_FILE = {
    MISSING: ", in no other row",
    UNSEEN: ", in no other row",
    INFINITE: "",
    MOVED: ", otherwise constant at ",
    NEGATIVE: ", negative in no other row",
}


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
    owners, leading = scan.stretch_of[rows], leading_columns(found.telling(scan.schema).shares)
    places = np.full(leading.shape, "", object)
    for j in np.unique(leading[leading >= 0]).tolist():
        at, ranks = np.nonzero(leading == j)
        places[at, ranks] = _phrases(scan, j, rows[at], Attribution(*(part[at] for part in found)))
    joined = np.where(leading[:, 0] < 0, NOTHING_STANDS_OUT, places[:, 0])
    for place in range(1, _MOST_COLUMNS):
        named = leading[:, place] >= 0
        joined[named] += "; " + places[named, place]
    for number in np.unique(owners):
        if (stretch := scan.stretches[number]).is_flagged_as_new:
            joined[owners == number] = unknown_group_phrase(scan.schema.by, stretch.group)
    for i in np.flatnonzero(np.isin(rows, list(scan.outages))).tolist() if scan.outages else ():
        phrase = outage_phrase(scan.recording, scan.outages[rows[i]].length) + " before this one"
        joined[i] = phrase if leading[i, 0] < 0 else f"{phrase}; {joined[i]}"
    return joined


def _phrases(scan: Scan, j: int, rows: np.ndarray, found: Attribution) -> np.ndarray:
    phrases, owners = phrases_in_context(scan, j, rows, found), scan.stretch_of[rows]
    for number in np.unique(owners) if scan.schema.series else ():
        scorer = scan.stretches[number].scorer
        if scorer is not None and (phrase := parting_phrase(scorer, scan.schema.features, j)):
            phrases[(owners == number) & (found.novel[:, j] == 0)] = phrase
    return phrases


def phrases_in_context(scan: Scan, j: int, rows: np.ndarray, found: Attribution) -> np.ndarray:
    """One column's phrases, with what led to the expected value: "price 13.57, usually 0.42 for code 85175"."""
    features, (_, observed, expected, novel, contexts) = scan.schema.features, (part[:, j] for part in found)
    column = features[j]
    as_written = None if column.levels is None else written_texts(scan.recording.written(column.name, rows))
    phrases = cell_phrases(column, observed, expected, novel, as_written, scan.known_normal)
    if len(slips := np.flatnonzero((meant := levels_meant(scan, j, rows, found)) >= 0)):
        phrases[slips] += ", probably a misspelling of " + level_names(column, meant[slips])
    contexts = np.where((novel == 0) | (contexts == j), contexts, -1)
    for k in np.unique(contexts[(contexts >= 0) & (observed != expected)]).tolist():
        at = np.flatnonzero((contexts == k) & (observed != expected))
        seen, usual = _seen_and_usual(
            column, observed[at], expected[at], 3, None if as_written is None else as_written[at]
        )
        if k == j:
            phrases[at] = seen + ", probably a misspelling of " + usual
            continue
        name = features[k].name if k < len(features) else scan.schema.by or ""
        if is_number := k < len(features) and features[k].levels is None:
            given = _column_texts(features[k], found.observed[at, k], _EXACT_DIGITS, np.zeros(len(at)))
        else:
            given = written_texts(scan.recording.written(name, rows[at]))
        link = np.where(is_number & (as_written is None) & (usual != ""), ", expected about ", ", usually ").astype(
            object
        )
        phrases[at] = seen + link + _or_missing(usual) + f" for {name} " + _or_missing(given)
    return phrases


def levels_meant(scan: Scan, j: int, rows: np.ndarray, found: Attribution) -> np.ndarray:
    """For a level that fitting never saw: the known one that it is a slip of. Else −1."""
    column, meant = scan.schema.features[j], np.full(len(rows), -1)
    if column.levels is None:
        return meant
    new, owners = found.observed[:, j] == UNKNOWN_LEVEL, scan.stretch_of[rows]
    for number in np.unique(owners[new]):
        if (scorer := scan.stretches[number].scorer) is not None:
            counts = scorer.encoder.level_counts[slice(*scorer.encoder.first_entry[j : j + 2])][FIRST_LEVEL:]
            speller, at = _speller(tuple(column.levels), tuple(counts.tolist())), new & (owners == number)
            texts = scan.recording.written(column.name, rows[at]).cast(pl.String).fill_null("").to_list()
            known = {text: speller.meant(text) for text in set(texts)}
            meant[at] = [known[text] for text in texts]
    return meant


_speller = lru_cache(16)(Speller)


def _seen_and_usual(
    column: Column,
    observed: np.ndarray,
    expected: np.ndarray,
    digits: int | np.ndarray,
    as_written: np.ndarray | None,
    verbs: np.ndarray | str = "",
) -> tuple[np.ndarray, np.ndarray]:
    """The start of a phrase, and the expected value as text."""
    if as_written is not None:
        seen, usual = as_written, level_names(column, expected)
    else:
        with np.errstate(all="ignore"):
            gap = np.abs(observed - expected)
        seen, usual = _column_texts(column, observed, _EXACT_DIGITS, gap), _column_texts(column, expected, digits, gap)
    return f"{column.name} " + verbs + _or_missing(seen), np.where(usual == seen, "", usual)


def _column_texts(column: Column, values: np.ndarray, digits: int | np.ndarray, gap: np.ndarray) -> np.ndarray:
    """A year is written whole, and without a comma."""
    texts = number_texts(values, digits, gap)
    if _YEAR_WORDS.intersection(words(column.name)):
        years = (values > 1000) & (values < 3000)
        texts[years] = np.rint(values[years]).astype(int).astype(str)
    return texts


def _or_missing(texts: np.ndarray) -> np.ndarray:
    return np.where(texts == "", "missing", texts)


def cell_phrases(
    column: Column,
    observed: np.ndarray,
    expected: np.ndarray,
    novel: np.ndarray,
    as_written: np.ndarray | None,
    known_normal: bool,
    verbs: np.ndarray | str = "",
    times: np.ndarray | str = "",
) -> np.ndarray:
    """`as_written` is a category's own text, which the level numbers in `observed` lose for a new level."""
    seen, usual = _seen_and_usual(
        column, observed, expected, np.where(novel == MOVED, _EXACT_DIGITS, 3), as_written, verbs
    )
    link = ", expected about " if as_written is None else ", expected "
    remarks = _AGAINST_A_REFERENCE if known_normal else _WITHIN_THE_FILE
    endings = np.array([remarks.get(novelty, link) for novelty in NOVELTIES], object)[novel]
    compares = (novel == 0) | (novel == MOVED)
    endings[compares] += usual[compares]
    endings[compares & (usual == "")] = ""
    return seen + times + endings


def written_texts(cells: pl.Series) -> np.ndarray:
    return cells.cast(pl.String).str.slice(0, _LONGEST_LEVEL).fill_null("").to_numpy()


def as_series(texts: np.ndarray) -> pl.Series:
    return pl.Series([text or None for text in texts.tolist()], dtype=pl.String)


def severities(flags: np.ndarray, clear: np.ndarray) -> pl.Series:
    return pl.Series("severity", SEVERITIES, pl.String).gather(flags.astype(np.uint32) + clear)


def parting_phrase(scorer: Scorer, columns: list[Column], j: int) -> str | None:
    """Whom a column left, for a method that judges relationships."""
    partners = scorer.method.partners(int(scorer.encoder.first_feature[j]))
    names = list(dict.fromkeys(columns[scorer.encoder.sources[feature]].name for feature in partners))
    more = f" and {len(names) - 2} more" if len(names) > 2 else ""
    return f"{columns[j].name} stopped moving with {', '.join(names[:2])}{more}" if names else None


def outage_phrase(recording: Recording, length: int) -> str:
    """`length` is in microseconds, or in millionths where the time is a plain number."""
    seconds, time = length / 1e6, recording.time
    if time is not None and not time.dtype.is_temporal():
        return f"no rows for {seconds:,.6g} of {time.name}"
    unit, size = next((unit, size) for unit, size in _SECONDS.items() if seconds >= 2 * size or size == 1)
    return f"no rows for {float(f'{seconds / size:.3g}'):,g} {unit}"


def time_texts(recording: Recording, micros: np.ndarray) -> np.ndarray:
    """As short as they can be: "2024-03-01 14:05", or where there are no times, "row 17"."""
    times = recording.as_times(pl.Series(micros, dtype=pl.Int64))
    if not times.dtype.is_temporal():
        name = "row" if recording.time is None else recording.time.name
        return np.array([f"{name} {time:.12g}" for time in times], object)
    if times.dtype == pl.Datetime:
        return times.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.replace(r"(:\d\d):00$", "$1").to_numpy()
    return times.dt.to_string().to_numpy()


def unknown_group_phrase(by: str | None, group: str) -> str:
    return f"{by} {group or 'missing'}, never seen before"


def level_names(column: Column, levels: np.ndarray) -> np.ndarray:
    return np.array([*(column.levels or ()), ""], object)[np.where(levels >= 0, levels, -1).astype(np.intp)]


def number_texts(values: np.ndarray, digits: int | np.ndarray, gap: np.ndarray) -> np.ndarray:
    """With `digits` significant digits, or more where that is needed to show a difference of `gap`."""
    with np.errstate(all="ignore"):
        size = np.floor(np.log10(np.abs(values)))
        gap_size = np.floor(np.log10(gap))
        last_digit = np.fmin(size - digits + 1, np.where(gap > 0, gap_size - 1, np.nan))
        last_digit = np.where(np.equal(digits, _EXACT_DIGITS), np.fmin(last_digit, 0), last_digit)
        unit = 10.0 ** np.fmax(last_digit, size - 14)
        rounded = np.round(values / unit) * unit
        rounded = np.where(np.isfinite(rounded), rounded, values)
        # Rounding dust is zero, as the user would see it.
        rounded[(digits < _EXACT_DIGITS) & (size < gap_size - 6) & np.isfinite(gap)] = 0
    distinct, which = np.unique(rounded + 0.0, return_inverse=True)
    texts = [f"{value:,.15g}".replace("inf", "infinite").replace("nan", "") for value in distinct.tolist()]
    return np.array(texts, object)[which]
