"""What every method does. `tests/methods/test_contract.py` holds each one to it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from amiss.calibration.p_values import Calibration
from amiss.errors import AmissError, unknown
from amiss.numerics.block import Block
from amiss.runtime.threads import in_parallel, pieces, rows_in_cache

State = dict[str, Any]
"""The arrays that a series method remembers between blocks. Empty means a cold start. Never changed in place."""


class Scored(NamedTuple):
    scores: np.ndarray
    """Finite float64, one for each row; higher is more unusual."""
    state: State
    extras: Mapping[str, np.ndarray] = MappingProxyType({})
    """More for each row: `cluster` from a clustering method, `warning` (a second score) from a forecast."""


def joined(parts: list[Scored]) -> Scored:
    extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
    return Scored(np.concatenate([part.scores for part in parts]), parts[-1].state, extras)


class Explained(NamedTuple):
    contributions: np.ndarray
    """Rows × features, never negative: each feature's part in the score."""
    expected: np.ndarray | None = None
    """Rows × features: what would have been normal, where the method knows; else NaN or None."""
    cells: np.ndarray | None = None
    """Rows × columns: the expected cells, from a method that judges `Block.cells`. They stand in for `expected`."""
    contexts: np.ndarray | None = None
    """Rows × columns: the row of `Block.cells` that led to each of `cells`, or −1; its own for a misspelling."""

    @classmethod
    def by_distance(cls, block: Block, expected: np.ndarray) -> "Explained":
        return cls((block.values - expected) ** 2, expected)


class Hindsight(Protocol):
    """The fitted rows of a series, judged as a whole."""

    @property
    def scores(self) -> np.ndarray: ...

    def explained(self, rows: np.ndarray) -> Explained: ...


