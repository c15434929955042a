"""A nightly job loses no row and no alarm, and the monitor has no blind spots."""

import copy
import io
import os

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

import twosample_nb as ts
from twosample_nb.cli import main

START = pd.Timestamp("2024-03-01")


def day(number, scale=1, rows=60, seed=0):
    rng = np.random.default_rng([seed, number])
    times = START + pd.to_timedelta(number + np.sort(rng.random(rows)), "D").round("s")
    return pd.DataFrame({"at": times, "price": scale * rng.lognormal(rng.normal(3, 0.03), 0.4, rows).round(2)})


PAST = pd.concat(map(day, range(30)))
LEARNED = ts.Monitor(PAST, time="at")
COMING = pd.concat([day(30 + k, scale) for k, scale in enumerate([1, 100, 100, 1, 100, 1])], ignore_index=True)


def gross(monitor):
    """The rows of every period, and the incidents of the days with prices in cents."""
    table = monitor.incidents
    own = table[table.onset.isin(START + pd.to_timedelta([31, 32, 34], "D"))]
    return monitor.timeline.rows.to_dict(), own[["onset", "last", "status"]].to_numpy().tolist()


CLEAN = copy.deepcopy(LEARNED)
CLEAN.replay(COMING)


class Deliveries(RuleBasedStateMachine):
    """Stretches of the coming rows arrive in any order, repeated and overlapping, until all have come."""

    def __init__(self):
        super().__init__()
        self.monitor, self.sent = copy.deepcopy(LEARNED), np.zeros(len(COMING), bool)

    @rule(first=st.integers(0, 23), length=st.integers(1, 9))
    def deliver(self, first, length):
        self.monitor.replay(COMING[15 * first : 15 * (first + length)])
        self.sent[15 * first : 15 * (first + length)] = True
        assert self.monitor.timeline.rows.sum() == len(PAST) + self.sent.sum()

    def teardown(self):
        for first in np.flatnonzero(~self.sent[::15])[::-1]:
            self.deliver(first, 1)
        assert gross(self.monitor)[0] == gross(CLEAN)[0]
        assert self.monitor.timeline.reject.iloc[[31, 32, 34]].all()


class WholeDays(RuleBasedStateMachine):
    """With whole days, the incidents are those of one clean replay too."""

    def __init__(self):
        super().__init__()
        self.monitor = copy.deepcopy(LEARNED)

    @rule(first=st.integers(0, 5), length=st.integers(1, 3))
    def deliver(self, first, length):
        self.monitor.replay(COMING[60 * first : 60 * (first + length)])

    def teardown(self):
        for first in (5, 2, 0, 4, 1, 3):
            self.deliver(first, 1)
        assert gross(self.monitor) == gross(CLEAN) and len(gross(CLEAN)[1]) == 2


TestDeliveries, TestWholeDays = Deliveries.TestCase, WholeDays.TestCase
TestDeliveries.settings = TestWholeDays.settings = settings(
    max_examples=8, stateful_step_count=5, deadline=None, derandomize=True
)


@pytest.fixture
def night(tmp_path):
    def run(*tables, flags=(), **writing):
        pd.concat(tables).to_csv(tmp_path / "today.csv", index=False, **writing)
        words = "monitor", tmp_path / "today.csv", "--state", tmp_path / "state", "--fail-on-alarm", *flags
        result = CliRunner().invoke(main, list(map(str, words)))
        return result.exit_code, result.output, ts.Monitor.load(tmp_path / "state").timeline

    return run


def test_a_retry_gets_its_status_and_a_rolling_export_alarms_once(night):
    night(PAST, flags=["--time", "at"])
    week = [*map(day, range(26, 30)), day(30, 100), day(31)]
    assert [night(*week)[0] for _ in range(2)] == [1, 1]
    status, _, timeline = night(week[1][40:], *week[2:], day(32))
    assert status == 0 and (timeline.rows == 60).all()
    assert [night(day(33)[:0])[0] for _ in range(2)] == [1, 1] and len(night(day(33))[2]) == 34


def test_missing_days_replacements_and_ambiguous_batches_are_reported(night):
    night(PAST, flags=["--time", "at"])
    status, text, _ = night(day(32))
    assert status == 0 and "No rows came for 2024-03-31 to 2024-04-01" in text
    assert "replace the 60" in night(day(32, seed=1))[1]
    status, text, timeline = night(day(32, rows=38, seed=2))
    assert status == 2 and "--name" in text and timeline.rows.iloc[-1] == 60
    assert night(day(0).assign(at=pd.Timestamp("1970")))[0] == 2


