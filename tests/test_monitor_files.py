"""The monitor's state file, under kills and races, and the command that uses it."""

import json
import multiprocessing
import os
import shutil
import signal

import monitor_samples
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import twosample_nb as ts
from twosample_nb.cli import main
from twosample_nb.monitoring.batches import take_in

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
forks = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")


def day(number, shift=0.0, rows=60):
    rng = np.random.default_rng(number)
    created = pd.Timestamp("2024-01-01") + pd.to_timedelta(number + rng.random(rows), "D").round("s")
    price = rng.normal(20 + shift, 2, rows).round(2)
    return pd.DataFrame({"created": created, "price": price, "shop": rng.choice(["7", "8", "A"], rows)})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "orders.monitor"
    ts.Monitor(pd.concat(map(day, range(20))), time="created", window=20).save(path)
    return path


@pytest.fixture
def path(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copy(saved, tmp_path / "orders.monitor")


def run(*args):
    return CliRunner().invoke(main, ["monitor", *map(str, args)])


def test_a_loaded_monitor_gives_the_same_answers(path):
    monitor = ts.Monitor.load(path)
    monitor.update(day(20, 9).assign(coupon=1))
    monitor.save(path)
    loaded = ts.Monitor.load(path)
    assert loaded.to_dict() == monitor.to_dict() and loaded.checks[-1].findings == monitor.checks[-1].findings
    for batch in (day(21), day(21, 9).assign(coupon=1), day(21, -9)):
        assert loaded.check(batch).to_dict() == monitor.check(batch).to_dict()


def test_embed_must_be_given_again(tmp_path):
    days = np.random.default_rng(0).normal(size=(21, 30, 2))
    (monitor := ts.Monitor(days[:20], embed=np.square)).save(tmp_path / "state")
    assert (
        ts.Monitor.load(tmp_path / "state", embed=np.square).check(days[20]).statistic
        == monitor.check(days[20]).statistic
    )
    with pytest.raises(ts.InputError, match="embed"):
        ts.Monitor.load(tmp_path / "state").check(days[20])


@pytest.mark.parametrize("kind", monitor_samples.STREAMS)
@pytest.mark.parametrize("version", [1, 2])
def test_files_of_every_version_open_and_give_their_answers(kind, version):
    monitor = ts.Monitor.load(monitor_samples.DATA / f"{kind}-v{version}.monitor")
    expected = json.loads((monitor_samples.DATA / f"monitor-v{version}.json").read_text())[kind]
    found = monitor_samples.answers(monitor, monitor_samples.STREAMS[kind])
    assert found == [each | {"statistic": pytest.approx(each["statistic"], rel=0.01)} for each in expected]
    assert list(monitor.incidents.status) == ["open"]


def test_a_monitor_of_version_1_reads_its_own_history_as_that_version_did():
    history = ts.Monitor.load(monitor_samples.DATA / "related-v1.monitor")._state.history
    assert {"residual", "misfit", "cell", "void", "missing alone"} <= {each.measure for each in history.panel.metrics}
    for number, stored in enumerate(history.periods):
        again = history.panel.read(take_in(monitor_samples.related(number), "a day", [], None, 0))
        is_read = np.isfinite(stored.value)
        np.testing.assert_allclose(again.value, stored.value, atol=1e-5)
        np.testing.assert_allclose(again.count[is_read], stored.count[is_read])
        np.testing.assert_allclose(again.shown[is_read], stored.shown[is_read], atol=1e-5)


def test_the_state_does_not_grow_with_the_rows(path, tmp_path):
    ts.Monitor(pd.concat(day(k, rows=1200) for k in range(30)), time="created", window=20).save(tmp_path / "large")
    assert (tmp_path / "large").stat().st_size < 1.5 * path.stat().st_size


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:], "damaged"),
        (lambda data: b"", "not a monitor's state file"),
        (lambda data: data.replace(b"monitor 2 ", b"monitor 3 ", 1), "newer release"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(path, damage, message):
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(ts.InputError, match=message):
        ts.Monitor.load(path)
    day(20).to_csv("today.csv", index=False)
    result = run("today.csv", "--state", path)
    assert result.exit_code == 2 and message in result.stderr and path.read_bytes() == damaged


def test_save_never_replaces_data_or_another_runs_new_monitor(path, tmp_path):
    monitor = ts.Monitor.load(path)
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ts.InputError, match="not a monitor's state file"):
        monitor.save(tmp_path / "data.csv")
    ts.Monitor([np.arange(9.0) + k for k in range(4)], alpha=0.2).save(path)
    with pytest.raises(ts.InputError, match="replaced by another monitor"):
        monitor.save(path)


