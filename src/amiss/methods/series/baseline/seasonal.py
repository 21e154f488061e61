"""Takes a series' numbers to what is left of them after their forms and cycles, and back."""

from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.decomposition import (
    GRAIN,
    LARGEST,
    PLAIN,
    POWER,
    Parts,
    decompose,
    in_form,
    in_units,
    is_counter,
    rates,
)
from amiss.methods.series.baseline.operating_states import MOST_STATES, nearest_states, states_of
from amiss.methods.series.baseline.phases import CYCLES, bins_of, calendar_phases
from amiss.methods.series.forecast.stationarity import filled_forward, non_stationary
from amiss.numerics.block import Block, Kind
from amiss.numerics.rolling import quantiles_of
from amiss.numerics.windows import is_weekend, rows_since_start, usual_step
from amiss.runtime.saveable import saved
from amiss.runtime.threads import in_parallel


class Residuals(NamedTuple):
    """Each table has a row for each number."""

    block: Block
    cells: np.ndarray
    """With NaN for what is not finite."""
    readings: np.ndarray
    """The same, but with a counter's rate in place of its count."""
    values: np.ndarray
    """The readings in their forms, less cycles and usual level. Earlier rows may stand in front, as in the next two."""
    ages: np.ndarray
    ticks: np.ndarray
    """Steps of the clock, or else ages."""
    usual: np.ndarray
    """What was subtracted."""
    noise: np.ndarray
    """How much larger than usual the noise is at each row's phase."""
    within: slice = slice(None)
    """Which of the rows of a whole series these are."""

    @property
    def first(self) -> int:
        """How many earlier rows stand in front."""
        return len(self.ages) - len(self.block)

    def part(self, at: slice) -> "Residuals":
        """Of a whole series."""
        tables = {name: getattr(self, name)[..., at] for name in self._fields[1:-1]}
        return Residuals(self.block[at], **tables, within=at)


