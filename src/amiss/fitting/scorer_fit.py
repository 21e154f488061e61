"""Fits all that judges one group of rows."""

from dataclasses import replace
from itertools import islice

import numpy as np

from amiss.calibration.p_values import Calibration
from amiss.columns.encoder_fit import learn_encoder
from amiss.columns.recording import Recording
from amiss.columns.schema import Schema
from amiss.errors import TooFewRowsError
from amiss.fitting.cleaning import rows_apart
from amiss.methods.contract import Calibrated, Method
from amiss.methods.series.normal_scores import fit_series
from amiss.numerics.block import Block
from amiss.numerics.folds import Split, sample_of, shuffled_folds, without_copies
from amiss.numerics.score_tail import ScoreTail
from amiss.options import Settings
from amiss.runtime import progress
from amiss.runtime.threads import in_parallel
from amiss.scoring.novelty import NoveltyRules
from amiss.scoring.profile import SAMPLE_ROWS, SERIES_ROWS, TrainingProfile
from amiss.scoring.schedule import Schedule
from amiss.scoring.scorer import Scorer
from amiss.scoring.timeline import Timeline

FEWEST_TABLE_ROWS = 8
FEWEST_SERIES_ROWS = 12
ENOUGH_SCORES = 20_000
_FOLDS = 5
_MOVED = 5e-4


def fit_scorer(
    recording: Recording,
    rows: np.ndarray,
    schema: Schema,
    settings: Settings,
    method: Method,
    known_normal: bool,
    groups: np.ndarray | None = None,
) -> Scorer:
    """Fit a copy of `method` on these rows, and calibrate it. For a `Pool`, `groups` has each row's group's level."""
    fewest = FEWEST_SERIES_ROWS if schema.series else FEWEST_TABLE_ROWS
    if len(rows) < fewest:
        raise TooFewRowsError(f"{len(rows)} rows are too few to learn what is normal. Give at least {fewest}.")
    method, rng = method.unfitted(), np.random.default_rng(settings.seed)
    if settings.scale == "auto":
        settings = replace(settings, scale=method.scaling)
    encoder, novelty_counts, meant = learn_encoder(
        recording, rows, schema.features, settings, known_normal=known_normal
    )
    if schema.series:
        timeline, used = Timeline.of(recording, rows), rows
    else:
        most = method.most_rows and method.most_rows + ENOUGH_SCORES * known_normal
        timeline, used = Timeline(), sample_of(rows, most, rng)
    block, cells = encoder.training_block(recording, used), recording.cells(used)
    if groups is not None:
        cells, meant = np.r_[cells, groups[None, used]], [*meant, np.full(groups.max() + 1, -1)]
    block = replace(block, times=timeline.times, starts=timeline.starts, cells=cells, meant=meant)
    if encoder.gross_outliers.any() and not (known_normal or schema.series):
        block = replace(block, wild=encoder.encode(cells[: len(schema.features)]).block.values)
    if known_normal and not schema.series:
        apart = rows_apart(block, rng, in_context=method.name in ("auto", "cells"))
        block = block[~apart] if apart.any() else block
    calibrated = (
        fit_series(method, block, known_normal) if schema.series else fit_table(method, block, known_normal, rng)
    )
    method, calibration = calibrated.method, calibrated.calibration
    novelty_rules = NoveltyRules.of(novelty_counts, len(rows), calibration, known_normal=known_normal)
    if schema.series:
        # An idle counter or switch that stirs is common in machines: it is flagged, but below the real events.
        novelty_rules = novelty_rules.with_moves_up_to(calibration.limit(min(_MOVED, 1 / len(rows))))
    sample = recording.cells(sample_of(rows, SERIES_ROWS if schema.series else SAMPLE_ROWS, rng))
    latest = recording.cells(rows[-SERIES_ROWS:]) if schema.series else None
    fitted = block[-SERIES_ROWS:] if schema.series else sample_of(block, SAMPLE_ROWS, rng)
    errors = method.errors(fitted) if (own := method.fitted_scores) is None else own[-SERIES_ROWS:]
    profile = TrainingProfile.of(
        sample, latest, schema.features, method.reconstructs, errors, calibrated.held_out_error
    )
    parts = (encoder, method, calibration, novelty_rules, calibrated.warning, profile)
    schedule = Schedule.learn(timeline.times, timeline.gaps, timeline.step, known_normal=known_normal)
    return Scorer(*parts, timeline.step, len(rows), len(used), len(used) - len(block), schedule=schedule)


def fit_table(method: Method, block: Block, known_normal: bool, rng: np.random.Generator) -> Calibrated:
    """With a reference, normal scores come from rows that the method did not fit."""
    if not known_normal:
        method.fit(block, known_normal=False)
        if method.gives_surprise:
            return Calibrated(method, Calibration.of_surprises(len(block)))
        sample = sample_of(block, ENOUGH_SCORES, rng)
        return Calibrated(
            method, Calibration.of_tail(ScoreTail.of(method.anomaly_score(sample.as_read()), sample), len(sample))
        )
    distinct = without_copies(block.values)
    # Where rows can be spared, they calibrate the very fit that is kept.
    spare = len(distinct) - (method.most_rows or len(distinct))
    if method.most_rows and len(distinct) >= 3 * ENOUGH_SCORES // 2:
        spare = max(spare, min(len(distinct) // 3, ENOUGH_SCORES))
    if not method.refits or spare >= ENOUGH_SCORES // 2:
        held = max(1, spare, min(len(distinct) // _FOLDS, ENOUGH_SCORES))
        held_rows, fit_rows = np.split(rng.permutation(distinct), [held])
        return _calibrated(method, [_held_out(method.fit(block[np.sort(fit_rows)]), block[held_rows])])
    method.fit(block)
    folds = list(islice(shuffled_folds(len(distinct), _FOLDS, rng), -(-ENOUGH_SCORES * _FOLDS // len(distinct))))
    with progress.task("Calibrating", len(folds)) as advance:

        def refit(fold: Split) -> np.ndarray:
            fit_rows, held_rows = (distinct[rows] for rows in fold)
            scores = _held_out(method.for_refit(len(fit_rows)).fit(block[fit_rows]), block[held_rows])
            advance(1)
            return scores

        return _calibrated(method, in_parallel(refit, folds, block.values.size))


def _held_out(fitted: Method, block: Block) -> np.ndarray:
    """Each row's score and error."""
    scores = fitted.anomaly_score(block)
    return np.column_stack([scores, fitted.errors(block) if fitted.reconstructs else scores])


def _calibrated(method: Method, folds: list[np.ndarray]) -> Calibrated:
    scores, errors = np.concatenate(folds).T
    return Calibrated(method, Calibration.of(scores), held_out_error=float(errors.mean()))
