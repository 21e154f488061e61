"""The autoencoders on KDD-99, walks, Daphnet and SKAB: python -m benchmarks.accuracy.neural [PART ...]"""

import sys

import numpy as np
import polars as pl
from sklearn.metrics import f1_score, roc_auc_score

import amiss
from benchmarks import data
from benchmarks.size import scaled, some
from examples import gait as walking

HORIZON = 10
EPISODE_ROWS = 20 * walking.RATE
BLEND_START = 10 * walking.RATE
DAPHNET_LEAD_ROWS = 2 * 64


def lstm(**parameters) -> amiss.LSTMAutoencoder:
    return amiss.LSTMAutoencoder(epochs=scaled(amiss.LSTMAutoencoder().epochs), **parameters)


def heaton_table(trial: data.Trial) -> list[np.ndarray]:
    """Training rows, held-out normal rows and attacks, encoded as Heaton did."""
    table = pl.concat([trial.reference, trial.rows])
    dummies = ["protocol_type", "service", "flag", "land", "logged_in", "is_host_login", "is_guest_login"]
    numbers = table.drop(dummies).to_numpy().astype(float)
    numbers = numbers[:, numbers.std(axis=0) > 0]
    z = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    encoded = np.hstack([z, table.select(dummies).to_dummies().to_numpy()], dtype=np.float32)
    training, judged = np.split(encoded, [len(trial.reference)])
    return [training, judged[~trial.labels], judged[trial.labels]]


def heaton() -> None:
    groups = heaton_table(data.kdd99())
    for seed in some(range(3)):
        method = amiss.Autoencoder((25, 3, 25), epochs=scaled(100), batch_size=32, patience=None, seed=seed).fit(
            groups[0]
        )
        training, normal, attacks = map(method.reconstruction_errors, groups)
        print(
            f"RMSE: training {training.mean() ** 0.5:.3f}, held-out normal {normal.mean() ** 0.5:.3f}, "
            f"attacks {attacks.mean() ** 0.5:.3f}; found at 1%: {(attacks > np.quantile(normal, 0.99)).mean():.1%}"
        )


def kdd99() -> None:
    trial = data.kdd99()
    rows = amiss.scan(trial.rows, reference=trial.reference, method="autoencoder").rows
    flags = rows["is_anomaly"].to_numpy()
    print(
        f"attacks found {flags[trial.labels].mean():.1%}, false alarms {flags[~trial.labels].mean():.2%}, "
        f"ROC-AUC {roc_auc_score(trial.labels, rows['score']):.4f}"
    )


def _walks(group: str, least: int = 1) -> list[np.ndarray]:
    return [walking.read_walk(path) for path in some(sorted((data.DATA / "gait").glob(f"Ga{group}*")), least)]


def _auc(normal, abnormal) -> float:
    return roc_auc_score(np.r_[np.zeros(len(normal)), np.ones(len(abnormal))], np.r_[normal, abnormal])


def _first(raised) -> float:
    """Seconds into the blend; infinite if never."""
    return np.r_[np.flatnonzero(raised[BLEND_START:]), np.inf][0] / walking.RATE


def walker_figures(walk: np.ndarray) -> dict[str, float]:
    """Each episode follows 10 seconds of normal steps, and counts from its very first row."""
    learned, later = np.split(walk, [int(walking.LEARNED_SHARE * len(walk))])
    model = amiss.fit(learned, method=lstm(horizon=HORIZON))
    normal = model.scan(later).rows
    figures = {"false alarms": normal["is_anomaly"].mean(), "false warnings": normal["warning"].mean()}
    for pattern in (walking.ball_strike, walking.shuffling):
        episode = model.scan(np.r_[later[:BLEND_START], pattern(later[BLEND_START:])[:EPISODE_ROWS]]).rows[BLEND_START:]
        figures[f"{pattern.__name__} ROC-AUC"] = _auc(normal["score"], episode["score"])
        figures[f"{pattern.__name__} flagged"] = episode["is_anomaly"].mean()
    blend = model.scan(walking.blending(later, BLEND_START)).rows
    return figures | {"alarm": _first(blend["is_anomaly"].to_numpy()), "warning": _first(blend["warning"].to_numpy())}


def gait() -> None:
    walkers = pl.DataFrame([walker_figures(walk) for walk in _walks("Co")])
    for column in walkers.drop("alarm", "warning"):
        print(f"{column.name}: mean {column.mean():.4f}, from {column.min():.3f} to {column.max():.3f}")
    lead = walkers["alarm"] - walkers["warning"]
    print(f"warning first for {(lead > 0).sum()} of {len(lead)}; median lead {lead.median():.1f} s")
    print(f"median alarm {walkers['alarm'].median():.1f} s into the blend")


def parkinson() -> None:
    """Learn from every other healthy walker; rank the rest and the patients by their median score."""
    healthy, patients = ([walk / walk.sum(axis=1).mean() for walk in _walks(group, 2)] for group in ("Co", "Pt"))
    for half in some((0, 1)):
        model = amiss.fit(healthy[half::2], method=lstm())
        scores = [
            [model.scan(walk).rows["score"].median() for walk in walks] for walks in (healthy[1 - half :: 2], patients)
        ]
        print(
            f"ROC-AUC of {len(scores[1])} patients against {len(scores[0])} unseen healthy walkers: {_auc(*scores):.2f}"
        )


def daphnet() -> None:
    for trial in data.series("daphnet"):
        rows = amiss.scan(trial.rows, reference=trial.reference, method=lstm(), time=True).rows
        print(f"{trial.name}: ROC-AUC {roc_auc_score(trial.labels, rows['score']):.3f}")


def freezes() -> None:
    """A freeze is warned of if a warning stands in the 2 seconds before it. Chance is that share for all calm rows."""
    for trial in data.series("daphnet"):
        method = lstm(horizon=HORIZON)
        warnings = amiss.scan(trial.rows, reference=trial.reference, method=method, time=True).rows["warning"]
        warned = np.convolve(warnings.to_numpy(), np.ones(DAPHNET_LEAD_ROWS))[: len(warnings)] > 0
        before_onsets = np.flatnonzero(np.diff(trial.labels.astype(int)) > 0)
        print(
            f"{trial.name}: {warned[before_onsets].sum()} of {len(before_onsets)} freezes warned of; "
            f"by chance {warned[~trial.labels].mean():.0%}; "
            f"warnings on {warnings.filter(~trial.labels).mean():.0%} of calm rows"
        )


def skab() -> None:
    trials = list(data.skab())
    flags = np.concatenate(
        [amiss.scan(t.rows, reference=t.reference, method=lstm()).rows["is_anomaly"] for t in trials]
    )
    labels = np.concatenate([trial.labels for trial in trials])
    print(f"F1 {f1_score(labels, flags):.3f} at {flags[~labels].mean():.1%} false alarms")


if __name__ == "__main__":
    for part in (heaton, kdd99, gait, parkinson, daphnet, freezes, skab):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"# {part.__name__}")
            part()
