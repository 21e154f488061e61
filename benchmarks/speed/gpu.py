"""Lloyd steps in JAX, beside PyTorch: on a GPU, or without a target on the processor where there is none."""

from functools import cache, partial

import numpy as np

from amiss.numerics.kernels.lloyd_jax import DeviceLloydStep
from amiss.runtime.devices import jax_device
from benchmarks.race import Race
from benchmarks.size import scaled_rows

STEPS = 20


def race(count, columns, k):
    device = jax_device("auto")
    on_gpu = device.platform == "gpu"
    rows = np.random.default_rng(0).standard_normal((scaled_rows(count), columns), np.float32)
    start = rows[None, :k].astype(float)
    step = DeviceLloydStep(rows, start, device)

    def ours():
        centres = start
        for _ in range(STEPS):
            sums, sizes = step.assign(centres, np.zeros(1, int))
            centres = sums / sizes[:, :, None]
        return step.sums_of_squares()[0]

    @cache
    def copied():
        import torch

        return torch.from_numpy(rows).to("cuda" if on_gpu else "cpu")

    def theirs():
        import torch

        tensor = copied()
        centres = tensor[:k]
        for _ in range(STEPS):
            distances, labels = torch.cdist(tensor, centres).min(dim=1)
            centres = torch.zeros_like(centres).index_add_(0, labels, tensor) / labels.bincount(minlength=k)[:, None]
        return distances.square().sum().item()

    name = f"{STEPS} Lloyd steps in JAX on a {device.platform.upper()}, {len(rows):,} × {columns}, k = {k}"
    return Race(name, ours, {"PyTorch": theirs}, 3 if on_gpu else None, partial(np.isclose, rtol=0.01), warm_peers=True)


def races():
    yield race(1e7, 16, 8)
    yield race(1e6, 128, 256)
