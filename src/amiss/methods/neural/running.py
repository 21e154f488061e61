"""A forward pass over many rows: on NumPy, unless there is enough work to repay starting JAX and compiling."""

from collections.abc import Callable

import numpy as np

from amiss.methods.neural.networks import Network, Weights
from amiss.runtime.devices import forked_after_start, jax_device
from amiss.runtime.threads import pieces

PRODUCTS_WORTH_COMPILING = 2e9
_ROWS_WORTH_A_GPU = 1024
_STEPS_PER_PIECE = {"cpu": 1 << 12, "gpu": 1 << 17}


def run_network(
    function: Callable, network: Network, arrays: Weights, count: int, cut: Callable[[slice], np.ndarray], device: str
) -> np.ndarray:
    """`function(network, arrays, cut(piece))` for pieces of `count` examples, joined."""
    products = count * network.steps * sum(array.size for array in arrays)
    worth_it = products >= PRODUCTS_WORTH_COMPILING or (device == "gpu" and count >= _ROWS_WORTH_A_GPU)
    if not worth_it or forked_after_start():
        parts = pieces(count, piece_size(network)) or [slice(0)]
        return np.concatenate([function(network, arrays, cut(at)) for at in parts])
    # A model that was fitted on a GPU must score where there is none.
    found = jax_device("cpu" if device == "cpu" else "auto")
    from amiss.methods.neural.compiled import forward

    size = piece_size(network, found.platform)
    return np.concatenate(list(forward(function, network, arrays, map(cut, pieces(count, size)), size, found)))


def piece_size(network: Network, platform: str = "cpu") -> int:
    """A power of two."""
    return 1 << (_STEPS_PER_PIECE[platform] // network.steps).bit_length()
