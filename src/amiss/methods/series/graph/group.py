"""One group of related series: what its windows normally look like, and how far each series is from that."""

from typing import Annotated

import numpy as np

from amiss.methods.series.graph.relations import spread_evenly
from amiss.numerics.block import Block
from amiss.numerics.kernels.graph_sweep import Swept, distance_matrix, sweep
from amiss.runtime.saveable import learned, saved

_MOST_PARTNERS = 8
_WINDOWS_FOR_SPREAD = 1000
_SPREADS_TO_EPS = 3
_LEAST_SPREAD = 0.01  # of the distance between unrelated series


@saved("series-group")
class SeriesGroup:
    """Series that move together. Each is judged by its distances to its closest partners."""

    members: Annotated[np.ndarray, "members", np.integer]
    signs: Annotated[np.ndarray, "members"]
    window: int
    similarity: str
    band: int
    min_samples: int

    centre: Annotated[np.ndarray, "members"] = learned()
    partners: Annotated[np.ndarray, "members × partners", np.integer] = learned()
    weights: Annotated[np.ndarray, "members × partners"] = learned()
    slopes: Annotated[np.ndarray, "members × partners"] = learned()
    usual_distances: Annotated[np.ndarray, "members × partners"] = learned()
    eps: float = learned()
    usual_departure: Annotated[np.ndarray, "members"] = learned()
    spread: Annotated[np.ndarray, "members"] = learned()
    departed_weight: float = learned(1e-6)
    """A partner that left the main cluster is the one at fault, so the distance to it hardly counts."""

    def learn(
        self, block: Block, ends: np.ndarray, correlations: np.ndarray, eps: float | None, known_normal: bool
    ) -> "SeriesGroup":
        """`correlations` are those between the members, and `ends` the last rows of all whole windows."""
        sample = spread_evenly(block.values, 20_000)[:, self.members].astype(np.float64)
        self.centre = sample.mean(axis=0)
        closeness = correlations**2 - np.eye(len(correlations))
        self.partners = np.argsort(-closeness, kind="stable")[:, : min(_MOST_PARTNERS, len(closeness) - 1)]
        # The closer two series are, the steadier their distance, and the more a change in it says.
        shared = np.take_along_axis(closeness, self.partners, axis=1)
        self.weights = (shared + 0.001) / (1.1 - shared)
        self.slopes = _slopes(sample - self.centre, self.partners)

        unrelated = 1 if self.similarity == "correlation" else np.sqrt(2 * self.window) * np.median(sample.std(axis=0))
        least = _LEAST_SPREAD * (unrelated or 1)
        to_partners, radii = [], []
        for end in spread_evenly(ends):
            matrix = self.distances(block.values[end + 1 - self.window : end + 1])
            to_partners.append(np.take_along_axis(matrix, self.partners, axis=1))
            radii.append(_radius_of_one_cluster(matrix, self.min_samples))
        self.usual_distances = np.median(to_partners, axis=0)
        # A distance varies in proportion to its size, so its logarithm is the more even.
        radius, spread = _middle_and_spread(np.log(np.array(radii) + least), 0, known_normal)
        self.eps = float(np.exp(radius + _SPREADS_TO_EPS * spread) if eps is None else eps)
        departures = self.sweep(block.values, spread_evenly(ends, _WINDOWS_FOR_SPREAD)).departures
        self.usual_departure, self.spread = _middle_and_spread(departures, least, known_normal)
        return self

    def _one_way(self, values: np.ndarray) -> np.ndarray:
        """The members' columns, with those that move against the rest mirrored about their mean."""
        own = values.take(self.members, axis=1)
        return own * self.signs + (1 - self.signs) * self.centre if self.signs.min() < 0 else own

    def distances(self, rows: np.ndarray) -> np.ndarray:
        return distance_matrix(self._one_way(rows), self.similarity, self.band)

    def sweep(self, values: np.ndarray, ends: np.ndarray) -> Swept:
        first = ends[0] + 1 - self.window
        how = (self.window, self.similarity, self.band, self.eps, self.min_samples)
        ties = (self.partners, self.weights, self.usual_distances)
        return sweep(self._one_way(values[first : ends[-1] + 1]), ends - first, *how, *ties, self.departed_weight)

    def departures(self, values: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Windows × members: how many of its own usual spreads each has strayed."""
        departures = self.sweep(values, ends).departures
        departures -= self.usual_departure
        departures /= self.spread
        return departures

    def expected(self, values: np.ndarray) -> np.ndarray:
        """Rows × members: what each one's partners suggest that it should read."""
        centred = values[:, self.members] - self.centre
        places = zip(self.partners.T, self.slopes.T, strict=True)
        return self.centre + sum(centred[:, partners] * slopes for partners, slopes in places)


def _slopes(centred: np.ndarray, partners: np.ndarray) -> np.ndarray:
    products = centred.T @ centred
    among_partners = products[partners[:, :, None], partners[:, None, :]]
    with_own = np.take_along_axis(products, partners, axis=1)
    return (np.linalg.pinv(among_partners, 1e-6, hermitian=True) @ with_own[:, :, None])[:, :, 0]


def _radius_of_one_cluster(matrix: np.ndarray, min_samples: int) -> float:
    """The least eps at which every series is a core point of one cluster."""
    from scipy.cluster.hierarchy import linkage

    to_be_core = np.sort(matrix)[:, min(min_samples, len(matrix)) - 1].max()
    to_be_joined = linkage(np.maximum(matrix[np.triu_indices(len(matrix), 1)], 0), "single")[-1, 2]
    return max(to_be_core, to_be_joined)


def _middle_and_spread(windows: np.ndarray, least: float, known_normal: bool) -> tuple[np.ndarray, np.ndarray]:
    """In normal data every excursion is normal. Elsewhere the excursions may be what is sought."""
    middle = np.median(windows, axis=0)
    if known_normal:
        spread = np.maximum(windows.std(axis=0), (np.quantile(windows, 0.99, axis=0) - middle) / _SPREADS_TO_EPS)
    else:
        spread = 1.4826 * np.median(np.abs(windows - middle), axis=0)
    return middle, np.maximum(spread, least)
