"""False alarms and events caught on real series, with and without adapting: python -m benchmarks.accuracy.adapting"""

import sys

import numpy as np

import amiss
from benchmarks.data import series
from benchmarks.size import scaled_rows


def caught(flags, labels):
    """For each labelled event, whether any of its rows is flagged."""
    edges = np.flatnonzero(np.diff(np.r_[0, labels, 0])).reshape(-1, 2)
    return np.array([flags[start:stop].any() for start, stop in edges], bool)


def measure(folder):
    rates, before, after = [], [], []
    for trial in series(folder):
        rows, labels = (whole[: scaled_rows(len(whole))] for whole in (trial.rows, trial.labels))
        model = amiss.fit(trial.reference, time="timestamp" if "timestamp" in rows.columns else True)
        fixed, adapted = (model.stream(adapt).push_many(rows)["is_anomaly"].to_numpy() for adapt in (False, True))
        rates.append([fixed[~labels].mean(), adapted[~labels].mean()])
        before.append(caught(fixed, labels))
        after.append(caught(adapted, labels))
    before, after = np.concatenate(before), np.concatenate(after)
    fixed, adapted = np.mean(rates, axis=0)
    return f"| {folder} | {fixed:.1%} | {adapted:.1%} | {(before & after).sum()} of {before.sum()} |"


if __name__ == "__main__":
    print("| Data | False alarms, fixed | adapting | Events still caught |\n|---|---|---|---|")
    for folder in sys.argv[1:] or ("smd", "nab", "asd", "smap_msl"):
        print(measure(folder))
