import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import amiss
from amiss.methods.table.distance.distance import Distance
from amiss.methods.table.distance.guard import ColumnGuard
from amiss.samples import ORDER_FAULTS, faulty_orders, normal_orders
from benchmarks import data as public


def skewed(rows, columns, seed):
    rng = np.random.default_rng(seed)
    return np.exp(rng.normal(size=(rows, columns)) / 2 + rng.normal(size=(rows, 1)) / 2)


def slow_scores(method, rows):
    def product(rows, matrix):
        return rows @ (np.diag(matrix[0]) if len(matrix) == 1 else matrix)

    def distance(view, rows):
        total = method.floor_
        for centres, traits in zip(view.centres, view.traits, strict=True):
            squared = ((product(rows, view.matrix)[:, None] - centres) ** 2).sum(axis=2)
            weight, own_weight, itself = traits[squared.argmin(axis=1)].T
            first, second = np.sort(squared, axis=1)[:, :2].T
            total = total + np.where(first < itself, own_weight * np.sqrt(second), weight * np.sqrt(first))
        return total

    plain, guard = (rows - method.medians_) / method.spreads_, method.guard_
    core = distance(method.soft_view_, 24 * np.sinh(np.arcsinh(plain / 3) / 8))
    if len(method.plain_view_.centres):
        core = np.sqrt(core * distance(method.plain_view_, plain))
    worst = np.abs(product(plain - guard.means, guard.matrix) / guard.scales).max(axis=1)
    return np.maximum(core, method.guard_gain_ * worst + method.guard_shift_)


@pytest.mark.parametrize("known_normal", [True, False])
@pytest.mark.parametrize(("rows", "columns"), [(60, 1), (700, 7), (50, 410)])
def test_the_kernel_agrees_with_a_slow_version(rows, columns, known_normal):
    training = skewed(rows, columns, 0)
    method = Distance().fit(training, known_normal=known_normal)
    judged = np.r_[training[:10], skewed(27, columns, 1)]
    judged[-3:, 0] = -40, 300, 1e9
    assert_allclose(method.anomaly_score(judged), slow_scores(method, judged), rtol=2e-3)


def test_the_guard_is_a_regression_of_each_column_on_the_others():
    rows = skewed(3000, 4, 0)
    guard = ColumnGuard.learn(rows, np.arange(4))
    others = np.c_[rows[:, 1:], np.ones(len(rows))]
    residuals = rows[:, 0] - others @ np.linalg.lstsq(others, rows[:, 0])[0]
    assert_allclose(((rows - guard.means) @ guard.matrix)[:, 0], residuals, atol=0.02)
    assert guard.errors[0] == pytest.approx(residuals.std(), rel=0.01)


@pytest.mark.parametrize("rows", [40, 300])
def test_training_rows_score_like_new_ones(rows):
    method = Distance().fit(skewed(rows, 5, 0))
    own, new = (np.median(method.anomaly_score(skewed(n, 5, seed))) for n, seed in ((rows, 0), (2000, 1)))
    assert own == pytest.approx(new, rel=0.25)


@pytest.mark.parametrize("reference", [None, normal_orders()], ids=["alone", "reference"])
def test_the_sample_faults_come_first_with_their_columns(reference):
    found = amiss.scan(faulty_orders(), reference=reference)
    top = found.top(5)
    assert top["is_anomaly"].all()
    assert {row: reason.split()[0] for row, reason in top.select("row", "reason").rows()} == ORDER_FAULTS
    assert found.rows["is_anomaly"].sum() <= (8 if reference is None else 40)


@pytest.mark.parametrize("reference", [True, False])
def test_a_broken_relation_is_explained_by_the_value_that_would_mend_it(reference):
    rng = np.random.default_rng(0)
    rows = rng.normal(100, 10, (1500, 6))
    rows[:, 5] = rows[:, 0] + rows[:, 1] + rng.normal(0, 0.5, 1500)
    rows[700, [0, 1, 5]] = 100, 100, 225
    found = amiss.scan(rows[500:], reference=rows[:500] if reference else None)
    assert found.top(1).select("row", "is_anomaly").row(0) == (200, True)
    culprit = found.explain([200]).row(0, named=True)
    assert (culprit["column"], culprit["expected"]) == ("x5", pytest.approx(200, abs=1.5))
    assert culprit["share"] > 0.9


@pytest.mark.parametrize(("reference", "least"), [(False, 0.77), (True, 0.845)])
def test_adbench(data, reference, least):
    areas = [
        roc_auc_score(trial.labels, amiss.scan(trial.rows, reference=trial.reference).rows["score"])
        for trial in public.adbench(reference=reference)
    ]
    assert np.mean(areas) >= least


def test_kdd99(data):
    trial = public.kdd99()
    flags = amiss.scan(trial.rows, reference=trial.reference).rows["is_anomaly"].to_numpy()
    assert flags[trial.labels].mean() >= 0.98
    assert 0.007 <= flags[~trial.labels].mean() <= 0.013
