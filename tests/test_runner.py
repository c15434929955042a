"""The runner: seeds, resumption, partial regeneration and stored tables."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from twosample_nb import InputError
from twosample_nb.experiments.runner import Experiment, Outcome, binomial_interval, load, run


def draw(rng, chance):
    return rng.random(), chance


def by_data(x, y, rng):
    return x < y


def by_seed(x, y, rng):
    reject = np.random.default_rng(rng).random() < y
    return Outcome(reject, {"rejected": int(reject), "pair": [1, y]})


COINS = Experiment("coins", "Coins.", draw, [{"chance": 0.25}, {"chance": 0.5}], {"data": by_data, "seed": by_seed}, 40)


@given(st.integers(1, 500), st.floats(0, 1))
def test_interval_matches_scipy(trials, share):
    count = round(share * trials)
    assert binomial_interval(count, trials) == pytest.approx(stats.binomtest(count, trials).proportion_ci(), abs=1e-9)


def test_rates_are_the_true_ones_and_seeds_are_independent_of_data():
    both = {"both": lambda x, y, rng: by_data(x, y, rng) and by_seed(x, y, rng).reject}
    for row in run(replace(COINS, methods={**COINS.methods, **both}, trials=400)).itertuples():
        chance = row.chance**2 if row.method == "both" else row.chance
        assert stats.binomtest(row.rejections, 400, chance).pvalue > 0.001


def test_a_count_does_not_depend_on_the_rest_of_the_grid():
    alone = run(replace(COINS, settings=COINS.settings[1:]), methods=["seed"])
    assert alone.to_dict("records") == run(COINS).to_dict("records")[-1:]


@pytest.mark.parametrize("calls", [0, 1, 17, 79])
def test_an_interrupted_run_resumes_to_the_same_table(tmp_path, calls):
    made = []

    def flaky(x, y, rng):
        made.append(rng)
        if len(made) == calls + 1:
            raise KeyboardInterrupt
        return by_seed(x, y, rng)

    experiment = replace(COINS, methods={"data": by_data, "seed": flaky})
    with pytest.raises(KeyboardInterrupt):
        run(experiment, tmp_path)
    assert load(tmp_path / "coins.json").trials.sum() == 2 * calls + 1
    assert run(experiment, tmp_path).equals(run(COINS)) and len(made) == 81
    assert [path.name for path in tmp_path.iterdir()] == ["coins.json"]


def test_one_method_is_regenerated_alone(tmp_path):
    before = run(COINS, tmp_path)
    changed = replace(COINS, methods=dict.fromkeys(COINS.methods, lambda x, y, rng: True))
    assert run(changed, tmp_path).equals(before)
    after = run(changed, tmp_path, methods=["data"], fresh=True)
    assert after.query("method == 'data'").rejections.tolist() == [40, 40]
    assert after.query("method == 'seed'").equals(before.query("method == 'seed'"))


def test_another_protocol_needs_a_wholly_fresh_start(tmp_path):
    run(COINS, tmp_path)
    other = replace(COINS, protocol="Other\n  coins.")
    for options in ({}, {"fresh": True, "methods": ["data"]}):
        with pytest.raises(InputError, match="another protocol"):
            run(other, tmp_path, **options)
    run(other, tmp_path, fresh=True)
    assert load(tmp_path / "coins.json").attrs == {"name": "coins", "protocol": "Other coins."}


def test_tallies_plans_limits_and_times(tmp_path):
    table = run(replace(COINS, trials=lambda method, setting: 8 * (method == "seed"), timed=True), tmp_path)
    assert table.method.tolist() == ["seed", "seed"] and (table.seconds > 0).all() and "cores" in table.attrs["machine"]
    assert table.tally[0] == {"rejected": table.rejections[0], "pair": [8, 2]}
    assert load(tmp_path / "coins.json").equals(table)
    assert run(COINS, most_seconds=1e-9).trials.tolist() == [1, 1]
    assert run(replace(COINS, trials=0)).empty


def test_bad_input(tmp_path):
    with pytest.raises(InputError, match="must give a bool"):
        run(replace(COINS, methods={"p-value": lambda x, y, rng: 0.7}))
    with pytest.raises(InputError, match="method must be one of 'data', 'seed'"):
        run(COINS, methods=["typo"])
    with pytest.raises(InputError, match="cannot be called 'rate'"):
        run(replace(COINS, settings=[{"rate": 1}]))
    with pytest.raises(InputError, match="3 rejections in 2"):
        binomial_interval(3, 2)
    (tmp_path / "coins.json").write_text("[1")
    with pytest.raises(InputError, match="coins.json cannot be read"):
        run(COINS, tmp_path)
