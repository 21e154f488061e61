"""What every registered method promises."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import amiss
from amiss.numerics.block import Block
from amiss.storage.archive import packed
from tests.methods.registered import EVERY_METHOD, WINDOWED, fitted, options, related_columns

pytestmark = pytest.mark.parametrize("path", EVERY_METHOD)

FLOAT32 = {"rtol": 2e-4, "atol": 1e-5}


def scores(model, rows):
    return model.scan(rows).rows["score"].to_numpy()


def with_fault(path, rows=400):
    """Column 3 goes wrong: for one row in a table, and for a stretch in a series."""
    values = related_columns(rows, seed=1)
    faulty = np.arange(250, 300) if options(path)["time"] else np.array([250])
    values[faulty, 3] = 12 * np.random.default_rng(2).choice([-1, 1], len(faulty))
    return values, faulty


def test_any_split_into_blocks_gives_the_same_scores(path):
    scorer = fitted(path).scorers[""]
    cells = related_columns(300, seed=1).T.copy()
    cells[2, [40, 41, 200]] = np.nan
    starts = np.isin(np.arange(300), [0, 170]) if options(path)["time"] else None
    whole = scorer.judge(cells, None, starts, {}).scores
    for edges in (np.arange(301), np.r_[0, np.unique(np.random.default_rng(0).integers(1, 300, 12)), 300]):
        state, parts = {}, []
        for a, b in pairwise(edges):
            judged = scorer.judge(cells[:, a:b].copy(), None, None if starts is None else starts[a:b], state)
            state = judged.state
            parts.append(judged.scores)
        assert_allclose(np.concatenate(parts), whole, **FLOAT32)


def test_no_score_depends_on_a_later_row_or_another_recording(path):
    first, second = related_columns(200, seed=1), 3 + related_columns(150, seed=2)
    apart = np.r_[scores(fitted(path), first), scores(fitted(path), second)]
    assert_allclose(scores(fitted(path), [first, second]), apart, **FLOAT32)
    assert_allclose(scores(fitted(path), np.r_[first, second])[:200], apart[:200], **FLOAT32)


def test_scoring_changes_neither_the_model_nor_a_state(path):
    model, rows = fitted(path), with_fault(path)[0]
    before = packed(model)
    model.scan(rows).explain([0, 250])
    method = model.scorers[""].method
    state = method.score_block(Block.of(rows[:100]), {}).state
    state_before = packed(state)
    method.score_block(Block.of(rows[100:]), state)
    assert packed(model) == before
    assert packed(state) == state_before


def test_the_same_seed_gives_the_same_result_at_any_thread_count(path, monkeypatch):
    rows = related_columns(300, seed=1)
    expected = scores(fitted(path), rows)
    for threads in ("1", "3"):
        monkeypatch.setenv("AMISS_THREADS", threads)
        assert_array_equal(scores(amiss.fit(related_columns(800), **options(path)), rows), expected)


def test_saving_and_pickling_keep_scores_and_reasons(path, tmp_path):
    model, rows = fitted(path), with_fault(path)[0]
    model.save(tmp_path / "model.amiss")
    for copy in (amiss.load(tmp_path / "model.amiss"), pickle.loads(pickle.dumps(model))):
        assert copy.scan(rows).rows.equals(model.scan(rows).rows)
        assert copy.scan(rows).summary() == model.scan(rows).summary()


@pytest.mark.parametrize("shape", ["constant", "one constant column", "duplicate-heavy", "wide", "one column"])
def test_awkward_data_gives_finite_scores(path, shape):
    rng = np.random.default_rng(0)
    rows = {
        "constant": np.full((200, 6), 7.0),
        "one constant column": np.c_[related_columns(200)[:, :5], np.zeros(200)],
        "duplicate-heavy": related_columns(3)[rng.integers(3, size=200)],
        "wide": rng.normal(size=(120, 150)),
        "one column": rng.normal(size=(200, 1)),
    }[shape]
    if shape == "one column" and "graph" in path:
        with pytest.raises(amiss.AmissError):
            amiss.fit(rows, **options(path))
        return
    odd = rows + 1
    odd[[5, 6, 7, 8], 0] = np.nan, np.inf, -1e300, 1e12
    for found in (amiss.scan(rows, **options(path)), amiss.fit(rows, **options(path)).scan(odd)):
        assert np.isfinite(found.rows["score"].to_numpy()).all()
        assert found.rows["p_value"].is_between(0, 1).all()
        shares = found.explain(range(10))["share"].to_numpy()
        assert np.isfinite(shares).all()
        assert (shares >= 0).all()


@pytest.mark.parametrize("tiny", [1e-310, 5e-324])
def test_numbers_near_the_smallest_float_hide_nothing(path, tiny):
    rows, faulty = with_fault(path)
    lots = np.random.default_rng(0).random((len(rows), 2))
    dust = np.c_[tiny * (lots[:, 0] < 0.3), np.where(lots[:, 1] < 0.8, tiny * (lots[:, 1] < 0.4), lots[:, 0])]
    rows = np.c_[rows, dust]
    found = amiss.scan(rows, reference=rows[:240], **options(path))
    assert np.isfinite(found.rows["score"].to_numpy()).all()
    assert found.rows["is_anomaly"][faulty].any()


def test_units_and_offsets_leave_the_ranking_alone(path):
    def converted(rows):
        return rows * [1, 1e-13, 1e6, 0.3048, 1, 1] + [1e9, 0, 0, 0, -273.15, 0]

    rows = with_fault(path)[0]
    plain = scores(fitted(path), rows)
    other = scores(amiss.fit(converted(related_columns(800)), **options(path)), converted(rows))
    assert np.corrcoef(plain.argsort().argsort(), other.argsort().argsort())[0, 1] > 0.99


@pytest.mark.parametrize("reference", [True, False])
def test_a_planted_fault_ranks_first_and_its_column_is_named(path, reference):
    rows, faulty = with_fault(path, rows=2000 if options(path)["time"] else 1000)
    found = fitted(path).scan(rows) if reference else amiss.scan(rows, **options(path))
    top = found.top(1).row(0, named=True)
    assert faulty[0] <= top["row"] <= faulty[-1] + (60 if len(faulty) > 1 else 0)
    assert top["is_anomaly"]
    assert top["reason"].startswith("x3 ")
    explained = found.explain([top["row"]])
    assert explained["column"][0] == "x3"
    assert explained["share"].sum() == pytest.approx(1)


def test_normal_rows_are_seldom_flagged(path):
    assert fitted(path).scan(related_columns(4000, seed=3)).rows["is_anomaly"].mean() < 0.04


def test_inputs_are_not_modified(path):
    rows = related_columns(800)
    rows.flags.writeable = False
    amiss.scan(rows, reference=rows, **options(path)).contributions()
    if path != WINDOWED:
        method = options(path)["method"]
        assert method.fit(rows) is method
        assert method.anomaly_score(rows).shape == (800,)
    assert_array_equal(rows, related_columns(800))


def test_it_works_under_threads(path):
    rows = related_columns(300, seed=1)

    def job(refit):
        return scores(amiss.fit(related_columns(800), **options(path)) if refit else fitted(path), rows)

    expected = job(False)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(job, [True, False, False, True]):
            assert_array_equal(result, expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_in_other_processes(path):
    rows = related_columns(300, seed=1)
    expected = scores(fitted(path), rows)
    # JAX cannot be forked, so the networks get a fresh interpreter.
    start = "spawn" if path.startswith("neural") else "fork"
    with multiprocessing.get_context(start).Pool(1) as pool:
        model = pool.apply_async(amiss.fit, (related_columns(800),), options(path)).get(180)
        assert_array_equal(pool.apply_async(scores, (model, rows)).get(60), expected)
    assert_array_equal(scores(model, rows), expected)
