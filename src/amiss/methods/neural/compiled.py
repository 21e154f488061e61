"""What JAX compiles: an epoch of Adam, and any forward pass. Shapes are padded, so few are compiled."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from amiss.methods.neural.networks import Array, Epoch, Network, Weights

_ADAM = optax.scale_by_adam()
_FEWEST_ROWS = 4096


def _padded(array: np.ndarray, least: int) -> np.ndarray:
    """With zeros after it, up to a power of two."""
    length = max(least, 1 << (len(array) - 1).bit_length())
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def _unpacked(flat: Array, shapes: tuple[tuple[int, ...], ...]) -> Weights:
    parts = flat.__array_namespace__().split(flat, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@partial(jax.jit, static_argnums=(0, 1), compiler_options={"xla_cpu_prefer_vector_width": 512})
def _epoch(
    network: Network, shapes: tuple, state: tuple, values: Array, batches: tuple, count: int, rate: float
) -> Any:
    """The weights are one vector, so that a step of Adam is a few operations however many layers there are."""

    def loss(flat: Array, rows: Array, draws: Array) -> Array:
        return network.losses(_unpacked(flat, shapes), values, rows, draws).mean()

    def step(number: Array, carried: tuple) -> tuple:
        (flat, moments), total = carried
        batch_loss, gradient = jax.value_and_grad(loss)(flat, *(part[number] for part in batches))
        direction, moments = _ADAM.update(gradient, moments)
        return (flat - rate * direction, moments), total + batch_loss

    return jax.lax.fori_loop(0, count, step, (state, jnp.float32(0)))


def descend(
    network: Network, weights: Weights, values: Array, epochs: Iterator[Epoch], device: Any
) -> Iterator[tuple[Weights, float]]:
    """The weights and the mean loss after each epoch."""
    shapes = tuple(array.shape for array in weights)
    flat = np.concatenate([array.ravel() for array in weights])
    moments = jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), jax.eval_shape(_ADAM.init, flat))
    state, values = jax.device_put(((flat, moments), _padded(values, _FEWEST_ROWS)), device)
    for rows, draws, rate in epochs:
        batches = tuple(_padded(part, len(values) // rows.shape[1]) for part in (rows.astype(np.int32), draws))
        state, total = _epoch(network, shapes, state, values, batches, len(rows), np.float32(rate))
        yield _unpacked(np.array(state[0]), shapes), float(total) / len(rows)


@partial(jax.jit, static_argnums=(0, 1))
def _forward(function: Callable, network: Network, arrays: Weights, batch: Array) -> Any:
    # A GPU would otherwise multiply with 10 bits, and give other scores than the CPU.
    with jax.default_matmul_precision("highest"):
        return function(network, arrays, batch)


def forward(
    function: Callable, network: Network, arrays: Weights, batches: Iterator[np.ndarray], size: int, device: Any
) -> Iterator[Any]:
    arrays = jax.device_put(arrays, device)
    for batch in batches:
        yield np.asarray(_forward(function, network, arrays, _padded(batch, size)))[: len(batch)]