@saved("seasonal")
class Seasonal:
    features: Annotated[np.ndarray, "numbers", np.int64]
    """The features that are numbers, or switches with a cycle."""
    forms: Annotated[np.ndarray, "5 × numbers"]
    counters: Annotated[np.ndarray, "numbers", np.bool_]
    switches: Annotated[np.ndarray, "numbers", np.bool_]
    wanders: Annotated[np.ndarray, "numbers", np.bool_]
    """Which have no level to return to."""
    periods: Annotated[np.ndarray, "numbers", np.int64]
    """In rows, of what repeats in the residuals; or 0."""
    levels: Annotated[np.ndarray, "numbers", np.float32]
    states: Annotated[np.ndarray, "numbers × 4", np.float32]
    """See `states_of`."""
    step: int
    cycles: Annotated[np.ndarray, "cycles × 2", np.int64]
    """Each one's place in `CYCLES`, and its bins, which follow those of the one before in the next two."""
    knows_weeks: bool
    profiles: Annotated[np.ndarray, "numbers × bins", np.float32]
    noise: Annotated[np.ndarray, "numbers × bins", np.float32]

    @classmethod
    def learn(cls, block: Block, *, held_out: bool) -> tuple[Self, Residuals]:
        """See `decompose` for `held_out`."""
        features = np.flatnonzero(np.isin(block.kinds, (Kind.NUMBER, Kind.SWITCH)))
        features = (
            features[[block.as_cells()[1][j] is None for j in block.sources[features]]] if len(features) else features
        )
        step, starts = 0 if block.times is None else usual_step(block.times), block.starts_given({})
        cells, phases = _cells_of(block, features), calendar_phases(block.times, step)
        counters = np.array([is_counter(own) for own in cells], bool)
        readings = _readings_of(cells, counters, block, step, {})
        found = in_parallel(lambda own: decompose(own, phases, held_out=held_out), readings, 100 * len(block))
        kept = np.array(
            [block.kinds[k] == Kind.NUMBER or bool(own.profiles) for k, own in zip(features, found, strict=True)], bool
        )
        found = [own for own, keep in zip(found, kept, strict=True) if keep]
        used = sorted({place for own in found for place in own.profiles})
        edges = np.cumsum([0, *(phases[place].bins for place in used)])
        profiles, noise = np.zeros((len(found), edges[-1]), np.float32), np.ones((len(found), edges[-1]), np.float32)
        for j, own in enumerate(found):
            for place, first, last in zip(used, edges, edges[1:], strict=False):
                profiles[j, first:last], noise[j, first:last] = own.profiles.get(place, 0), own.noise.get(place, 1)
        levels = np.array([quantiles_of(own.rest, 0.5)[0] for own in found], np.float32)
        values = np.array([own.rest for own in found], np.float32).reshape(-1, len(block)) - levels[:, None]
        seasonal = cls(
            features[kept],
            np.array([own.form for own in found]).reshape(-1, 5).T.copy(),
            counters[kept],
            block.kinds[features[kept]] == Kind.SWITCH,
            np.array([_wanders(own) for own in found], bool),
            np.array([own.period for own in found], np.int64),
            levels,
            np.array(
                [states_of(own, parts.form[GRAIN]) for own, parts in zip(values, found, strict=True)], np.float32
            ).reshape(-1, MOST_STATES),
            step,
            np.array([phases[place][:2] for place in used], np.int64).reshape(-1, 2),
            any(CYCLES[own.cycle] == "week" for own in phases),
            profiles,
            noise,
        )
        cells, readings, ages = cells[kept], readings[kept], rows_since_start(starts)
        usual, noise = seasonal._at(block)
        values += seasonal._weekend_lulls(block, values)
        usual = np.where(np.isnan(values), usual, in_form(readings, seasonal.forms[:, :, None]) - values)
        return seasonal, Residuals(block, cells, readings, values, ages, seasonal._ticks(block, ages), usual, noise)

    def sizes(self) -> dict[str, int]:
        return {"bins": int(self.cycles[:, 1].sum())}

    def check(self) -> None:
        if (self.cycles < [0, 1]).any() or (self.cycles[:, 0] >= len(CYCLES)).any():
            raise ValueError("a cycle is unknown")

    @property
    def grains(self) -> np.ndarray:
        return self.forms[GRAIN]

    def residuals(self, block: Block, state: State, history: int) -> tuple[Residuals, State]:
        """With up to `history` earlier rows in front."""
        cells = _cells_of(block, self.features)
        readings = _readings_of(cells, self.counters, block, self.step, state)
        values, (usual, noise) = in_form(readings, self.forms[:, :, None]), self._at(block)
        if block.times is None and self.profiles.size:
            # Without a time, any phase may be the right one.
            usual = np.clip(
                values,
                (self.levels + self.profiles.min(axis=1))[:, None],
                (self.levels + self.profiles.max(axis=1))[:, None],
            )
        usual -= self._weekend_lulls(block, values - usual)
        ages = rows_since_start(block.starts_given(state), int(state["ages"][-1]) + 1 if state else 0)
        recent = {"values": values - usual, "ages": ages, "ticks": self._ticks(block, ages)}
        if state:
            recent = {name: np.concatenate([state[name], own], axis=-1) for name, own in recent.items()}
        state = {name: own[..., -history:].copy() for name, own in recent.items()}
        state |= {"cells": cells[:, -1].copy(), "time": np.zeros(0) if block.times is None else block.times[-1:].copy()}
        return Residuals(block, cells, readings, recent["values"], recent["ages"], recent["ticks"], usual, noise), state

    def in_units(self, rows: Residuals, values: np.ndarray) -> np.ndarray:
        """The cells that would have left these residual `values`."""
        return self.as_cells(rows, in_units(values + rows.usual, self.forms[:, :, None]))

    def plain(self, rows: Residuals) -> np.ndarray:
        """The residuals from the nearest state, as if no number had a form but those that wander."""
        values = rows.values[:, rows.first :]
        states = nearest_states(values, self.states)
        values, bent = values - states, self._bent
        if len(bent):
            usual = in_units(rows.usual[bent] + states[bent], self.forms[:, bent, None])
            with np.errstate(over="ignore", invalid="ignore"):
                values[bent] = ((rows.readings[bent] - usual) / self._spreads[bent, None]).clip(-LARGEST, LARGEST)
        return values

    def from_plain(self, rows: Residuals, plain: np.ndarray) -> np.ndarray:
        """The cells that would have left these `plain` residuals."""
        usual, bent = rows.usual + nearest_states(rows.values[:, rows.first :], self.states), self._bent
        readings = in_units(usual + plain, self.forms[:, :, None])
        readings[bent] = (
            in_units(usual[bent], self.forms[:, bent, None]) + plain[bent] * self._spreads[bent, None]
        ).clip(0)
        return self.as_cells(rows, readings)

    @cached_property
    def _bent(self) -> np.ndarray:
        return np.flatnonzero((self.forms[POWER] != PLAIN) & ~self.wanders)

    @cached_property
    def _spreads(self) -> np.ndarray:
        return np.ptp(in_units(np.array([[-1.0], [1.0]]), self.forms), axis=0) / 2

    def as_cells(self, rows: Residuals, readings: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(self.counters[:, None], rows.cells - rows.readings + readings, readings)

    def _at(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        usual = self.levels[:, None].repeat(len(block), axis=1)
        noise, first = np.ones(usual.shape, np.float32), 0
        if block.times is None:
            return usual, noise
        for cycle, bins in self.cycles.tolist():
            at, first = first + bins_of(block.times, cycle, bins) % bins, first + bins
            usual += self.profiles[:, at]
            noise *= self.noise[:, at]
        return usual, noise

    def _weekend_lulls(self, block: Block, values: np.ndarray) -> np.ndarray | int:
        """Where there were too few weeks to learn from, a weekend's day may be as quiet as a night."""
        if self.knows_weeks or block.times is None or self.cycles[-1:, 0].tolist() != [CYCLES.index("day")]:
            return 0
        day = self.profiles[:, -(bins := self.cycles[-1, 1]) :]
        above_night = day[:, bins_of(block.times, *self.cycles[-1]) % bins] - day.min(axis=1, keepdims=True)
        return np.nan_to_num(-values).clip(0, above_night) * is_weekend(block.times)

    def _ticks(self, block: Block, ages: np.ndarray) -> np.ndarray:
        return block.times // self.step if self.step and block.times is not None else ages


def _cells_of(block: Block, features: np.ndarray) -> np.ndarray:
    cells = block.as_cells()[0][block.sources[features]]
    return np.where(np.isfinite(cells), cells, np.nan)


def _readings_of(cells: np.ndarray, counters: np.ndarray, block: Block, step: int, state: State) -> np.ndarray:
    if not counters.any():
        return cells
    before = np.c_[state["cells"] if state else cells[:, 0], cells[:, :-1]][counters]
    before[:, block.starts_given(state)] = np.nan
    steps: np.ndarray | float = 1.0
    if step and block.times is not None:
        steps = np.diff(block.times, prepend=state["time"] if state and len(state["time"]) else block.times[0]) / step
    readings = cells.copy()
    readings[counters] = rates(cells[counters], before, steps)
    return readings


def _wanders(parts: Parts) -> bool:
    values = filled_forward(parts.rest[:, None].astype(np.float64)).clip(*quantiles_of(parts.rest, 0.001, 0.999))
    return bool(non_stationary(values, values)[0])
