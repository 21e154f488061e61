"""Series as people bring them, each with the answer that its owner would give."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import amiss
from tests.methods.signals import MONDAY, flags, noise


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def clock(rows, step, start=MONDAY, zone=None):
    first = pl.Series([start]).dt.replace_time_zone(zone)
    number, unit = int(step.rstrip("smhdwo")), step.lstrip("0123456789")
    return first.gather([0] * rows).dt.offset_by(pl.Series([f"{number * k}{unit}" for k in range(rows)]))


def by_day(times):
    hours = times.dt.hour().to_numpy() + times.dt.minute().to_numpy() / 60
    return ((hours >= 8) & (hours < 18)).astype(float)


def scan(times, **columns):
    return amiss.scan(pl.DataFrame({"time": times, **columns}))


def periods(found):
    clear = found.events.filter(severity="clear")
    return list(zip(clear["start_row"], clear["end_row"], strict=True))


def test_a_load_that_follows_the_local_clock_is_normal_after_the_clocks_change(rng):
    times = clock(48 * 63, "30m", datetime(2024, 2, 12), "Europe/Berlin")
    table = pl.DataFrame({"time": times, "load": 100 + 400 * by_day(times) + rng.normal(0, 10, len(times))})
    assert amiss.scan(table).verdict == "nothing unusual"
    assert flags(amiss.scan(table[48 * 49 :], reference=table[: 48 * 42])).mean() < 0.02


def test_a_job_is_normal_at_its_hour_alone(rng):
    times, row = clock(288 * 21, "5m"), 288 * 15 + 170
    cpu = rng.normal(10, 1.5, len(times)) + 70 * np.isin(np.arange(len(times)) % 288, [72, 73])
    cpu[row : row + 2] += 70
    assert periods(scan(times, cpu=cpu)) == [(row, row + 1)]


def test_silence_is_found_at_night_when_counts_are_low(rng):
    times = clock(24 * 42, "1h")
    events = rng.poisson(100 + 1900 * by_day(times))
    events[720:725] = 0
    assert periods(scan(times, events=events)) == [(720, 724)]


def test_a_weekday_that_looks_like_a_weekend(rng):
    loaded = np.where(np.arange(182) % 7 < 5, 1000, 200) * rng.normal(1, 0.04, 182)
    loaded[128] = 200
    assert periods(scan(clock(182, "1d"), loaded=loaded)) == [(128, 128)]


def test_the_only_weekend_of_a_short_file_may_be_quiet_but_not_dead(rng):
    times = clock(96 * 9, "15m")
    orders = rng.poisson(100 + 900 * by_day(times) * np.where(times.dt.weekday() > 5, 0.3, 1))
    assert scan(times, orders=orders).verdict == "nothing unusual"
    orders[96 * 5 + 48 : 96 * 5 + 56] = 0
    assert periods(scan(times, orders=orders)) == [(96 * 5 + 48, 96 * 5 + 55)]


def test_a_summer_month_as_high_as_a_winter_one(rng):
    gas = 100 + 30 * np.cos(np.arange(120) * np.pi / 6) + rng.normal(0, 4, 120)
    gas[78] += 60
    assert periods(scan(clock(120, "1mo", datetime(2010, 1, 1)), gas=gas)) == [(78, 78)]


@pytest.mark.parametrize("rows", [12, 15, 30])
def test_a_dozen_rows_are_enough(rows, rng):
    value = rng.normal(60, 2, rows)
    assert scan(clock(rows, "7d"), value=value).verdict == "nothing unusual"
    value[9] = 180
    assert periods(scan(clock(rows, "7d"), value=value)) == [(9, 9)]


def test_growth_is_normal_and_hides_no_early_bad_day(rng):
    days = np.arange(1092)
    sales = 100 * 10 ** (days / 1092) * np.where(days % 7 > 4, 0.55, 1.1) * rng.normal(1, 0.03, 1092)
    assert scan(clock(1092, "1d"), sales=sales).verdict == "nothing unusual"
    sales[198] /= 5
    assert periods(scan(clock(1092, "1d"), sales=sales)) == [(198, 198)]


def test_rare_errors_are_normal_and_a_burst_is_not(rng):
    errors = rng.poisson(0.05, 2000)
    assert scan(clock(2000, "1h"), errors=errors).verdict == "nothing unusual"
    errors[1300] = 40
    assert periods(scan(clock(2000, "1h"), errors=errors)) == [(1300, 1300)]


def test_storms_are_how_a_river_behaves(rng):
    rain = (rng.random(1460) < 0.08) * rng.exponential(20, 1460)
    flow = 5 + np.convolve(rain, 0.6 ** np.arange(20))[:1460] + rng.normal(0, 0.1, 1460)
    assert flags(scan(clock(1460, "1d"), flow=flow)).mean() < 0.01


@pytest.mark.parametrize("step", [60, 100, 140])
def test_a_lasting_step_is_one_event_that_starts_there(step, rng):
    seconds = rng.normal(100, 2, 200) - 30 * (np.arange(200) >= step)
    assert [first for first, _ in periods(scan(clock(200, "1d"), seconds=seconds))] == [step]


def test_a_counter_is_judged_by_its_rate_and_may_restart(rng):
    steps = rng.normal(1000, 100, 4000)
    steps[2500:2530] *= 8
    total = np.concatenate([part.cumsum() for part in np.split(steps, [500, 1300, 2900])])
    assert periods(scan(clock(4000, "1m"), bytes_total=total.round())) == [(2500, 2529)]


def test_absent_rows_are_an_outage_but_closed_hours_are_not(rng):
    table = pl.DataFrame({"time": clock(288 * 21, "5m"), "power": rng.normal(300, 10, 288 * 21)})
    table = table.filter(pl.col("time").dt.hour().is_between(6, 19), pl.col("time").dt.weekday() < 6)
    assert amiss.scan(table).verdict == "nothing unusual"
    noon = MONDAY + timedelta(days=9, hours=12)
    broken = table.filter(~pl.col("time").is_between(noon, noon + timedelta(hours=3), closed="none"))
    for found in (amiss.scan(broken), amiss.scan(broken, reference=table)):
        (event,) = found.events.filter(severity="clear").to_dicts()
        assert (event["kind"], event["reason"]) == ("outage", "no rows for 3 hours, until 2026-01-14 15:00")
        assert found.top(1)["reason"][0] == "no rows for 3 hours before this one"


def test_a_sensor_that_is_mostly_blank_is_scored_where_it_has_values(rng):
    lab = np.where(np.arange(2000) % 8, np.nan, rng.normal(7, 0.1, 2000))
    lab[1200] = 11
    assert periods(scan(clock(2000, "1h"), lab=lab, flow=rng.normal(size=2000))) == [(1200, 1200)]


@pytest.mark.parametrize("later", [0, 40])
def test_a_slow_column_far_from_its_reference_is_flagged_throughout_and_is_drift(later, rng):
    heat = 90 + noise(9000, 1, 0.999, rng.integers(100))[:, 0]
    table = pl.DataFrame({"time": clock(9000, "1s"), "heat": heat, "current": rng.normal(2, 0.2, 9000)})
    model = amiss.fit(table[:8000])
    hot = table[8000:].with_columns(pl.col("heat") + 40, pl.col("time") + timedelta(days=later))
    found = model.scan(hot)
    assert flags(found).all()
    assert "differs from its reference throughout" in repr(found)
    assert model.drift(hot).columns == ["heat"]
    assert not model.scan(table[8000:]).summary()["differs_throughout"]


@pytest.mark.parametrize("rates", [(0.01, 0.001), (0.001, 0.001), (0.001, 0.01)])
def test_a_moved_constant_is_flagged_wherever_the_rate_is_given(rates, rng):
    table = pl.DataFrame(
        {"time": clock(4000, "1m"), "flow": rng.normal(50, 1, 4000), "set": np.repeat([5, 9], [3500, 500])}
    )
    model = amiss.fit(table[:3000], false_alarm_rate=rates[0])
    assert flags(model.scan(table[3000:], false_alarm_rate=rates[1]))[500:].all()


def test_full_output_is_not_stuck_and_none_in_a_strong_wind_is_a_fault(rng):
    wind = np.abs(8 + 4 * noise(9000, 1, 0.98, rng.integers(100))[:, 0])
    power = np.clip(3600 * ((wind - 3) / 9) ** 3 * rng.normal(1, 0.03, 9000), 0, 3600)
    first = 6000 + np.lib.stride_tricks.sliding_window_view(wind[6000:], 30).min(axis=1).argmax()
    power[first : first + 30] = 0
    found = scan(clock(9000, "10m"), wind=wind, power=power)
    assert flags(found)[first : first + 30].all()
    assert flags(found)[power == 3600].mean() < 0.03
    assert found.summary()["events"][0]["reason"].startswith("power read 0 at")


def test_a_beat_that_runs_backwards(rng):
    phases = [np.linspace(0, 1, rows) for rows in rng.integers(76, 85, 90)]
    beats = [np.exp(-400 * (at - 0.2) ** 2) + np.exp(-44 * (at - 0.55) ** 2) / 2 for at in phases]
    beats[60], first = beats[60][::-1], sum(map(len, beats[:60]))
    value = np.concatenate(beats)
    rows = np.ravel(periods(amiss.scan({"pressure": value + rng.normal(0, 0.02, len(value))}, time=True)))
    assert first - 80 < rows[0] < first + 40 < rows[-1] < first + 160


@pytest.mark.parametrize("fall", [lambda at: 1000 - 0.37 * at, lambda at: 1000 * np.exp(-at / 500)])
def test_a_tank_that_drains_without_noise_is_normal(fall):
    assert scan(clock(700, "1h"), level=fall(np.arange(700))).verdict == "nothing unusual"


def test_the_model_of_a_dozen_rows_can_be_saved(rng, tmp_path):
    amiss.fit(pl.DataFrame({"time": clock(12, "1d"), "value": rng.normal(60, 2, 12)})).save(tmp_path / "m.amiss")
    later = pl.DataFrame({"time": clock(3, "1d", MONDAY + timedelta(days=12)), "value": [61, 180, 58]})
    assert flags(amiss.load(tmp_path / "m.amiss").scan(later)).tolist() == [False, True, False]


def test_an_inverter_that_stops_in_the_sun_is_blamed_and_not_the_sun(rng):
    times, first = clock(96 * 30, "15m"), 96 * 20 + 42
    clouds = 1 / (1 + np.exp(-2 - 1.5 * noise(len(times), 1, 0.9, rng.integers(100))[:, 0]))
    clouds[first : first + 12] = 0.9
    sun = np.maximum(np.sin((np.arange(len(times)) % 96 - 24) * np.pi / 48), 0).round(6) * clouds
    direct = 1200 * sun * rng.normal(1, 0.01, len(times))
    direct[first : first + 12] = 0
    found = scan(times, sun=sun, dc=direct, ac=0.97 * direct * rng.normal(1, 0.001, len(times)))
    event = found.summary()["events"][0]
    assert (event["start_row"], event["end_row"], set(event["columns"])) == (first, first + 11, {"dc", "ac"})
