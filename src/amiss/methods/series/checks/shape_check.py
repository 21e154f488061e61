"""Windows at several lengths, against their nearest normal ones: the idea of the matrix profile (Yeh et al., 2016)."""

from collections.abc import Iterator
from typing import Annotated, Self

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal
from amiss.methods.series.checks.check import Check, Evidence, Line
from amiss.numerics.compiling import read_only
from amiss.numerics.kernels.window_shapes import (
    MEAN,
    OUTLINE,
    SPREAD,
    STATISTICS,
    describe_windows,
    measure_windows,
    nearest_windows,
)
from amiss.numerics.rolling import quantiles_of
from amiss.numerics.simd.lanes import LANES
from amiss.runtime.saveable import learned, saved
from amiss.runtime.threads import in_parallel, pieces

LONGEST_STRIDE = 32
_LENGTHS = {STATISTICS: (4, 16, 64), OUTLINE: (64, 256)}
_WEIGHTS = {STATISTICS: 1.0, OUTLINE: 3.0}
_PERIODS = {STATISTICS: range(5, 256), OUTLINE: range(32, 256)}
_FEWEST_WINDOWS, _CANDIDATES = 5, 16
# Known windows for each line. All numbers share the most.
_FEWEST_KNOWN, _MOST_KNOWN = 256, {STATISTICS: 1024, OUTLINE: 4096}
# A window is judged by others that lie at least this share of the series away, so that no fault vouches for itself.
_APART = 0.1
_FLOOR, _DRIFT, _DRIFT_WITHIN = 0.02, 6.0, 3.5


