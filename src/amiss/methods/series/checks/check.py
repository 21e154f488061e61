"""What a check of a series does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from amiss.methods.contract import State
from amiss.methods.series.baseline.seasonal import Residuals, Seasonal


class Guard(Enum):
    """How a line raises an alarm alone."""

    TAIL = auto()
    """By the tail of its sizes, or beyond a gap in them."""
    LASTING = auto()
    """Also far beyond its bulk, unless that recurs. Lone spikes do not show in it, so its tail is short."""
    BROKEN = auto()
    """Likewise, however often."""
    OWN = auto()
    """Its sizes are surprises already."""


class Line(NamedTuple):
    """One measure of one column, for every row."""

    number: int
    """The column's place among the numbers, or −1 for the whole row."""
    weight: float
    """In the blend, shared among the columns."""
    floor: float
    """Its usual spread is taken to be at least this."""
    reach: int = 0
    """For how many rows a fault still shows in it once it is over."""
    guard: Guard = Guard.TAIL
    drift: float = 1.5
    """Later normal rows are taken to reach this many times as far as a reference's."""


class Evidence(NamedTuple):
    line: Line
    sizes: np.ndarray
    """Never negative; NaN where there is none."""


class Account(NamedTuple):
    """What a check can add to the reasons."""

    cells: np.ndarray | None = None
    """Numbers × rows: the cells that it expects."""
    shares: np.ndarray | None = None
    """Rows × features, for a line of the whole row, and for what is `cleared`."""
    features: np.ndarray | None = None
    """Rows × features: what it expects of those that are no numbers."""
    cleared: np.ndarray | None = None
    """Numbers × rows: where what it found in a number is the fault of others, by `shares`."""
    is_surest: bool = False
    """Whether its cells count even where another check found more."""


class Check(ABC):
    @abstractmethod
    def learn(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        """From the `normal` rows. Gives its lines as they would be for new normal rows, in the order of `measure`."""

    @abstractmethod
    def measure(self, seasonal: Seasonal, rows: Residuals, state: State) -> tuple[np.ndarray, State]:
        """Lines × rows. No size uses a later row."""

    @abstractmethod
    def review(self, seasonal: Seasonal, rows: Residuals, normal: np.ndarray) -> Iterator[Evidence]:
        """A whole series in hindsight, in place of `learn`. The earlier checks found nothing in the `normal` rows."""

    def account(self, seasonal: Seasonal, rows: Residuals) -> Account:
        """From a cold start, after `learn` or `review`."""
        return Account()

    @property
    def memory(self) -> int:
        return 0
