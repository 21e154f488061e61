"""The one training loop: Adam on the mean squared error, with early stopping."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amiss.errors import AmissError, require_count, require_number
from amiss.methods.neural.networks import Epoch, Network, Weights
from amiss.methods.neural.running import piece_size
from amiss.numerics.folds import sample_rows
from amiss.runtime import progress
from amiss.runtime.threads import pieces

_HELD_OUT_ONE_IN = 10
# The values have a mean square of 1, so a network that knows nothing has a loss near 1.
_DIVERGED = 1e3


class Trained(NamedTuple):
    weights: Weights
    losses: list[float]
    held_out_losses: list[float]
    best_epoch: int


@dataclass
class Trainer:
    epochs: int
    batch_size: int
    patience: int | None
    folds: int | None
    learning_rate: float | None
    most_per_epoch: int
    """With early stopping, an epoch of large data is a fresh sample of this many examples."""

    def __post_init__(self) -> None:
        require_count("epochs", self.epochs)
        require_count("batch_size", self.batch_size)
        if self.patience is not None:
            require_count("patience", self.patience)
        if self.folds is not None:
            require_count("folds", self.folds, least=2)
        if self.learning_rate is not None:
            require_number("learning_rate", self.learning_rate, 1e-12, 1e30)

    def train(self, network: Network, values: np.ndarray, rows: np.ndarray, seed: int, device: Any) -> Trained:
        """Each held-out part has a network that trains without it, and all advance together.

        With one part, its network is kept. With folds, the one kept is a further one that trains on every row.
        """
        rng = np.random.default_rng(seed)
        parts = self._held_out_parts(len(rows), network.steps, rng)
        taught = [np.delete(rows, part) for part in parts] + ([] if len(parts) == 1 else [rows])
        held = [rows[part[sample_rows(len(part), self.most_per_epoch // 4, rng)]] for part in parts]
        start = network.initial_weights(rng)
        from amiss.methods.neural.compiled import descend

        runs = [descend(network, start, values, self._epochs(own, rng), device) for own in taught]
        best, losses, held_out_losses = (start, 0), [], []
        with progress.task("Training", self.epochs) as advance:
            for epoch, reached in enumerate(zip(*runs, strict=True), 1):
                if not all(loss < _DIVERGED and _sane(weights) for weights, loss in reached):
                    raise AmissError(f"Training diverged in epoch {epoch}. Lower learning_rate.")
                losses.append(reached[-1][1])
                if held:
                    each = [_loss(network, own, values, part) for (own, _), part in zip(reached, held, strict=False)]
                    held_out_losses.append(float(np.mean(each)))
                if not held or held_out_losses[-1] <= min(held_out_losses):
                    best = reached[-1][0], epoch
                advance(1)
                if epoch - best[1] == self.patience:
                    break
        return Trained(best[0], losses, held_out_losses, best[1])

    def _held_out_parts(self, count: int, steps: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Windows that overlap are near copies, so they are held out in stretches."""
        if (self.folds or 0) > count:
            raise AmissError(f"{count} rows cannot form {self.folds} folds. Lower folds.")
        if self.folds is None and (self.patience is None or count < _HELD_OUT_ONE_IN):
            return []
        ways = self.folds or _HELD_OUT_ONE_IN
        stretch = np.arange(count) // min(4 * steps - 3, count // ways)
        part = (rng.permutation(stretch[-1] + 1) % ways)[stretch]
        return [np.flatnonzero(part == number) for number in range(self.folds or 1)]

    def _epochs(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Epoch]:
        """The learning rate falls evenly towards 0. The last batch is filled up from the first."""
        count = len(rows) if self.patience is None else min(len(rows), self.most_per_epoch)
        size = min(self.batch_size, 1 << count.bit_length())
        steps = -(-count // size)
        # Few steps must be long ones; over many, long steps let one extreme row undo what was learned.
        rate = self.learning_rate or float(np.clip(0.5 / np.sqrt(steps * self.epochs), 0.001, 0.01))
        for epoch in range(self.epochs):
            batches = np.resize(rng.choice(rows, count, replace=False), (steps, size))
            yield batches, rng.standard_normal((steps, size), np.float32), rate * (1 - epoch / self.epochs)


def _sane(weights: Weights) -> bool:
    """An epoch's loss does not show what its last step did."""
    return all((np.abs(array) < _DIVERGED).all() for array in weights)


def _loss(network: Network, weights: Weights, values: np.ndarray, rows: np.ndarray) -> float:
    parts, undisturbed = pieces(len(rows), piece_size(network)), np.zeros(len(rows), np.float32)
    return sum(float(network.losses(weights, values, rows[at], undisturbed[at]).sum()) for at in parts) / len(rows)
