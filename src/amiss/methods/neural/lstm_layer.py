"""One step of an LSTM layer."""

from typing import Any

Array = Any
"""NumPy's or JAX's."""


def cell_step(inputs: Array, recurrent: Array, hidden: Array, cell: Array) -> tuple[Array, Array, Array]:
    """The next hidden and cell states, and the gates.

    A sigmoid is (1 + tanh(x / 2)) / 2, so with the halving left to the weights one tanh serves all four gates.
    """
    xp = inputs.__array_namespace__()
    gates = xp.tanh(inputs + hidden @ recurrent)
    admit, keep, candidate, show = split_gates(gates)
    cell = 0.5 * ((1 + keep) * cell + (1 + admit) * candidate)
    return 0.5 * (1 + show) * xp.tanh(cell), cell, gates


def split_gates(gates: Array) -> list[Array]:
    size = gates.shape[-1] // 4
    return [gates[..., k * size : (k + 1) * size] for k in range(4)]
