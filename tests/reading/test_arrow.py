import os

import pandas as pd
import pyarrow as pa
import pytest

import amiss

TIMES = pd.date_range("2021-01-01", periods=4, freq="h", unit="us")
FREQUENCIES = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-FRI", "D", "h", "15min", "s", "ms"]


@pytest.fixture(params=["parquet", "arrow"])
def stored(request, tmp_path):
    def store(frame):
        frame.to_parquet(tmp_path / "data.parquet")
        return tmp_path / "data.parquet" if request.param == "parquet" else pa.Table.from_pandas(frame)

    return store


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([3, 5, 6, 9]),
        pd.Index(list("abcd")),
        pd.Index([3, 5, 6, 9], name="order"),
        pd.Index([3, 5, 6, 9], name="v"),
        pd.RangeIndex(10, 18, 2, name="step"),
        TIMES,
        TIMES.tz_localize("+05:30"),
        TIMES.to_period(),
        pd.MultiIndex.from_arrays([[1, 1, 2, 2], list("abab"), TIMES], names=[None, "unit", None]),
    ],
)
def test_an_index_is_read_as_in_memory(index, stored):
    frame = pd.DataFrame({"v": [1.5, 2.5, 3.5, 0.5]}, index=index)
    assert amiss.read(stored(frame)).equals(amiss.read(frame))


@pytest.mark.parametrize("frequency", FREQUENCIES)
def test_a_period_is_its_start(frequency, stored):
    periods = pd.PeriodIndex(["1969-02-03 04:05", "2021-08-14 15:09", None], freq=frequency)
    frame = pd.DataFrame({"at": periods})
    for data in (frame, stored(frame), frame.astype(object), {"at": periods}):
        assert amiss.read(data)["at"].to_list() == [*periods[:2].start_time, None]


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+02:00", "+00:20"])
def test_a_fixed_offset_keeps_its_instants(zone, stored):
    before, frame = dict(os.environ), pd.DataFrame({"at": TIMES.tz_localize(zone)})
    assert amiss.read(stored(frame))["at"].to_list() == list(frame["at"])
    assert os.environ == before


def test_other_pandas_types_are_scanned(stored):
    frame = pd.DataFrame({"span": pd.interval_range(0, 60), "v": [n * n % 17 for n in range(60)]})
    frame["at"] = pd.period_range("2021-01", periods=60, freq="M")
    for data in (frame, stored(frame)):
        assert amiss.inspect(data)["time"]["first"] == "2021-01-01T00:00:00"
        assert len(amiss.scan(data, method="pca").rows) == 60
