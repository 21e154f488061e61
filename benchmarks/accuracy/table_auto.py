"""The default for tables: python -m benchmarks.accuracy.table_auto [PART]..."""

import sys
from itertools import product

import numpy as np
from sklearn.metrics import average_precision_score, matthews_corrcoef, roc_auc_score

import amiss
from benchmarks import data
from benchmarks.clean_tables import KINDS, RULES, clean_table, ruled_table
from benchmarks.size import some

SEEDS = range(3)
SHAPES = ((100, 5), (1000, 2), (1000, 20), (5000, 8))


def flags(found):
    return found.rows["is_anomaly"].to_numpy()


def adbench():
    print("| ADBench | ROC-AUC | Average precision | MCC of the flags | Normal rows flagged |\n|---|---|---|---|---|")
    for reference in (False, True):
        figures = []
        for trial, seed in product(data.adbench(reference=reference), some(SEEDS)):
            found, labels = amiss.scan(trial.rows, reference=trial.reference, seed=seed), trial.labels
            ranking = [measure(labels, found.rows["score"]) for measure in (roc_auc_score, average_precision_score)]
            figures.append([*ranking, matthews_corrcoef(labels, flags(found)), flags(found)[~labels].mean()])
        auc, precision, mcc, false = np.mean(figures, axis=0)
        name = "With a reference" if reference else "Without one"
        print(f"| {name} | {auc:.3f} | {precision:.3f} | {mcc:.3f} | {false:.1%} |")


def normal():
    shares = np.array([flags(amiss.scan(trial.rows[~trial.labels])).mean() for trial in data.adbench(reference=False)])
    print(f"ADBench less its anomalies, no reference: {shares.mean():.1%} flagged;", end=" ")
    print(f"over 0.5% on {(shares > 0.005).sum()} of {len(shares)} sets")


def kdd99():
    for seed in some(SEEDS):
        trial = data.kdd99(seed)
        flagged = flags(amiss.scan(trial.rows, reference=trial.reference, seed=seed))
        print(
            f"KDD-99: {flagged[trial.labels].mean():.2%} of attacks, {flagged[~trial.labels].mean():.2%} of normal rows"
        )


def clean():
    print('| Clean table | Rows flagged | Most in one table | "Nothing unusual" |\n|---|---|---|---|')
    for kind in (*KINDS, "jointly heavy-tailed"):
        scans = [amiss.scan(clean_table(kind, *shape, seed)) for shape, seed in some(product(SHAPES, range(5)))]
        shares = [flags(found).mean() for found in scans]
        quiet = sum(found.verdict == "nothing unusual" for found in scans)
        print(f"| {kind} | {np.mean(shares):.2%} | {max(shares):.2%} | {quiet} of {len(scans)} |")


def rules():
    sizes = (100, 300, 1000, 5000)
    print('| "Nothing unusual", of 20 | ' + " | ".join(f"{size:,} rows" for size in sizes) + " |\n" + "|---" * 5 + "|")
    for rule in RULES:
        verdicts = ([amiss.scan(ruled_table(rule, size, seed)).verdict for seed in some(range(20))] for size in sizes)
        print(f"| {rule} | " + " | ".join(str(own.count("nothing unusual")) for own in verdicts) + " |")


def false_clears():
    sizes = (50, 200, 1000)
    print("| Reference rows | " + " | ".join(map(str, sizes)) + " |\n|---|---|---|---|")
    for kind in ("gaussian", "lognormal", "orders", "heavy-tailed", "jointly heavy-tailed"):
        cells = []
        for size in sizes:
            tables = (clean_table(kind, 11 * size, 5, seed) for seed in some(range(100)))
            scans = (amiss.scan(table[size:], reference=table[:size]) for table in tables)
            cells.append(np.mean([found.summary()["clear"] > 0 for found in scans]))
        print(f"| {kind} | " + " | ".join(f"{cell:.0%}" for cell in cells) + " |")


def clumps():
    print("| Share of the rows | 5σ | 6σ | 7σ | 8σ |\n|---|---|---|---|---|")
    for share in (0.01, 0.03, 0.05, 0.07):
        cells, count = [], int(share * 2000)
        for sigmas in (5, 6, 7, 8):
            tables = [clean_table("gaussian", 2000, 5, seed) for seed in some(range(20))]
            for table in tables:
                table[:count, 0] += sigmas
            cells.append(np.mean([flags(amiss.scan(table))[:count].mean() for table in tables]))
        print(f"| {share:.0%} | " + " | ".join(f"{cell:.0%}" for cell in cells) + " |")


def rates():
    sizes = (30, 100, 200, 1000)
    print("| Reference rows | " + " | ".join(map(str, sizes)) + " |\n|---|---|---|---|---|")
    for kind in ("gaussian", "heavy-tailed", "counts", "mixed", "orders"):
        cells = []
        for size in sizes:
            tables = (clean_table(kind, size + 2000, 5, seed) for seed in some(range(30)))
            cells.append(np.mean([flags(amiss.scan(table[size:], reference=table[:size])).mean() for table in tables]))
        print(f"| {kind} | " + " | ".join(f"{cell:.1%}" for cell in cells) + " |")


def limits():
    def with_first_column(rows, value, count=None):
        rows[:count, 0] = value
        return rows

    def gaussian(rows, seed):
        return clean_table("gaussian", rows, 8, seed)

    faults = with_first_column(gaussian(500, 1), 6)
    for share in (0, 0.02):
        reference = gaussian(2000, 0)
        reference[: int(share * 2000), 0] += 6
        print(
            f"{share:.0%} anomalies in the reference: {flags(amiss.scan(faults, reference=reference)).mean():.0%} found"
        )
    reference, negative = 100 * np.exp(gaussian(2000, 0)), with_first_column(100 * np.exp(gaussian(500, 1)), -5)
    print(f"−5 in a positive column: {flags(amiss.scan(negative, reference=reference)).mean():.0%} found")
    between = []
    for seed in some(range(10)):
        rows = gaussian(2000, seed)
        rows[1:, 0] += np.random.default_rng(seed).choice([-8, 8], 1999)
        between.append(flags(amiss.scan(rows))[0])
    print(f"Between two clusters that one column parts, no reference: found in {sum(between)} of {len(between)} tables")


def wild():
    for sigmas in (6, 8, 10):
        alone = []
        for columns, seed in some(product((2, 5, 20, 100), range(5))):
            rows = clean_table("gaussian", 1000, columns, seed)
            rows[7, 0] = sigmas
            alone.append(np.flatnonzero(flags(amiss.scan(rows))).tolist() == [7])
        print(f"One cell {sigmas}σ out: its row alone is flagged in {sum(alone)} of {len(alone)} tables")


_PARTS = (adbench, normal, kdd99, clean, rules, wild, clumps, rates, false_clears, limits)

if __name__ == "__main__":
    parts = {part.__name__: part for part in _PARTS}
    for name in sys.argv[1:] or parts:
        parts[name]()
