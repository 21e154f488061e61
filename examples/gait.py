"""Learn one person's walk, then notice shuffling and ball-strike steps. This is no medical device.

    python examples/gait.py [WALK] [--picture FILE.png]

WALK is a recording from PhysioNet's "Gait in Parkinson's Disease": the time, then 8 sensors of each foot, at 100 Hz.
Without one, a walk is generated. Both abnormal patterns are simulated from the walker's own later steps.
"""

import argparse

import numpy as np
import polars as pl

import amiss

RATE = 50
SENSORS = (1, 2, 3, 6, 7, 8)  # heel, two at the rear, two at the ball, toe
NAMES = [f"{foot}{sensor}" for foot in ("left", "right") for sensor in SENSORS]
LEARNED_SHARE = 0.6


def read_walk(path) -> np.ndarray:
    columns = [8 * foot + sensor for foot in range(2) for sensor in SENSORS]
    return amiss.read(path)[::2, columns].to_numpy().astype(float)


def generated_walk(seconds: int = 120) -> np.ndarray:
    """The load rolls from heel to toe, and no two strides are quite alike."""
    rng, rows = np.random.default_rng(0), seconds * RATE

    def wavering(spread: float) -> np.ndarray:
        return np.interp(np.arange(rows) / RATE, np.arange(seconds + 1), rng.normal(1, spread, seconds + 1))

    strides = np.cumsum(0.9 / RATE * wavering(0.03))
    peaks = [(0.12, 400), (0.17, 260), (0.2, 160), (0.42, 280), (0.46, 330), (0.5, 120)]
    loads = [
        height * wavering(0.08) * np.exp(-((((strides + foot / 2 - when + 0.5) % 1 - 0.5) / 0.11) ** 2))
        for foot in range(2)
        for when, height in peaks
    ]
    return np.abs(np.transpose(loads) + rng.normal(0, 1, (rows, len(NAMES))))


def ball_strike(walk: np.ndarray) -> np.ndarray:
    """The heel's and the forefoot's loads change places."""
    return walk.reshape(len(walk), 2, -1)[:, :, ::-1].reshape(walk.shape)


def shuffling(walk: np.ndarray, degree=1.0) -> np.ndarray:
    """Steps 40% quicker and half as deep, so that no sensor unloads. `degree`, from 0 to 1, may vary by row."""
    degree = np.broadcast_to(degree, len(walk))
    moments = np.cumsum(1 + 0.4 * degree) - 1
    moments = moments[moments <= len(walk) - 1]
    quicker = np.transpose([np.interp(moments, np.arange(len(walk)), load) for load in walk.T])
    return quicker + 0.5 * degree[: len(moments), None] * (walk.mean(axis=0) - quicker)


def blending(walk: np.ndarray, start: int) -> np.ndarray:
    """From row `start`, the walk turns into shuffling over 20 seconds."""
    return shuffling(walk, np.clip((np.arange(len(walk)) - start) / (20 * RATE), 0, 1))


def table(walk: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(walk, NAMES, orient="row")


def draw(walks: dict[str, np.ndarray], findings: dict[str, amiss.Findings], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.5), layout="constrained")
    for (loads, scores), (name, walk) in zip(
        figure.subplots(len(walks), 2, width_ratios=(1, 3)), walks.items(), strict=True
    ):
        rows, seconds = findings[name].rows, np.arange(len(walk)) / RATE
        loads.plot(seconds[-3 * RATE :], walk[-3 * RATE :, [0, 4]], label=["left heel", "left ball"])
        loads.set(title=name, ylabel="load (N)", ylim=(0, 1.05 * walks["normal"][:, [0, 4]].max()))
        scores.semilogy(seconds, rows["score"], color="black", linewidth=0.8)
        for column, label, colour, band in (
            ("warning", "warning", "orange", (0, 0.1)),
            ("is_anomaly", "alarm", "red", (0.1, 0.2)),
        ):
            scores.fill_between(
                seconds,
                *band,
                where=rows[column],
                color=colour,
                linewidth=0,
                label=label,
                transform=scores.get_xaxis_transform(),
            )
        scores.set(ylabel="score", ylim=(0.02, 100), xlim=(0, len(walks["normal"]) / RATE))
    loads.set_xlabel("seconds")
    scores.set_xlabel("seconds")
    for axes in figure.axes[:2]:
        axes.legend(loc="upper right", fontsize="small", ncols=2, columnspacing=0.6, handlelength=1)
    figure.savefig(path, dpi=80)


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("walk", nargs="?")
    parser.add_argument("--picture")
    parser.add_argument("--epochs", type=int, default=amiss.LSTMAutoencoder().epochs)
    asked = parser.parse_args(arguments)

    walk = read_walk(asked.walk) if asked.walk else generated_walk()
    learned, later = np.split(walk, [int(LEARNED_SHARE * len(walk))])
    model = amiss.fit(table(learned), method=amiss.LSTMAutoencoder(horizon=10, epochs=asked.epochs), time=True)

    walks = {
        "normal": later,
        "ball strike": ball_strike(later),
        "shuffling": shuffling(later),
        "blending into shuffling": blending(later, 10 * RATE),
    }
    findings = {name: model.scan(table(rows)) for name, rows in walks.items()}
    for name, found in findings.items():
        print(f"{name}: {found.rows['is_anomaly'].mean():.1%} of rows flagged")
    for column, name in (("warning", "warning"), ("is_anomaly", "alarm")):
        raised = findings["blending into shuffling"].rows[column][10 * RATE :].arg_true()
        print(f"first {name}: {raised[0] / RATE:.1f} s into the blend" if len(raised) else f"no {name} in the blend")
    if asked.picture:
        draw(walks, findings, asked.picture)


if __name__ == "__main__":
    main()
