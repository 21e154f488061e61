"""What `amiss scan FILE --out OUT` replaces: python -m benchmarks.pandas_and_pyod METHOD FILE OUT [DROPPED ...]"""

import sys

import numpy as np
import pandas as pd

from benchmarks.counterparts import COUNTERPARTS


def as_numbers(table, method):
    """Categories are one-hot. All but a forest also need their columns on one scale."""
    if isinstance(table, pd.DataFrame):
        table = pd.get_dummies(table, dtype="float32").to_numpy("float32" if "auto" in method.split() else "float64")
    if "auto" in method.split():
        return table
    table = table[:, np.ptp(table, axis=0) > 0]
    return (table - table.mean(axis=0)) / table.std(axis=0)


if __name__ == "__main__":
    method, file, out, *dropped = sys.argv[1:]
    scores = COUNTERPARTS[method].scores(as_numbers(pd.read_csv(file).drop(columns=dropped), method))
    pd.DataFrame({"score": scores, "is_anomaly": scores > np.quantile(scores, 0.9)}).to_csv(out)
