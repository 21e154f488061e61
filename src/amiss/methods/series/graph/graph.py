from collections.abc import Callable
from numbers import Real
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from amiss.errors import AmissError, require_choice, require_count
from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.series.graph.group import SeriesGroup
from amiss.methods.series.graph.relations import directions, family_tree, group_numbers, learn_relations
from amiss.methods.series.windowed import History
from amiss.numerics.block import Block
from amiss.numerics.kernels.graph_sweep import SIMILARITIES
from amiss.numerics.windows import rows_since_start
from amiss.runtime.saveable import learned, saved
from amiss.runtime.threads import in_parallel, pieces

_WINDOWS_PER_PIECE = 1024


class Window(NamedTuple):
    distances: np.ndarray
    """Series × series. Infinite between those that are not of one group."""
    clusters: np.ndarray
    """DBSCAN's label for each series, counted within its group; −1 for one in no cluster."""


@saved("graph")
class CorrelationGraph(Method):
    """Series that normally move together form one cluster in every window. One that leaves it is the anomaly.

    Related series are grouped by average linkage on their correlations. In each window, DBSCAN (Ester and others,
    1996) clusters a group by its distances. The score is how many usual spreads the worst series has moved away from
    its partners and from the main cluster.

    Args:
        window: Rows in each window. By default the shortest that shows the relations well.
        stride: Rows between one window and the next.
        similarity: "correlation", "euclidean" or "dtw" (dynamic time warping; Sakoe and Chiba, 1978).
        eps: DBSCAN's radius. By default it is learned for each group.
        min_samples: DBSCAN's least number of neighbours.
        groups: A number of groups, or a label for each series. By default they are learned.
        band: With "dtw", matched rows lie at most this far apart. By default a tenth of the window.
        seed: Covers every random choice.

    >>> from amiss import CorrelationGraph, samples, scan
    >>> sensors = samples.correlation_break(series=8, broken=3)
    >>> scan(sensors, reference=sensors[:2000], method=CorrelationGraph()).summary()["events"][0]["columns"][0]
    'sensor_3'
    """

    name = "graph"
    for_series = True

    window: int | None = None
    stride: int = 1
    similarity: str = "correlation"
    eps: float | None = None
    min_samples: int = 2
    groups: Any = None
    band: int | None = None
    seed: int = 0

    window_: int = learned()
    correlations_: Annotated[np.ndarray, "features × features"] = learned()
    linkage_: Annotated[np.ndarray, "merges × 4"] = learned()
    groups_: Annotated[np.ndarray, "features", np.integer] = learned()
    signs_: Annotated[np.ndarray, "features"] = learned()
    series_groups_: list[SeriesGroup] = learned()

    @property
    def memory(self) -> int:
        return self.window_ + self.stride - 2

    @property
    def warm_up(self) -> int:
        return self.window_ - 1

    @property
    def alignment(self) -> int:
        return self.stride

    @property
    def eps_(self) -> list[float]:
        """One for each group."""
        return [group.eps for group in self.series_groups_]

    def learn(self, block: Block, known_normal: bool) -> None:
        self._check(block.values.shape[1])
        ages = rows_since_start(block.starts_given({}))
        self.window_, self.correlations_ = learn_relations(block.values, ages, self.window)
        self.linkage_ = family_tree(self.correlations_)
        self.groups_ = group_numbers(self.linkage_, self.groups)
        self.signs_ = directions(self.linkage_, self.correlations_, self.groups_)
        ends = np.flatnonzero(ages >= self.warm_up)
        band = max(1, self.window_ // 10) if self.band is None else min(self.band, self.window_)

        def learn_group(number: int) -> SeriesGroup:
            members = np.flatnonzero(self.groups_ == number)
            group = SeriesGroup(members, self.signs_[members], self.window_, self.similarity, band, self.min_samples)
            return group.learn(block, ends, self.correlations_[np.ix_(members, members)], self.eps, known_normal)

        self.series_groups_ = [learn_group(number) for number in range(self.groups_.max() + 1)]

    def _check(self, series: int) -> None:
        if series < 2:
            raise AmissError("The graph method compares series, and there is only one. Use another, such as auto.")
        require_choice("similarity", self.similarity, SIMILARITIES)
        require_count("stride", self.stride)
        require_count("min_samples", self.min_samples)
        for name, least in (("window", 3), ("band", 0)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least)
        if self.eps is not None and not (isinstance(self.eps, Real) and 0 < float(self.eps) < np.inf):
            raise AmissError(f"eps cannot be {self.eps!r}. Give a distance above 0, or leave it to be learned.")
        if isinstance(self.groups, list | tuple | np.ndarray):
            if len(self.groups) != series or not all(isinstance(label, Real | str) for label in self.groups):
                raise AmissError(f"groups does not label each of the {series} series. Give one label each, or a count.")
        elif self.groups is not None:
            require_count("groups", self.groups)

    def for_refit(self, rows: int) -> Self:
        return self.unfitted().set_params(window=self.window_)

    def score_block(self, block: Block, state: State) -> Scored:
        values, ends, which, state = self._windows(block, state)
        scores = np.zeros(len(ends) + 1)

        def fill(at: slice) -> None:
            for group in self.series_groups_:
                scores[at] = np.maximum(scores[at], group.departures(values, ends[at]).max(axis=1))

        in_parallel(fill, pieces(len(ends), _WINDOWS_PER_PIECE))
        return Scored(scores[which], state)

    def explain_block(self, block: Block) -> Explained:
        values, ends, which, _ = self._windows(block, {})
        departures = np.zeros((len(ends) + 1, values.shape[1]))
        departures[:-1] = self._by_series(lambda group, some: group.departures(values, some), ends, 0.0)
        expected = np.full(values.shape, np.nan)
        for group in self.series_groups_:
            expected[:, group.members] = group.expected(values)
        return Explained(np.clip(departures, 0, 1e100)[which] ** 2, expected)

    def clusters(self, X: Any) -> np.ndarray:
        """Windows × series: `Window.clusters` for every whole window of the array `X`, in order.

        >>> import amiss, numpy
        >>> waves = numpy.sin(numpy.arange(200))[:, None] * [1, 2, 3]
        >>> amiss.CorrelationGraph(window=20).fit(waves).clusters(waves).shape
        (181, 3)
        """
        values, ends, _, _ = self._windows(self.fitted_input(X), {})
        return self._by_series(lambda group, some: group.sweep(values, some).labels, ends, np.int32(-1))

    def window_at(self, X: Any, row: int = -1) -> Window:
        """The distances and clusters in the window of the array `X` whose last row is `row`.

        >>> import amiss, numpy
        >>> waves = numpy.sin(numpy.arange(200))[:, None] * [1, 2, 3]
        >>> amiss.CorrelationGraph(window=20).fit(waves).window_at(waves, 50).clusters.tolist()
        [0, 0, 0]
        """
        values = self.fitted_input(X).values
        stop = row + 1 + (row < 0) * len(values)
        if not self.window_ <= stop <= len(values):
            raise AmissError(f"No window of {self.window_} rows ends at row {row}. Give a row with that many up to it.")
        rows = values[stop - self.window_ : stop]
        distances = np.where(np.eye(rows.shape[1]), 0, np.inf)
        for group in self.series_groups_:
            distances[np.ix_(group.members, group.members)] = np.maximum(group.distances(rows), 0)
        return Window(distances, self.clusters(rows)[0])

    def partners(self, feature: int) -> list[int]:
        """The other features of its group, closest first."""
        order = np.argsort(-np.abs(self.correlations_[feature]), kind="stable")
        own = self.groups_[feature]
        return order[(self.groups_[order] == own) & (order != feature) & (own >= 0)].tolist()

    def describe(self) -> dict[str, Any]:
        return {
            "window": int(self.window_),
            "similarity": self.similarity,
            "group_sizes": [len(group.members) for group in self.series_groups_],
            "unrelated_series": int((self.groups_ < 0).sum()),
            "eps": self.eps_,
        }

    def _windows(self, block: Block, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray, State]:
        """The rows with their history, the last row of each window, and which window judges each row (−1: none)."""
        values, ends, ages, state = History.of(block.values, block.starts_given(state), state, self.memory)
        judged = np.flatnonzero(ages >= self.warm_up)
        ends = ends[judged] - (ages[judged] - self.warm_up) % self.stride
        new = np.diff(ends, prepend=-1) > 0
        which = np.full(len(block), -1)
        which[judged] = new.cumsum() - 1
        return values, ends[new], which, state

    def _by_series(
        self, work: Callable[[SeriesGroup, np.ndarray], np.ndarray], ends: np.ndarray, unrelated: Any
    ) -> np.ndarray:
        table = np.full((len(ends), len(self.groups_)), unrelated)

        def fill(at: slice) -> None:
            for group in self.series_groups_:
                table[at, group.members] = work(group, ends[at])

        in_parallel(fill, pieces(len(ends), _WINDOWS_PER_PIECE))
        return table
