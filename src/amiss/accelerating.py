"""When k-means goes to a GPU. JAX is slow to import, so it is left alone unless a GPU is likely to pay."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from amiss.choices import DEVICES
from amiss.errors import require_choice
from amiss.kernels.lloyd import LloydStep
from amiss.kernels.nearest import Nearest, nearest
from amiss.neural.devices import jax_device

# Rows × columns × centres. Below these, a processor finishes before JAX has started, compiled and copied.
_WORTH_FITTING = 1 << 31
_WORTH_SCORING = 1 << 35


def lloyd_step_for(device: str, rows: np.ndarray, clusters: int) -> Callable[[np.ndarray, np.ndarray], Any]:
    require_choice("device", device, DEVICES)
    gpu = jax_device("gpu") if device == "gpu" else _spare_gpu(device, rows.size * clusters >= _WORTH_FITTING)
    if gpu is None:
        return LloydStep
    from amiss.kernels.lloyd_jax import DeviceLloydStep

    return partial(DeviceLloydStep, device=gpu)


def nearest_centres(device: str, rows: np.ndarray, centres: np.ndarray) -> Nearest:
    """A model fitted on a GPU must also score where there is none."""
    gpu = _spare_gpu(device, rows.size * len(centres) >= _WORTH_SCORING)
    if gpu is None:
        return nearest(rows, centres)
    from amiss.kernels.lloyd_jax import nearest_on

    return nearest_on(gpu, rows, centres)


def _spare_gpu(device: str, worth_it: bool) -> Any:
    if device == "cpu" or not worth_it or not find_spec("jax_plugins"):
        return None
    found = jax_device("auto")
    return found if found.platform == "gpu" else None
