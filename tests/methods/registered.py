"""Every registered method, set to train quickly, and data that all of them can learn."""

from functools import cache

import numpy as np

import amiss
from amiss.methods.registry import METHOD_PATHS, method_class

WINDOWED = "windowed"
EVERY_METHOD = (*METHOD_PATHS, WINDOWED)

_QUICK = {"autoencoder": {"epochs": 30}, "lstm": {"epochs": 8}}


def options(path):
    """The keywords of `amiss.fit` for one of `EVERY_METHOD`."""
    if path == WINDOWED:
        return {"method": amiss.PCA(), "window": 4, "time": True}
    cls = method_class(path)
    return {"method": cls(**_QUICK.get(cls.name, {})), "time": cls.for_series}


def related_columns(rows, seed=0):
    """Six columns that follow two hidden signals."""
    rng = np.random.default_rng(seed)
    mixing = np.array([[1, 0.9, 1.1, 0.8, 1, 1.2], [0.4, -0.3, 0.2, 0.3, -0.4, 0]])
    return rng.normal(size=(rows, 2)) @ mixing + 0.15 * rng.normal(size=(rows, 6))


@cache
def fitted(path):
    return amiss.fit(related_columns(800), **options(path))