def exit_codes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    return [process.exitcode for process in processes]


@forks
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_run_killed_while_saving_loses_nothing(path, step):
    def job():
        setattr(os, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        with ts.Monitor.open(path) as monitor:
            monitor.update(day(20))

    before = path.read_bytes()
    assert exit_codes(job) == [-signal.SIGKILL] and path.read_bytes() == before
    with ts.Monitor.open(path) as monitor:
        monitor.update(day(20))
    assert len(ts.Monitor.load(path).timeline) == 21 and not list(path.parent.glob("*.draft"))


@forks
def test_runs_at_once_lose_no_update_and_count_a_period_once(path):
    start = multiprocessing.get_context("fork").Barrier(4)

    def by_hand(number):
        monitor = ts.Monitor.load(path)
        start.wait()
        monitor.update(day(number))
        monitor.save(path)

    def by_command(number):
        day(number).to_parquet(f"{number}.parquet")
        start.wait()
        assert run(f"{number}.parquet", "--state", path).exit_code == 0

    assert not any(exit_codes(lambda: by_hand(20), lambda: by_hand(21), lambda: by_command(22), lambda: by_command(21)))
    assert sorted(ts.Monitor.load(path).timeline.index.day) == list(range(1, 24))


def test_the_command_checks_one_batch(path):
    day(20, 9).to_csv("today.csv", index=False)
    before = path.read_bytes()
    assert run("today.csv", "--state", path, "--dry-run").exit_code == 0 and path.read_bytes() == before
    for _ in range(2):  # a retry gets the same answer
        result = run("today.csv", "--state", path, "--fail-on-alarm", "--json", "--time", "Created")
        found = json.loads(result.stdout)
        assert result.exit_code == 1 and found["alarm"] and found["findings"][0]["column"] == "price"
    day(21, 9).to_csv("today.csv", index=False)
    result = run("today.csv", "--state", path, "--fail-on-alarm")
    assert result.exit_code == 0 and "incident of 2024-01-21" in result.stdout
    assert run("--state", path, "--accept").exit_code == 0 and ts.Monitor.load(path).incidents.status[0] == "accepted"

    day(22, 9).assign(shop="7").to_csv("today.csv", index=False)
    assert "changed its type" not in run("today.csv", "--state", path, "--dry-run").stdout
    for content in ("", "created,price,shop\n"):
        path.with_name("today.csv").write_text(content)
        result = run("today.csv", "--state", path, "--fail-on-alarm", "--dry-run")
        assert result.exit_code == 1 and "the batch is empty" in result.stdout
    assert "another --alpha" in run("today.csv", "--state", path, "--alpha", "0.1").stderr
    assert "no state file" in run("today.csv", "--state", "other.monitor").stderr


def test_the_command_replays_a_file_and_goes_on_when_it_grows(path):
    days = [day(k, 9 * (k == 21)) for k in range(25)]
    pd.concat(days[:23]).to_csv("events.csv", index=False)
    args = "events.csv", "--time", "created", "--period", "D", "--state", "new", "--json", "--fail-on-alarm"
    result = run(*args, "--report", "page.html")
    found = json.loads(result.stdout)
    assert result.exit_code == 1 and len(found["timeline"]) == 23 and found["timeline"][21]["alarm"]
    assert "2024-01-22" in path.with_name("page.html").read_text(encoding="utf-8")
    pd.concat(days).to_csv("events.csv", index=False)
    found = json.loads(run(*args).stdout)
    assert len(found["timeline"]) == 25 and found["alarm"] == any(each["alarm"] for each in found["timeline"][23:])
