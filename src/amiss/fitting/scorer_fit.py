"""Fits all that judges one group of rows."""

from dataclasses import replace

import numpy as np

from amiss.calibration.surprises import Surprises
from amiss.columns.learning import learn_encoder
from amiss.columns.recording import Recording
from amiss.columns.schema import Schema
from amiss.errors import TooFewRowsError
from amiss.fitting.series_fit import fit_series
from amiss.fitting.table_fit import ENOUGH_SCORES, fit_table
from amiss.folds import sample_of
from amiss.methods.contract import Method
from amiss.scoring.baseline import SAMPLE_ROWS, SERIES_ROWS, Baseline
from amiss.scoring.scorer import Scorer
from amiss.scoring.timeline import Timeline
from amiss.settings import Settings

FEWEST_TABLE_ROWS = 8
FEWEST_SERIES_ROWS = 20


def fit_scorer(
    recording: Recording,
    rows: np.ndarray,
    schema: Schema,
    settings: Settings,
    method: Method,
    known_normal: bool,
) -> Scorer:
    """Fit a copy of `method` on these rows, and calibrate it."""
    fewest = FEWEST_SERIES_ROWS if schema.series else FEWEST_TABLE_ROWS
    if len(rows) < fewest:
        raise TooFewRowsError(f"{len(rows)} rows are too few to learn what is normal. Give at least {fewest}.")
    method, rng = method.unfitted(), np.random.default_rng(settings.seed)
    if settings.scale == "auto":
        settings = replace(settings, scale=method.scaling)
    encoder, oddity_counts = learn_encoder(recording, rows, schema.features, settings, known_normal=known_normal)
    if schema.series:
        timeline, used = Timeline.of(recording, rows), rows
    else:
        most = method.most_rows and method.most_rows + ENOUGH_SCORES * known_normal
        timeline, used = Timeline(), sample_of(rows, most, rng)
    block = encoder.training_block(recording, used)
    block = replace(block, times=timeline.times, starts=timeline.starts)
    calibrated = (fit_series if schema.series else fit_table)(method, block, known_normal, rng)
    method, calibration = calibrated.method, calibrated.calibration
    surprises = Surprises.of(oddity_counts, len(rows), calibration, known_normal=known_normal)
    if schema.series:
        # An idle counter or switch that stirs is common in machines: it is flagged, but below the real events.
        surprises = surprises.with_moves_up_to(calibration.limit(settings.rate(known_normal) / 2))
    sample = recording.cells(sample_of(rows, SERIES_ROWS if schema.series else SAMPLE_ROWS, rng))
    latest = recording.cells(rows[-SERIES_ROWS:]) if schema.series else None
    fitted = block[-SERIES_ROWS:] if schema.series else sample_of(block, SAMPLE_ROWS, rng)
    baseline = Baseline.of(sample, latest, schema.features, method, fitted, calibrated.held_out_error)
    parts = (encoder, method, calibration, surprises, calibrated.warning, baseline)
    return Scorer(*parts, timeline.step, len(rows), len(used))
