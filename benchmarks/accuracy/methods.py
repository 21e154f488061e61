"""Every table method beside its peers on ADBench, with defaults: mean ROC-AUC / average precision.

    python -m benchmarks.accuracy.methods [ROW...] [--results FILE] [--seeds N]

Without ROWs all are run. With `--results`, the rows not named are kept from the last run.
"""

import argparse
import json
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

import amiss
from amiss.methods.registry import TABLE_METHODS
from benchmarks.data import adbench

PROTOCOLS = {"no reference": False, "reference": True}
# PyOD's CD takes a pseudo-inverse for each column, which is minutes beyond this.
_MOST_CD_COLUMNS = 100


def ours(method, reference, rows, seed):
    return amiss.scan(rows, reference=reference, method=method, seed=seed).rows["score"].to_numpy()


def pyod(name, reference, rows, seed):
    if name == "CD" and rows.shape[1] > _MOST_CD_COLUMNS:
        raise ValueError("too many columns")
    detector = getattr(import_module(f"pyod.models.{name.lower()}"), name)()
    if "random_state" in detector.get_params():
        detector.set_params(random_state=seed)
    if reference is None:
        return detector.fit(rows).decision_scores_
    return detector.fit(reference).decision_function(rows)


def ad_engine(reference, rows, seed):
    from pyod.utils.ad_engine import ADEngine

    np.random.seed(seed)
    if reference is None:
        return ADEngine().detect(rows)["scores_train"]
    return ADEngine().detect(reference, rows)["scores_test"]


def minisom(reference, rows, seed):
    """As its documentation advises: 5√n units and a start from random rows; then one pass, or 1,000 steps."""
    from minisom import MiniSom

    fitted = rows if reference is None else reference
    side = int(np.ceil(np.sqrt(5 * np.sqrt(len(fitted)))))
    som = MiniSom(side, side, rows.shape[1], random_seed=seed)
    som.random_weights_init(fitted)
    som.train(fitted, max(1000, len(fitted)), random_order=True)
    return np.linalg.norm(rows - som.quantization(rows), axis=1)


def on_z_scores(peer, reference, rows, seed):
    scaled = StandardScaler().fit(rows if reference is None else reference).transform
    with warnings.catch_warnings(action="ignore"):
        return peer(None if reference is None else scaled(reference), scaled(rows), seed)


_PYOD = ("IForest", "KNN", "ECOD", "CBLOF", "PCA", "GMM", "HDBSCAN", "CD")
_PEERS = {f"PyOD {name}": partial(pyod, name) for name in _PYOD} | {"PyOD ADEngine": ad_engine, "MiniSom": minisom}
ROWS = {name: partial(ours, name) for name in TABLE_METHODS} | {
    name: partial(on_z_scores, peer) for name, peer in _PEERS.items()
}


def measure(row: str, with_reference: bool, seeds: int) -> dict[str, list[float]]:
    """ROC-AUC and average precision of each set. A set on which a peer fails, or is absent, is left out."""
    figures = {}
    for name, reference, rows, labels in adbench(reference=with_reference):
        try:
            runs = [ROWS[row](reference, rows, seed) for seed in range(seeds)]
            each = [(roc_auc_score(labels, scores), average_precision_score(labels, scores)) for scores in runs]
        except (ValueError, ImportError):
            if row not in _PEERS:
                raise
        else:
            figures[name] = np.mean(each, axis=0).tolist()
    return figures


def table(results: dict) -> str:
    most = max(len(sets) for row in results.values() for sets in row.values())

    def cell(sets):
        if not sets:
            return "–"
        means = " / ".join(f"{mean:.3f}".lstrip("0") for mean in np.mean(list(sets.values()), axis=0))
        return means if len(sets) == most else f"{means} ({len(sets)} sets)"

    lines = ["| Method | No reference | Reference |", "|---|---|---|"]
    for row in filter(results.__contains__, ROWS):
        shown = row if row in _PEERS else f"`{row}`"
        lines.append(f"| {shown} | {' | '.join(cell(results[row][protocol]) for protocol in PROTOCOLS)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--results", type=Path, help="a JSON file of each set's figures, updated after each row")
    parser.add_argument("--seeds", type=int, default=1)
    asked = parser.parse_args()
    results = json.loads(asked.results.read_text()) if asked.results and asked.results.exists() else {}
    for row in asked.rows or ROWS:
        results[row] = {protocol: measure(row, reference, asked.seeds) for protocol, reference in PROTOCOLS.items()}
        if asked.results:
            asked.results.write_text(json.dumps(results, indent=1))
    print(table(results))


if __name__ == "__main__":
    main()
