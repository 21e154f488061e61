import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import amiss
from amiss.numerics.block import Block


def with_a_product(rows, columns, seed):
    values = np.random.default_rng(seed).uniform(-2, 2, size=(rows, columns))
    values[:, 0] = values[:, 1] * values[:, -1] + 0.02 * values[:, 0]
    return values


def test_predictions_equal_one_ridge_regression_for_each_column():
    rows = with_a_product(400, 5, 0) + 3
    expected = amiss.QuadraticRegression(alpha=2.0).fit(rows).explain_block(Block.of(rows)).expected
    for j in range(5):
        others = np.delete(rows - rows.mean(axis=0), j, axis=1)
        peer = make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler(), Ridge(alpha=2.0))
        assert_allclose(expected[:, j], peer.fit(others, rows[:, j]).predict(others))


def test_each_residual_is_about_one_in_size():
    method = amiss.QuadraticRegression().fit(np.random.default_rng(0).normal(size=(2000, 5)) * [1, 2, 30, 4, 0.01])
    new = np.random.default_rng(1).normal(size=(2000, 5)) * [1, 2, 30, 4, 0.01]
    assert_allclose(method.explain_block(Block.of(new)).contributions.mean(axis=0), 1, atol=0.15)


@pytest.mark.parametrize("columns", [4, 200])
def test_a_broken_product_is_found_though_each_value_is_ordinary(columns):
    method, new = amiss.QuadraticRegression().fit(with_a_product(6000, columns, 0)), with_a_product(300, columns, 1)
    new[9, [0, 1, -1]] = -2, 1.5, 1.5
    assert method.anomaly_score(new).argmax() == 9
    assert method.explain_block(Block.of(new)).contributions[9].argmax() == 0


def test_a_category_is_predicted_from_the_other_columns_not_from_its_own_levels():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=600)
    normal = {"size": np.array(["s", "m", "l"])[level], "kg": 10.0 * level + rng.normal(size=600)}
    explained = amiss.fit(normal, method="regression").scan({"size": ["s"], "kg": [20.0]}).explain([0])
    assert explained.filter(column="size")["expected"][0] == "l"
