"""Which rows the labels call anomalous."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from amiss.columns.schema import as_text
from amiss.errors import AmissError, quoted
from amiss.reading.names import folded, words

_SYNONYMS = {"false": "0", "no": "0", "true": "1", "yes": "1"}
_NORMAL_WORDS = {"normal", "nominal", "ok", "good", "healthy", "benign", "inlier", "legit", "legitimate", "pass"}
_ANOMALY_WORDS = {"anomaly", "anomalous", "abnormal", "outlier", "attack", "fraud", "fault", "faulty", "fail"}


class Truth(NamedTuple):
    labelled: np.ndarray
    anomalous: np.ndarray
    """Both are masks of all rows."""
    normal: list[str]
    """The labels taken as normal, as they are written."""


def truth_of(labels: pl.Series, normal: Any) -> Truth:
    """`normal` is one label, several, or None to tell by convention. All other labels are anomalies."""
    text = as_text(labels)
    counts = text.drop_nulls().alias("label").value_counts().sort("count", "label", descending=[True, False])
    keys = {label: _label_key(label) for label in counts["label"] if label.strip()}
    classes = list(dict.fromkeys(keys.values()))
    if len(classes) < 2:
        found = f"Every label is {quoted(list(keys)[:1])}" if keys else "No row has a label"
        raise AmissError(f"{found}. Give data with both normal and anomalous rows.")
    if normal is None:
        chosen = _conventional(classes, labels.name, tied=counts["count"][0] == counts["count"][1])
    else:
        chosen = {_label_key(str(label)) for label in (normal if isinstance(normal, list | tuple | set) else [normal])}
    if not chosen:
        raise AmissError(f"It is not clear which of the labels {quoted(keys)} is normal. Name it with --normal.")
    if absent := chosen - set(classes):
        raise AmissError(f"No row is labelled {quoted(sorted(absent))}. Choose the normal label from {quoted(keys)}.")
    if len(chosen) == len(classes):
        raise AmissError("Every label is named as normal. Leave the anomalous ones out of --normal.")
    written = [label for label, key in keys.items() if key in chosen]
    labelled, is_normal = (text.is_in(among).fill_null(False).to_numpy() for among in (list(keys), written))
    return Truth(labelled, labelled & ~is_normal, written)


def _label_key(label: str) -> str:
    key = folded(label).removesuffix(".0").removesuffix(".").removeprefix("+")
    return _SYNONYMS.get(key, key)


def _conventional(classes: list[str], column: str, tied: bool) -> set[str]:
    """The normal ones of `classes`, which has the commonest first; empty where no convention tells."""
    if named := _NORMAL_WORDS.intersection(classes):
        return named
    if len(classes) == 2 and len(others := set(classes) - _ANOMALY_WORDS) == 1:
        return others
    # scikit-learn's anomalies are −1, and other people's are 1.
    if set(classes) == {"-1", "1"}:
        return set() if tied else {classes[0]}
    # In a column such as `is_normal`, 0 may well be the anomaly.
    if (set(classes) == {"0", "1"} or classes[0] == "0") and not _NORMAL_WORDS.issuperset(words(column)[-1:] or [""]):
        return {"0"}
    return set()
