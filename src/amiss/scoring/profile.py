"""What the training rows were like, kept so that later data can be set beside them."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np

from amiss.columns.schema import Column
from amiss.runtime.saveable import saved

QUANTILES = np.array([0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1])
MEDIAN = 5
SAMPLE_ROWS = 5000
SERIES_ROWS = 1 << 14

# A column's traits: at or below each quantile (or, for a category, equal to each common level), then these.
NEW_LEVEL, MISSING = -2, -1


@saved("training-profile")
class TrainingProfile:
    marks: Annotated[np.ndarray, "columns × 11"]
    """The `QUANTILES`; for a category, its commonest levels, padded with NaN."""
    shares: Annotated[np.ndarray, "columns × 13"]
    """The share of training rows with each trait."""
    rows: int
    autocorrelation_times: Annotated[np.ndarray, "columns and error"]
    """For each column, then for the error: how many rows of a series are worth one independent row."""
    repeats: Annotated[np.ndarray, "columns"]
    """For each column of a series: how often a value equals the one before."""
    reconstructs: bool
    """Errors are mean squared reconstruction errors if so, else scores."""
    training_error: float
    held_out_error: float | None

    def sizes(self) -> dict[str, int]:
        return {"columns and error": len(self.repeats) + 1}

    @classmethod
    def of(
        cls,
        sample: np.ndarray,
        latest: np.ndarray | None,
        columns: list[Column],
        reconstructs: bool,
        errors: np.ndarray,
        held_out: float | None,
    ) -> Self:
        """`sample` is cells from all over, `latest` a series' last cells, and `errors` those of fitted rows."""
        marks = np.array([_marks(cells, column) for cells, column in zip(sample, columns, strict=True)])
        shares = count_traits(sample, marks, columns) / sample.shape[1]
        autocorrelation_times, repeats = np.ones(len(columns) + 1), np.zeros(len(columns))
        if latest is not None:
            clipped = np.nan_to_num(np.clip(latest, marks[:, 1:2], marks[:, -2:-1]) - marks[:, MEDIAN, None], posinf=0)
            clipped = [
                c == m[0] if column.levels else t
                for t, c, m, column in zip(clipped, latest, marks, columns, strict=True)
            ]
            ranks = errors.argsort().argsort()
            autocorrelation_times = np.array([_autocorrelation_time(values) for values in (*clipped, ranks)])
            repeats = (latest[:, 1:] == latest[:, :-1]).mean(axis=1)
        return cls(
            marks, shares, sample.shape[1], autocorrelation_times, repeats, reconstructs, errors.mean(), held_out
        )

    def moved(self, offsets: np.ndarray) -> Self:
        return replace(self, marks=self.marks + offsets[:, None])


def count_traits(cells: np.ndarray, marks: np.ndarray, columns: list[Column]) -> np.ndarray:
    counts = np.zeros((len(columns), len(QUANTILES) + 2))
    for j, column in enumerate(columns):
        compare = np.less_equal if column.levels is None else np.equal
        counts[j, :NEW_LEVEL] = np.count_nonzero(compare(cells[j], marks[j, :, None]), axis=1)
        counts[j, NEW_LEVEL] = 0 if column.levels is None else np.count_nonzero(cells[j] < 0)
    counts[:, MISSING] = np.isnan(cells).sum(axis=1)
    return counts


def _marks(cells: np.ndarray, column: Column) -> np.ndarray:
    marks = np.full(len(QUANTILES), np.nan)
    if column.levels is not None:
        counts = np.bincount(cells[cells >= 0].astype(np.intp))
        commonest = np.argsort(-counts, kind="stable")[: len(marks)]
        marks[: len(commonest)] = commonest
    elif len(ordered := np.sort(cells[np.isfinite(cells)])):
        marks = ordered[(QUANTILES * (len(ordered) - 1)).round().astype(int)]
    return marks


def _autocorrelation_time(values: np.ndarray) -> float:
    """The integrated autocorrelation time, summed up to the first lag that is not positive."""
    scaled = values / (np.abs(values).max() or 1)
    centred = scaled - scaled.mean()
    if not centred.any():
        return 1.0
    length = 1 << (2 * len(values) - 1).bit_length()
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred, length)) ** 2)[: len(values)]
    lags = int((covariances <= 0).argmax())
    time = max(1.0, 2 * covariances[:lags].sum() / covariances[0] - 1)
    # Removing the mean hides some of the autocorrelation, the more so the fewer independent rows there are.
    return float(min(time * (1 + 10 * time / len(values)), len(values)))
