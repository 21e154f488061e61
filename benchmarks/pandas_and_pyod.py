"""What `amiss scan FILE --out OUT` replaces: python pandas_and_pyod.py FILE OUT [COLUMN_TO_DROP ...]"""

import sys

import pandas as pd
from pyod.models.iforest import IForest

file, out, *dropped = sys.argv[1:]
table = pd.get_dummies(pd.read_csv(file).drop(columns=dropped), dtype="float32")
detector = IForest(n_jobs=-1, random_state=0).fit(table.to_numpy("float32"))
pd.DataFrame({"score": detector.decision_scores_, "is_anomaly": detector.labels_}).to_csv(out)
