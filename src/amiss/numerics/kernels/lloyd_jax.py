"""The nearest-centre and Lloyd steps in JAX, for a GPU. They stand in for `nearest` and `LloydStep`."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from amiss.numerics.kernels.nearest import Nearest
from amiss.runtime.threads import in_parallel, pieces

_PAIRS_PER_PIECE = 1 << 26


def _squared_distances(rows: jax.Array, centres: jax.Array) -> jax.Array:
    """Needs `jax.enable_x64`: the three terms nearly cancel, so they get twice the digits that the rows have."""
    rows, centres = rows.astype(jnp.float64), centres.astype(jnp.float64)
    products = jnp.matmul(rows, centres.T, precision="highest")
    return jnp.maximum((rows**2).sum(axis=1)[:, None] - 2 * products + (centres**2).sum(axis=1), 0)


@jax.jit
def _assign_on_device(rows: jax.Array, centres: jax.Array) -> tuple[jax.Array, ...]:
    labels = _squared_distances(rows, centres).argmin(axis=1).astype(jnp.int32)
    members = labels[:, None] == jnp.arange(len(centres))
    # Offsets from the centre are small, so float32 can add many of them; a product adds them in a fixed order.
    offsets = rows - centres[labels]
    sums = jnp.matmul(members.T.astype(rows.dtype), offsets, precision="highest")
    return labels, sums, members.sum(axis=0), (offsets**2).sum()


@jax.jit
def _nearest_two_on_device(rows: jax.Array, centres: jax.Array) -> tuple[jax.Array, ...]:
    squared = _squared_distances(rows, centres)
    labels = squared.argmin(axis=1)
    others = jnp.where(labels[:, None] == jnp.arange(len(centres)), jnp.inf, squared)
    return labels, squared.min(axis=1), others.min(axis=1)


def _on_device(rows: np.ndarray, origin: np.ndarray, clusters: int, device: Any) -> Iterator[jax.Array]:
    """Centred before they are narrowed to float32, or large offsets would swallow the signal."""
    for at in pieces(len(rows), max(1024, _PAIRS_PER_PIECE // max(clusters, rows.shape[1]))):
        piece = rows[at]
        narrow = np.empty(piece.shape, np.float32)
        in_parallel(lambda part: np.subtract(piece[part], origin, narrow[part]), pieces(len(piece), 1 << 16))  # noqa: B023
        yield jax.device_put(narrow, device)


@jax.enable_x64()
def nearest_on(device: Any, rows: np.ndarray, centres: np.ndarray) -> Nearest:
    origin = np.median(centres, axis=0)
    narrow = (centres - origin).astype(np.float32)
    parts = [
        jax.device_get(_nearest_two_on_device(piece, narrow))
        for piece in _on_device(rows, origin, len(centres), device)
    ]
    labels, best, second = (np.concatenate(part) for part in zip(*parts, strict=True))
    return Nearest(labels.astype(np.int32), best, second)


class DeviceLloydStep:
    def __init__(self, rows: np.ndarray, starts: np.ndarray, device: Any) -> None:
        self._origin = np.median(starts[0], axis=0)
        self._pieces = list(_on_device(rows, self._origin, starts.shape[1], device))
        self._labels: dict[int, list[jax.Array]] = {}
        self._totals = np.zeros(len(starts))

    @jax.enable_x64()
    def assign(self, centres: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums, sizes = np.zeros(centres.shape), np.zeros(centres.shape[:2], np.int64)
        for slot, trial in enumerate(trials.tolist()):
            own = (centres[slot] - self._origin).astype(np.float32)
            results = [_assign_on_device(piece, own) for piece in self._pieces]
            self._labels[trial] = [result[0] for result in results]
            parts = zip(*jax.device_get([result[1:] for result in results]), strict=True)
            offsets, sizes[slot], self._totals[trial] = (np.sum(p, axis=0, dtype=np.float64) for p in parts)
            sums[slot] = offsets + sizes[slot, :, None] * (own + self._origin)
        return sums, sizes

    def sums_of_squares(self) -> np.ndarray:
        return self._totals

    def labels(self, trial: int) -> np.ndarray:
        return np.concatenate(jax.device_get(self._labels[trial]))
