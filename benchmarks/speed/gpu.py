"""Lloyd steps on a GPU, beside PyTorch. Nothing runs where there is none."""

import numpy as np

from amiss.neural.devices import jax_device
from benchmarks.race import Race

STEPS = 20


def races(size):
    if (gpu := jax_device("auto")).platform != "gpu":
        return
    import torch

    from amiss.kernels.lloyd_jax import DeviceLloydStep

    rows = np.random.default_rng(0).normal(size=(int(1e7 * size), 16)).astype(np.float32)
    start = rows[None, :8].astype(float)
    step, tensor = DeviceLloydStep(rows, start, gpu), torch.from_numpy(rows).cuda()

    def ours():
        centres = start
        for _ in range(STEPS):
            step.assign(centres, np.zeros(1, int))
            centres = step.sums / step.sizes[:, :, None]
        return centres[0]

    def theirs():
        centres = tensor[:8]
        for _ in range(STEPS):
            labels = torch.cdist(tensor, centres).argmin(dim=1)
            centres = torch.zeros_like(centres).index_add_(0, labels, tensor) / labels.bincount(minlength=8)[:, None]
        return centres.cpu().numpy()

    name = f"{STEPS} Lloyd steps on a GPU, {len(rows):,} × 16, k = 8"
    yield Race(name, ours, {"PyTorch": theirs}, 3, lambda a, b: np.allclose(a, b, atol=0.01))
