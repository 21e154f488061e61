import numpy as np
import pandas as pd
import polars as pl
import pytest

import amiss

ROWS = 200
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=ROWS)


def described(data, **keywords):
    return {column["name"]: column for column in amiss.inspect(data, **keywords)["columns"]}


def with_code(code, times, low=0.0):
    return np.r_[[code] * times, RNG.uniform(low, 50, ROWS - times)]


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("n", np.arange(ROWS) + 140, "id"),
        ("n", RNG.permutation(ROWS), "id"),
        ("CustomerID", RNG.integers(0, 150, ROWS), "id"),
        ("invoice no", RNG.choice(10**6, ROWS, replace=False), "id"),
        ("ref", [f"A{n}" for n in range(ROWS)], "id"),
        ("zip", [f"{n:05}" for n in RNG.integers(0, 20, ROWS)], "id"),
        ("remark", [f"the pump was loud on day {n}" for n in range(ROWS)], "ignored"),
        ("created_at", RNG.integers(1.6e9, 1.7e9, ROWS), "ignored"),
        ("sparse", np.where(NOISE > 1, NOISE, np.nan), "ignored"),
        ("nothing", [None] * ROWS, "ignored"),
        ("lists", [[1, 2]] * ROWS, "ignored"),
        *(
            (name, (NOISE > 1) * 1.0, "label")
            for name in ("label", "Anomaly", "is_fraud", "ATT_FLAG", "Class", "target")
        ),
        ("outcome", RNG.choice(["normal", "smurf"], ROWS), "label"),
        ("target", NOISE, "feature"),
        ("target_speed", RNG.integers(0, 3, ROWS), "feature"),
        ("flag", RNG.choice(["SF", "REJ"], ROWS), "feature"),
        ("y", RNG.integers(0, 9, ROWS), "feature"),
        ("sorted", np.sort(NOISE), "feature"),
        ("meter", RNG.integers(1, 5, ROWS).cumsum(), "feature"),
        ("meter", 1e9 + RNG.uniform(50, 60, ROWS).cumsum(), "feature"),
        ("reading", 1e9 + NOISE, "feature"),
        ("count", RNG.integers(0, 10**6, ROWS), "feature"),
        ("hour", np.arange(ROWS) % 24, "feature"),
        ("time", abs(NOISE), "feature"),
        ("valid", RNG.integers(0, 100, ROWS), "feature"),
        ("town", [f"town {n}" for n in RNG.integers(0, 150, ROWS)], "feature"),
    ],
)
def test_roles(name, cells, role):
    frame = pl.DataFrame({"v": NOISE, name: cells})
    assert described(frame)[name]["role"] == role
    if name != "lists":
        assert described(frame, columns=[name])[name]["role"] == "feature"


@pytest.mark.parametrize("seed", range(10))
def test_a_small_table_of_random_whole_numbers_is_all_features(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).integers(0, 10 ** (1 + seed % 5), (12, 6)))
    assert {column["role"] for column in described(frame).values()} == {"feature"}


@pytest.mark.parametrize(
    ("cells", "missing"),
    [
        (with_code(-200, 9), 9),
        (with_code(-999.9, 9).astype(np.float32), 9),
        (with_code(-7999, 2, low=-30), 2),
        (with_code(9999, 9), 9),
        (np.r_[-9999, -9999, with_code(-999, 3)[:-2]], 5),
        (with_code(-999, 1), 0),
        (with_code(-437, 9), 0),
        (with_code(-200, 9, low=-190), 0),
        (with_code(99, 9), 0),
        (np.where(NOISE > 0, 0, -100), 0),
    ],
)
def test_repeated_isolated_codes_are_missing_values(cells, missing):
    column = described({"v": cells})["v"]
    assert (column["missing"], "means missing" in column["reason"]) == (missing, missing > 0)


def test_a_code_is_noted():
    assert amiss.inspect({"a": with_code(-200, 9), "b": with_code(-200, 1)})["notes"] == [
        "-200 means missing in 2 columns"
    ]


def test_names_may_come_with_commas_and_in_another_case():
    frame = pl.DataFrame({"a": NOISE, "b": NOISE, "c,d": NOISE, "e": NOISE})
    roles = [column["role"] for column in described(frame, ignore=["A, b", "c,d"]).values()]
    assert roles == ["ignored", "ignored", "ignored", "feature"]
    with pytest.raises(amiss.AmissError, match="no column 'f'"):
        described(frame, columns=["a,f"])


def test_an_array_is_all_features_unless_told_otherwise():
    array = np.c_[np.arange(ROWS), NOISE > 0, NOISE]
    assert [column["role"] for column in described(array).values()] == ["feature"] * 3
    assert [column["role"] for column in described(array, time="x0", by=1).values()] == ["time", "group", "feature"]