class Method(ABC):
    """A lossy description of normal data.

    A method is a `saved` dataclass whose fields are its parameters, `seed` among them, and what it learns, which
    ends in `_`. It implements `learn`, `score_block` and `explain_block`; all else has a default.
    """

    name: ClassVar[str]
    for_series: ClassVar[bool] = False
    scaling: ClassVar[str] = "standard"
    """What `scale="auto"` means for this method."""
    most_rows: ClassVar[int | None] = None
    """A table method that gains nothing from more rows than this is given a sample."""
    refits: ClassVar[bool] = True
    """Whether calibration may fit it several times. If not, one fit on part of the rows is kept."""

    seed: int
    n_features_in_: int

    @abstractmethod
    def learn(self, block: Block, known_normal: bool) -> None:
        """Check the parameters and fit. Unless `known_normal`, these very rows are to be searched for anomalies."""

    @abstractmethod
    def score_block(self, block: Block, state: State) -> Scored:
        """Any split into blocks gives the same scores, and no score uses a later row."""

    @abstractmethod
    def explain_block(self, block: Block) -> Explained:
        """From a cold start: for a series, the caller puts `memory` earlier rows in front."""

    @property
    def memory(self) -> int:
        """How many earlier rows can noticeably change a score."""
        return 0

    @property
    def warm_up(self) -> int:
        """How many rows after a cold start have too little history to be judged."""
        return 0

    @property
    def alignment(self) -> int:
        """A cold start repeats a run's scores only at a multiple of this many rows into it, as with a stride."""
        return 1

    @property
    def gives_surprise(self) -> bool:
        """Whether a score is −ln p by the method's own account, so that no reference is needed to flag by it."""
        return False

    @property
    def sets_own_limit(self) -> bool:
        """Whether its surprises hold for a series too, and allow for drift."""
        return False

    @property
    def fitted_scores(self) -> np.ndarray | None:
        """Just after a fit, from a method that sets its own limit: those of the fitted rows, as if they were new."""
        return None

    @property
    def hindsight(self) -> Hindsight | None:
        """After a fit on a series that was not known to be normal, from a method that can look both ways."""
        return None

    def partners(self, feature: int) -> list[int]:
        """For a method that judges relationships: the features that this one moves with, closest first."""
        return []

    def reconstruction_errors(self, block: Block) -> np.ndarray | None:
        """Each row's mean squared error, for a method that reconstructs its input."""
        return None

    @property
    def reconstructs(self) -> bool:
        return type(self).reconstruction_errors is not Method.reconstruction_errors

    def errors(self, block: Block) -> np.ndarray:
        """What drift compares: reconstruction errors where there are any, else scores."""
        errors = self.reconstruction_errors(block)
        return self.anomaly_score(block) if errors is None else errors

    def describe(self) -> dict[str, Any]:
        """A few learned facts for the summary, as plain data. `centres` are turned into the user's units."""
        return {}

    def sizes(self) -> dict[str, int]:
        return {"features": self.n_features_in_}

    def fit(self, X: Any, *, known_normal: bool = True) -> Self:
        """Learn from an array, unscaled. `amiss.fit` takes any table, and also gives flags and reasons.

        Args:
            X: Rows × columns of finite numbers.
            known_normal: False if `X` may hold anomalies, which must then not be learned.

        >>> from amiss import KMeans
        >>> KMeans(1).fit([[1], [3]]).cluster_centers_
        array([[2.]])
        """
        block = Block.of(X)
        for name in [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]:
            delattr(self, name)  # it came of an earlier fit
        self.n_features_in_ = block.values.shape[1]
        self.learn(block, known_normal)
        return self

    def anomaly_score(self, X: Any) -> np.ndarray:
        """A score for each row of the array `X`; higher is more unusual.

        >>> from amiss import KMeans
        >>> KMeans(1).fit([[1], [3]]).anomaly_score([[2], [9]])
        array([0., 7.])
        """
        return self.score_in_pieces(self.fitted_input(X)).scores

    def score_in_pieces(self, block: Block) -> Scored:
        """From a cold start. For a large block this is faster than `score_block`, and needs little memory."""
        parts = pieces(len(block), self.rows_per_piece)
        if not self.for_series:
            return joined(in_parallel(lambda at: self.score_block(block[at], {}), parts))
        scored = [self.score_block(block[parts[0]], {})]
        for at in parts[1:]:
            scored.append(self.score_block(block[at], scored[-1].state))
        return joined(scored)

    @property
    def rows_per_piece(self) -> int:
        return max(rows_in_cache(self.n_features_in_), 4 * self.memory)

    def fitted_input(self, X: Any) -> Block:
        if not hasattr(self, "n_features_in_"):
            raise AmissError(f"This {type(self).__name__} is not fitted. Call fit first.")
        block = Block.of(X)
        if block.values.shape[1] != self.n_features_in_:
            raise AmissError(
                f"The array has {block.values.shape[1]} columns. Give the {self.n_features_in_} that were fitted."
            )
        return block

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, as in scikit-learn, which passes `deep`."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Change `parameters`, as in scikit-learn."""
        for name, value in parameters.items():
            if name not in self.get_params():
                raise unknown(f"{self.name} parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def unfitted(self) -> Self:
        return type(self)(**self.get_params())

    def for_refit(self, rows: int) -> Self:
        """An unfitted copy for a calibration fold of this many rows. It may keep what was chosen for the user."""
        return self.unfitted()

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = {k: v for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in given.items())})"


class Clustering(Method):
    """A method whose `score_block` also gives each row's `cluster`."""

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row of the array `X`.

        >>> from amiss import DBSCAN
        >>> DBSCAN(eps=2, min_samples=2).fit([[1], [2], [8], [9]]).predict([[0], [10], [50]]).tolist()
        [0, 1, -1]
        """
        return self.score_in_pieces(self.fitted_input(X)).extras["cluster"]


class Reconstructing(Method):
    """A method that sums each row up in a short code, and rebuilds it from that."""

    @abstractmethod
    def encode(self, X: Any) -> np.ndarray:
        """The code of each row of the array `X`.

        >>> from amiss import PCA
        >>> PCA(1).fit([[0, 0], [6, 8]]).encode([[6, 8]]).round(3)
        array([[5.]])
        """

    @abstractmethod
    def decode(self, codes: Any) -> np.ndarray:
        """The rows that these `codes` stand for.

        >>> from amiss import PCA
        >>> PCA(1).fit([[0, 0], [6, 8]]).decode([[5]]).round(3)
        array([[6., 8.]])
        """

    def reconstruct(self, X: Any) -> np.ndarray:
        """Each row of the array `X`, rebuilt from its code.

        >>> from amiss import PCA
        >>> PCA(1).fit([[0, 0], [6, 8]]).reconstruct([[7, 1]]).round(3)
        array([[3., 4.]])
        """
        return self.decode(self.encode(X))


class Calibrated(NamedTuple):
    method: Method
    calibration: Calibration
    warning: Calibration | None = None
    """For the second score of a method that forecasts."""
    held_out_error: float | None = None
    """The mean of `Method.errors` over normal rows that were not fitted, where there are any."""
