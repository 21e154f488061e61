"""The default for tables: python -m benchmarks.accuracy.table_auto [adbench] [normal] [kdd99] [clean] [wild]"""

import sys
from itertools import product

import numpy as np
from sklearn.metrics import average_precision_score, matthews_corrcoef, roc_auc_score

import amiss
from benchmarks import data
from benchmarks.clean_tables import KINDS, clean_table

SEEDS = range(3)
SHAPES = ((100, 5), (1000, 2), (1000, 20), (5000, 8))


def flags(found):
    return found.rows["is_anomaly"].to_numpy()


def adbench():
    print("| ADBench | ROC-AUC | Average precision | MCC of the flags | Normal rows flagged |\n|---|---|---|---|---|")
    for reference in (False, True):
        figures = []
        for trial, seed in product(data.adbench(reference=reference), SEEDS):
            found, labels = amiss.scan(trial.rows, reference=trial.reference, seed=seed), trial.labels
            ranking = [measure(labels, found.rows["score"]) for measure in (roc_auc_score, average_precision_score)]
            figures.append([*ranking, matthews_corrcoef(labels, flags(found)), flags(found)[~labels].mean()])
        auc, precision, mcc, false = np.mean(figures, axis=0)
        print(
            f"| {'With' if reference else 'Without'} a reference | {auc:.3f} | {precision:.3f} | {mcc:.3f} | {false:.1%} |"
        )


def normal():
    shares = np.array([flags(amiss.scan(trial.rows[~trial.labels])).mean() for trial in data.adbench(reference=False)])
    print(f"ADBench less its anomalies, no reference: {shares.mean():.1%} flagged;", end=" ")
    print(f"over 0.5% on {(shares > 0.005).sum()} of {len(shares)} sets")


def kdd99():
    for seed in SEEDS:
        trial = data.kdd99(seed)
        flagged = flags(amiss.scan(trial.rows, reference=trial.reference, seed=seed))
        print(
            f"KDD-99: {flagged[trial.labels].mean():.2%} of attacks, {flagged[~trial.labels].mean():.2%} of normal rows"
        )


def clean():
    print('| Clean table | Rows flagged | Most in one table | "Nothing unusual" |\n|---|---|---|---|')
    for kind in (*KINDS, "jointly heavy-tailed"):
        scans = [amiss.scan(clean_table(kind, *shape, seed)) for shape, seed in product(SHAPES, range(5))]
        shares = [flags(found).mean() for found in scans]
        quiet = sum(found.verdict == "nothing unusual" for found in scans)
        print(f"| {kind} | {np.mean(shares):.2%} | {max(shares):.2%} | {quiet} of {len(scans)} |")


def wild():
    for sigmas in (6, 8, 10):
        alone = []
        for columns, seed in product((2, 5, 20, 100), range(5)):
            rows = clean_table("gaussian", 1000, columns, seed)
            rows[7, 0] = sigmas
            alone.append(np.flatnonzero(flags(amiss.scan(rows))).tolist() == [7])
        print(
            f"One cell {sigmas} sigmas out in 1,000 rows: that row alone is flagged in {sum(alone)} of {len(alone)} tables"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (adbench, normal, kdd99, clean, wild)}
    for name in sys.argv[1:] or parts:
        parts[name]()
