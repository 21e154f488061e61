"""The same networks, batch sizes and epochs in amiss, Keras and PyTorch. Compiling is timed; importing is not."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import jax
import numpy as np

import amiss
from amiss.methods.neural.networks import GAIN_SPREAD
from amiss.runtime.devices import jax_device
from benchmarks.race import Race
from benchmarks.size import scaled, scaled_rows, some

os.environ.setdefault("KERAS_BACKEND", "jax")

LAYERS = (25, 3, 25)
WINDOW, HIDDEN = 20, 32
# For each device: its words in a race's name, PyTorch's name for it, and the targets of the two networks.
DEVICES = {"cpu": ("", "cpu", 5, 2), "gpu": (" on a GPU", "cuda", 10, 3)}


def ours(method, rows: np.ndarray) -> float:
    jax.clear_caches()
    return method.fit(rows).history_["loss"][-1]


def keras_dense(rows: np.ndarray, epochs: int, batch_size: int) -> float:
    import keras

    hidden = [keras.layers.Dense(size, activation="relu") for size in LAYERS]
    model = keras.Sequential([keras.Input(rows.shape[1:]), *hidden, keras.layers.Dense(rows.shape[1])])
    model.compile(optimizer="adam", loss="mse")
    return model.fit(rows, rows, batch_size=batch_size, epochs=epochs, verbose=0).history["loss"][-1]


def torch_training(modules, loss_of, examples: int, epochs: int, batch_size: int, rate: float, device: str) -> float:
    import torch

    optimizer = torch.optim.Adam(modules.to(device).parameters(), rate, fused=True)
    for _ in range(epochs):
        total = torch.zeros((), device=device)
        for batch in torch.randperm(examples, device=device).split(batch_size):
            optimizer.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            optimizer.step()
            total += loss.detach() * len(batch)
    return total.item() / examples


def torch_dense(rows: np.ndarray, epochs: int, batch_size: int, device: str) -> float:
    import torch

    values, sizes = torch.from_numpy(rows).to(device), (rows.shape[1], *LAYERS)
    hidden = [part for k in range(len(LAYERS)) for part in (torch.nn.Linear(*sizes[k : k + 2]), torch.nn.ReLU())]
    model = torch.nn.Sequential(*hidden, torch.nn.Linear(sizes[-1], sizes[0]))

    def loss_of(batch):
        chosen = values[batch]
        return torch.nn.functional.mse_loss(model(chosen), chosen)

    return torch_training(model, loss_of, len(rows), epochs, batch_size, 0.001, device)


def torch_lstm(rows: np.ndarray, epochs: int, batch_size: int, device: str) -> float:
    import torch

    values, steps = torch.from_numpy(rows).to(device), torch.arange(WINDOW, device=device)[:, None]
    encoder, decoder = torch.nn.LSTM(rows.shape[1], HIDDEN), torch.nn.LSTM(HIDDEN, HIDDEN)
    output = torch.nn.Linear(HIDDEN, rows.shape[1])

    def loss_of(batch):
        windows = values[batch + steps]
        gains = (GAIN_SPREAD * torch.randn(len(batch), 1, device=device)).exp()
        _, (code, _) = encoder(windows * gains)
        return torch.nn.functional.mse_loss(output(decoder(code.expand(WINDOW, -1, -1))[0]), windows.flip(0))

    modules = torch.nn.ModuleList([encoder, decoder, output])
    return torch_training(modules, loss_of, len(rows) - WINDOW + 1, epochs, batch_size, 0.01, device)


def learns_as_well(our_loss: float, their_loss: float) -> bool:
    return our_loss <= 1.25 * their_loss


def races() -> Iterator[Race]:
    """The table is as wide as KDD-99's, and the series as a recording of a walk."""
    with suppress(ImportError):
        import torch  # noqa: F401
    rng = np.random.default_rng(0)
    table = np.tanh(rng.normal(size=(scaled_rows(50_000), 3)) @ rng.normal(size=(3, 120)))
    table = (table + 0.2 * rng.normal(size=table.shape)).astype(np.float32)
    phases = 0.11 * np.arange(scaled_rows(20_000))[:, None] * rng.integers(1, 4, 12) + rng.random(12) * 6
    series = (1.4 * np.sin(phases) + 0.2 * rng.normal(size=phases.shape)).astype(np.float32)

    def race(name, method, rows, peers, target) -> Race:
        shared = (rows, method.epochs, method.batch_size)
        return Race(
            f"{name}, {len(rows):,} × {rows.shape[1]}, {method.epochs} epochs at batch {method.batch_size}",
            partial(ours, method, rows),
            {peer: partial(train, *shared) for peer, train in peers.items()},
            target,
            learns_as_well,
            warm_up=False,
        )

    dense = partial(amiss.Autoencoder, LAYERS, scaled(50), 32, None)
    lstm = partial(amiss.LSTMAutoencoder, WINDOW, HIDDEN, scaled(10), patience=None)
    for device in sorted({"cpu", jax_device("auto").platform}):
        where, torch_device, dense_target, lstm_target = DEVICES[device]
        peers = {"Keras": keras_dense} if device == "cpu" else {}
        peers["PyTorch"] = partial(torch_dense, device=torch_device)
        yield race(f"Dense autoencoder{where}", dense(device=device), table, peers, dense_target)
        peers = {"PyTorch": partial(torch_lstm, device=torch_device)}
        for batch_size in some((32, 128)):
            yield race(f"LSTM autoencoder{where}", lstm(batch_size, device=device), series, peers, lstm_target)