def test_local_days_stay_whole_through_summer_time(night):
    def local(table):
        times = table["at"].dt.tz_localize("America/Los_Angeles", nonexistent="shift_forward")
        return table.assign(at=times.map(pd.Timestamp.isoformat))

    night(local(PAST), flags=["--time", "at"])
    timeline = night(local(day(30)))[2]
    assert len(timeline) == 31 and (timeline.rows == 60).all()


def test_the_state_remembers_how_files_are_read(night):
    def marked(table):
        return table.assign(price=table.price.mask(table.index % 10 == 0, -999))

    night(marked(PAST), flags=["--time", "at", "--missing", "-999"], date_format="%d/%m/%Y %H:%M")
    _, text, timeline = night(marked(day(31)).rename(columns=str.upper), date_format="%d/%m/%Y %H:%M")
    assert timeline.index[-1] == pd.Timestamp("2024-04-01") and "-999" not in text and "column" not in text


def test_the_state_holds_no_name_from_one_row_and_its_draft_is_private(tmp_path, monkeypatch):
    def people(number):
        return day(number).assign(who=["regular"] * 59 + [f"zq{number}name"])

    monitor, modes, sync = ts.Monitor(pd.concat(map(people, range(25))), time="at"), [], os.fsync
    monitor.update(people(25))
    monitor.save(path := tmp_path / "state")
    with np.load(io.BytesIO(path.read_bytes().split(b"\n", 1)[1])) as stored:
        assert b"regular" in stored["tree"].tobytes() and b"zq" not in stored["tree"].tobytes()
    path.chmod(0o600)
    monkeypatch.setattr(os, "fsync", lambda file: (modes.append(os.fstat(file).st_mode & 0o777), sync(file)))
    monitor.save(path)
    assert modes == [0o600] and path.stat().st_mode & 0o777 == 0o600


def plain(number, scale=1, rows=100):
    return day(number, scale, rows).drop(columns="at")


def blamed(check):
    return check.reject and check.columns.index[0]


def test_an_accepted_column_is_still_watched_and_old_bad_days_hide_nothing():
    monitor = ts.Monitor([plain(k, 100 if k in (5, 17, 26) else 1) for k in range(40)])
    assert blamed(monitor.check(plain(40, 2))) == "price"
    monitor = ts.Monitor(list(map(plain, range(30))))
    for k in range(30, 33):
        monitor.update(plain(k, 100))
    monitor.accept()
    assert not monitor.check(plain(33, 100)).reject and blamed(monitor.check(plain(33, 200))) == "price"


def test_constant_empty_and_dated_columns_are_watched(rng):
    def orders(k, late=0):
        rows = day(k).assign(rate=round(rng.normal(15_500, 100)), error=np.nan)
        return rows.assign(shipped=rows["at"] + pd.to_timedelta(late + rng.uniform(1, 3, 60), "D"))

    monitor = ts.Monitor(pd.concat(map(orders, range(30))), time="at")
    faults = {"rate": orders(30).assign(rate=1), "error": orders(30).assign(error="lost"), "shipped": orders(30, 20)}
    assert [blamed(monitor.check(each)) for each in faults.values()] == list(faults)


def test_a_slow_drift_is_found(rng):
    monitor = ts.Monitor([rng.normal(size=100) for _ in range(20)], window=20)
    checks = [monitor.update(rng.normal(shift, size=100)) for shift in np.linspace(0, 1.8, 90)]
    assert all(check.reject for check in checks[-10:])


def test_a_larger_or_narrower_batch_does_not_alarm_for_its_values(rng):
    def rates(rows):
        return pd.DataFrame({"rate": rng.choice([0.1, 0.3, 0.7], rows), "v": rng.normal(size=rows)})

    monitor = ts.Monitor([rates(100) for _ in range(40)], row_count=False)
    assert sum(monitor.check(batch).reject for _ in range(5) for batch in (rates(9000), rates(100).astype("f4"))) <= 2


def test_a_column_is_watched_one_way_or_past_a_least_size():
    history = list(map(plain, range(30)))
    up, coarse = ts.Monitor(history, direction={"price": "up"}), ts.Monitor(history, min_change={"price": 30})
    assert [up.check(plain(30, scale)).reject for scale in (0.3, 3)] == [False, True]
    assert [coarse.check(plain(30, scale)).reject for scale in (2, 4)] == [False, True]
    with pytest.raises(ts.InputError, match="numeric columns"):
        ts.Monitor(history, direction={"cost": "up"})