@saved("window-library")
class Library:
    """Normal windows, described in one way: by their statistics or by their outlines."""

    lines: Annotated[np.ndarray, "windows × 3", np.int64]
    """Each one's number, length and stride."""
    gains: Annotated[np.ndarray, "windows × gains", np.float32]
    known: Annotated[np.ndarray, "windows × tiles × traits × 16", np.float32]

    @classmethod
    def learn(cls, seasonal: Seasonal, rows: Residuals, normal: np.ndarray, traits: int, seed: int) -> Self:
        numbers, count = np.flatnonzero(~seasonal.switches), len(normal)
        size = min(max(_MOST_KNOWN[traits] // max(len(numbers), 1), _FEWEST_KNOWN), count)
        size, rng = -(-size // LANES) * LANES, np.random.default_rng(seed)
        spoilt, ends = np.r_[0, np.cumsum(~normal)], dict[int, np.ndarray]()
        lines, gains, known = [], [], []
        for j in numbers:
            for length in _lengths(seasonal.periods[j], traits):
                if length not in ends:
                    whole = np.flatnonzero(rows.ages >= length - 1)
                    clean = whole[spoilt[whole + 1] == spoilt[whole + 1 - length]]
                    clean = clean if 2 * len(clean) > len(whole) else whole
                    drawn = min(max(size, min(_CANDIDATES * size, count // _stride_of(length))), len(clean))
                    ends[length] = rng.choice(clean, drawn * (len(clean) >= _FEWEST_WINDOWS * length), replace=False)
                values, at = read_only(rows.values[j]), ends[length]
                plain = describe_windows(values, at[:size], length, np.ones(STATISTICS, np.float32))
                plain = plain[~np.isnan(plain[:, 0])]
                if 2 * len(plain) > max(len(at[:size]), LANES):
                    gains.append(_gains(plain, seasonal.grains[j], seasonal.wanders[j], traits))
                    windows = np.c_[describe_windows(values, at, length, gains[-1]), at].astype(np.float32)
                    known.append(_tiles(_covering(windows[~np.isnan(windows[:, 0])], size, rng), size))
                    lines.append((j, length, _stride_of(length)))
        tiles = np.array(known, np.float32).reshape(len(lines), size // LANES, traits + 1, LANES)
        width = STATISTICS if traits == STATISTICS else 1
        return cls(np.array(lines, np.int64).reshape(-1, 3), np.array(gains, np.float32).reshape(-1, width), tiles)

    def check(self) -> None:
        """The kernel trusts every index."""
        traits = {STATISTICS: STATISTICS, 1: OUTLINE}.get(self.gains.shape[1])
        if traits != self.known.shape[2] - 1 or (self.lines < [0, OUTLINE if traits == OUTLINE else 2, 1]).any():
            raise ValueError("the known windows do not agree")

    def distances(
        self, rows: Residuals, held: np.ndarray | None, apart: int = 0, some: slice = slice(None)
    ) -> np.ndarray:
        lines, gains, known = self.lines[some], self.gains[some], self.known[some]
        if lines[:, 0].max(initial=-1) >= len(rows.values):
            raise ValueError("the rows do not match the known windows")
        sizes = np.empty((len(lines), len(rows.block) + 1), np.float32)
        sizes[:, 0] = np.nan if held is None else held
        series = read_only(rows.values), read_only(rows.ages), read_only(rows.ticks)
        parts = pieces(len(lines), max(1, 20_000 // len(rows.block)))
        in_parallel(lambda at: measure_windows(*series, lines[at], gains[at], known[at], apart, sizes[at]), parts)
        return sizes[:, 1:]

    def held_out(self, rows: Residuals, grains: np.ndarray) -> Iterator[Evidence]:
        for some in pieces(len(self.lines), 8):
            distances = self.distances(rows, None, int(_APART * len(rows.block)) + 1, some)
            for (j, length, stride), gains, sizes in zip(
                self.lines[some].tolist(), self.gains[some], distances, strict=True
            ):
                # A step of one grain is the least that a window can differ by.
                traits, step = (STATISTICS, gains.max()) if len(gains) > 1 else (OUTLINE, 1 / (8 * gains[0]))
                yield Evidence(
                    Line(j, _WEIGHTS[traits], max(_FLOOR, grains[j] * step / 2), length + stride, drift=_DRIFT), sizes
                )


def _stride_of(length: int) -> int:
    return 1 << max(length // 8, 1).bit_length() - 1


def _tiles(windows: np.ndarray, size: int) -> np.ndarray:
    return windows[np.arange(size) % len(windows)].reshape(size // LANES, LANES, -1).swapaxes(1, 2).copy()


def _covering(windows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Half at random, and half by their squared distance from those, so that what seldom recurs is known too."""
    if len(windows) <= size:
        return windows
    half = max(size // LANES // 2, 1) * LANES
    traits, places = windows[half:, :-1].copy(), windows[half:, -1].copy()
    distances = nearest_windows(traits, places, _tiles(windows, half), 0)
    drawn = np.argsort(rng.exponential(size=len(traits)) / (distances.astype(np.float64) ** 2 + 1e-12))[: size - half]
    return np.r_[windows[:half], windows[half + drawn]]


def _lengths(period: int, traits: int) -> list[int]:
    return sorted({*_LENGTHS[traits], *[int(period)] * (period in _PERIODS[traits])})


def _gains(plain: np.ndarray, grain: float, wanders: bool, traits: int) -> np.ndarray:
    if traits == OUTLINE:
        return np.array([max(*quantiles_of(plain[:, SPREAD], 0.5), grain)], np.float32)
    spans = np.ptp(np.quantile(plain, [0.05, 0.95], axis=0), axis=0)
    spans[MEAN] *= not wanders
    gains = 1 / np.maximum(spans, max(2 * grain, spans.max() / 20))
    gains[MEAN] *= not wanders
    return gains.astype(np.float32)


@saved("shape-check")
class ShapeCheck(Check):
    seed: int = 0

    libraries: list[Library] = learned()

    @property
    def memory(self) -> int:
        return max(int(own.lines[:, 1:].sum(axis=1).max(initial=0)) for own in self.libraries)

    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        self.libraries = [Library.learn(seasonal, rows, normal, traits, self.seed) for traits in (STATISTICS, OUTLINE)]
        for library in self.libraries:
            yield from library.held_out(rows, seasonal.grains)

    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        held = np.split(state["held"], [len(self.libraries[0].lines)]) if state else (None, None)
        sizes = np.concatenate([own.distances(rows, last) for own, last in zip(self.libraries, held, strict=True)])
        return sizes, {"held": sizes[:, -1].copy()}

    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        """Each row takes the mean of the windows that cover it."""
        at = np.arange(len(normal))
        for line, sizes in self.learn(seasonal, rows, normal):
            sums, counts = (np.r_[0, own.cumsum(dtype=np.float64)] for own in (np.nan_to_num(sizes), ~np.isnan(sizes)))
            ends = np.minimum(at + line.reach - 1, len(at))
            covering = counts[ends] - counts[at]
            means = np.where(covering > 0, (sums[ends] - sums[at]) / np.maximum(covering, 1), np.nan)
            yield Evidence(line._replace(drift=_DRIFT_WITHIN), means.astype(np.float32))
