import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from amiss import AmissError
from amiss.columns.recording import UNKNOWN_LEVEL
from amiss.columns.roles import infer_schema
from amiss.options import Settings
from amiss.reading.sources import read_table
from amiss.reading.table import ReadOptions

TRAINING = {"Flow": [1.5, 2.5, -999, -999, 3.5, 1.0], "code": ["7", "A1", "a1 ", "A1", "B2", "7"]}


def schema_of(data, **keywords):
    return infer_schema(read_table(data, ReadOptions()), Settings(**keywords))


def later(schema, data):
    return schema.recording(read_table(data, ReadOptions(learned=schema.learned_types)))


def test_later_data_is_read_by_what_was_learned():
    schema = schema_of(TRAINING)
    assert schema.features[1].levels == ["7", "A1", "B2"]
    recording = later(schema, {" CODE": [7.0, 8.0, None], "extra": [1, 2, 3], "flow": [-999, 4, 5]})
    assert_array_equal(recording.columns, [[np.nan, 4, 5], [0, UNKNOWN_LEVEL, np.nan]])
    assert_array_equal(later(schema, {"Flow": [1], "code": ["b2"]}).columns[1], [2])


def test_an_array_matches_named_columns_by_position():
    schema = schema_of({"a": [1.5, 2.5], "skipped": [1, 5], "b": [3.5, 4.5]}, ignore="skipped")
    for array in (np.array([[1.0, 2.0]]), np.array([[1.0, 9.0, 2.0]])):
        recording = later(schema, array)
        assert_array_equal(recording.columns, [[1], [2]])
        assert np.shares_memory(recording.columns[1], array)
    with pytest.raises(AmissError, match="has 4 columns"):
        later(schema, np.ones((1, 4)))


def test_a_missing_column_is_named():
    schema, frame = schema_of(TRAINING), pl.DataFrame(TRAINING)
    with pytest.raises(AmissError, match="lacks 'code'"):
        later(schema, frame.drop("code"))
    with pytest.raises(AmissError, match=r"Recording 2 .* lacks 'code'"):
        later(schema, [frame, frame.drop("code")])
    table = read_table([frame] + [frame.drop("code")] * 3, ReadOptions())
    with pytest.raises(AmissError, match=r"Recording 2 .* lacks 'code'"):
        infer_schema(table, Settings()).recording(table)


def test_orders():
    schema = schema_of({"stars": [1.0, 3.0, 2.0]}, ordinal={"stars": [3, 2, 1]})
    assert_array_equal(later(schema, {"stars": [1, 3]}).columns, [[2, 0]])
    with pytest.raises(AmissError, match="holds '3', which its order lacks"):
        schema_of({"stars": [1, 3]}, ordinal={"stars": [1, 2]})
    sizes = pd.Categorical(["big", "small"], ["small", "big"], ordered=True)
    [column] = schema_of(pd.DataFrame({"size": sizes})).features
    assert (column.levels, column.ordered) == (["small", "big"], True)


def test_only_the_commonest_levels_are_remembered():
    [column] = schema_of({"town": [f"t{n}" for n in range(12_000)] + ["zz"] * 12_000}).features
    assert (len(column.levels), column.levels[-1]) == (10_000, "zz")


def test_a_group_keeps_its_name_in_another_spelling():
    schema = schema_of({"site": ["North", "South"], "v": [1.5, 2.5]}, by="site")
    assert list(later(schema, {"site": ["NORTH", "west"], "v": [1, 2]}).rows_by_group()) == ["North", "west"]
