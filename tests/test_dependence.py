"""With no options: inferred designs, weights, counts, what is set aside, and what is quoted."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, special, stats

import twosample_nb as ts
from twosample_nb.cli import main


def quick(x, y, rng=0, n_resamples=99, **options):
    return ts.compare(x, y, n_resamples=n_resamples, rng=rng, **options)


def named(result):
    return set(result.columns.index[result.columns.pvalue <= 0.05])


def people(rng, n):
    return pd.DataFrame({"age": rng.normal(45, 12, n), "income": rng.lognormal(10, 0.5, n)})


def orders(rng, first, shift=0.0, groups=40, size=4):
    who = rng.permutation(np.repeat(np.arange(groups), size))
    spend = rng.normal(rng.normal(shift, 1, groups)[who], 0.4)
    return pd.DataFrame({"name": [f"c{first + k}" for k in who], "spend": spend})


def series(rng, n):
    return signal.lfilter([1], [1, -0.7], rng.normal(size=(n, 2)), axis=0)


def tilted(rng, n, tilt):
    """Rows that oversample high values, with the weights that undo it."""
    value = rng.normal(tilt, 1, n)
    return pd.DataFrame({"value": value, "other": rng.normal(value), "w": np.exp(-tilt * value)})


def null_dates(rng):
    day = rng.integers(40, size=300)
    rows = pd.DataFrame(
        {"date": pd.Timestamp("2024") + pd.to_timedelta(day, "D"), "v": rng.normal(rng.normal(size=40)[day])}
    )
    is_x = (rng.permutation(40) < 20)[day]
    return rows[is_x], rows[~is_x], {}


def null_weighted_groups(rng):
    x, y = (tilted(rng, 80, tilt).loc[np.arange(240) // 3] for tilt in (0.5, 0))
    x, y = (rows.assign(other=rng.normal(rows.other, 0.3), who=rows.index + k) for k, rows in ((0, x), (80, y)))
    return x, y, {"weights": "w", "groups": "who"}


def null_pairs_in_groups(rng):
    who, level = np.arange(80) // 8, rng.normal(0, 3, 80)
    return *(level + rng.normal(size=10)[who] + rng.normal(size=80) / 3 for _ in "xy"), {
        "paired": True,
        "groups": (who, who),
    }


def null_pairs_in_a_context(rng):
    level, doses = rng.normal(0, 3, 60), rng.normal([[0], [0.7]], 1, (2, 60))
    return *(pd.DataFrame({"dose": d, "v": rng.normal(level + 2 * d)}) for d in doses), {
        "paired": True,
        "given": "dose",
    }


def null_postcodes(rng):
    codes, level, at = rng.choice(90_000, 100, replace=False), rng.normal(size=100), rng.integers(100, size=300)
    rows, is_x = (
        pd.DataFrame({"code": codes[at], "v": rng.normal(level[at], 0.5)}),
        rng.random(300) < special.expit(level[at]),
    )
    return rows[is_x], rows[~is_x], {"given": "code"}


NULLS = {
    "key": lambda rng: (orders(rng, 0), orders(rng, 100), {}),
    "shared key": lambda rng: (orders(rng, 0), orders(rng, 0), {}),
    "series": lambda rng: (series(rng, 250), series(rng, 300), {}),
    "dates": null_dates,
    "weights": lambda rng: (tilted(rng, 150, 0.6), tilted(rng, 200, -0.3), {"weights": "w"}),
    "weights and groups": null_weighted_groups,
    "larger groups": lambda rng: (orders(rng, 0, 0, 15, 20), orders(rng, 100, 0, 60, 2), {"groups": "name"}),
    "counts": lambda rng: (
        *[np.arange(6)] * 2,
        {"counts": list(rng.multinomial([10**9, 10**6], np.arange(1, 7) / 21))},
    ),
    "pairs in groups": null_pairs_in_groups,
    "pairs in a context": null_pairs_in_a_context,
    "postcodes": null_postcodes,
}


@pytest.mark.parametrize("draw", NULLS.values(), ids=NULLS)
def test_level(draw):
    def pvalue(rng):
        x, y, options = draw(rng)
        return quick(x, y, rng, 19, **options).pvalue

    assert_calibrated(pvalue)


@pytest.mark.parametrize(
    "options", [{}, {"block_size": 20}, {"weights": [np.arange(1, 301)] * 2}, {"paired": True}], ids=str
)
def test_level_of_a_named_test(options):
    def pvalue(rng):
        x, y = (
            rng.normal(size=(2, 300, 2))
            if "weights" in options or "paired" in options
            else (series(rng, 300) for _ in "xy")
        )
        return ts.hotelling_test(x, y, rng=rng, **options).pvalue

    assert_calibrated(pvalue)


def test_a_named_test_refuses_a_key_and_takes_it_as_groups(rng):
    x, y = (
        orders(rng, k, k / 50).assign(user_id=lambda t: t.name.str[1:].astype(int)).drop(columns="name")
        for k in (0, 100)
    )
    with pytest.raises(ts.InputError, match="groups='user_id'"):
        ts.mmd_test(x, y)
    assert ts.mmd_test(x, y, groups="user_id", rng=0).reject


def test_level_of_many_samples_with_a_key_and_with_a_context():
    def in_context(rng):
        age = rng.normal(size=200)
        rows = pd.DataFrame({"site": rng.normal(age).clip(-1, 1).round(), "age": age, "v": rng.normal(2 * age)})
        return ts.compare_many(rows, by="site", given="age", n_resamples=19, rng=rng).pvalue

    assert_calibrated(
        lambda rng: ts.compare_many([orders(rng, 100 * k) for k in range(3)], n_resamples=19, rng=rng).pvalue
    )
    assert_calibrated(in_context)


def test_many_samples_are_compare_when_there_are_two(rng):
    x, y = orders(rng, 0), orders(rng, 100, 0.4)
    assert ts.compare_many([x, y], n_resamples=99, rng=0).pvalue == quick(x, y).pvalue


def test_ordinary_samples_are_not_blamed_beside_an_odd_one(rng):
    table = ts.compare_many([rng.normal(4 * (k == 3), size=(150, 2)) for k in range(5)], n_resamples=99, rng=0).samples
    assert table.index[table.pvalue <= 0.05].tolist() == [3]


@pytest.mark.parametrize(
    "store", [pd.DataFrame, lambda table: dd.from_pandas(table, 3, sort=False)], ids=["memory", "dask"]
)
def test_a_key_is_found_in_a_large_table_and_what_is_told_wins(rng, store):
    x, y = (store(orders(rng, first, shift, 6000, 3)) for first, shift in ((0, 0), (10_000, 0.2)))
    result = quick(x, y)
    assert result.reject and (result.design.kind, result.design.columns) == ("groups", ("name",))
    assert result.design.is_inferred and not result.design.is_exact and "6,000 in x" in str(result.design)
    told = quick(x, y, independent=True).design
    assert told.kind == "rows" and told.is_exact and not told.is_inferred


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_the_design_does_not_depend_on_the_order_of_rows_or_samples(seed):
    rng = np.random.default_rng(seed)
    x, y = (people(rng, 100).assign(order_id=first + rng.integers(1, 99, 100).cumsum()) for first in (0, 10**4))
    assert set(quick(x, y, 0, 19).columns.index) == set(
        quick(y[::-1], x.sample(frac=1, random_state=seed), 0, 19).columns.index
    )


def test_one_day_against_another_is_about_those_rows(rng):
    x, y = (
        people(rng, 200).assign(at=pd.date_range(day, periods=200, freq="5min")) for day in ("2024-03-04", "2024-03-05")
    )
    text = str(quick(x, y.assign(age=y.age + 10)))
    assert text.startswith("These two sets of rows differ") and "Monitor" in text


def test_a_handful_of_new_labels_or_a_new_format_is_a_difference(rng):
    x, codes = people(rng, 400), rng.integers(50, size=(2, 400))
    for of_x, of_y in [
        (codes[0] % 4, 4 + codes[1] % 4),
        ([f"a-{k}" for k in codes[0]], [f"A-{k:03}" for k in codes[1]]),
    ]:
        assert "label" in named(
            quick(x.assign(label=list(map(str, of_x))), people(rng, 400).assign(label=list(map(str, of_y))))
        )


def test_weighted_figures_and_counts_agree_with_numpy_and_scipy(rng):
    x, y = tilted(rng, 500, 0.5), tilted(rng, 500, 0)
    result = quick(x.assign(other=x.other + 0.7), y, weights="w")
    assert named(result) == {"other"} and result.columns.value_x["value"] == pytest.approx(
        np.average(x.value, weights=x.w)
    )
    table = pd.DataFrame({"colour": ["red", "blue", "green"], "n": [50, 30, 20]})
    other = table.assign(n=[35, 35, 30])
    short, long = (
        quick(table, other, counts="n"),
        quick(*(t.loc[t.index.repeat(t.n), ["colour"]] for t in (table, other))),
    )
    assert (short.pvalue, short.n_x, len(short.scores_x)) == (long.pvalue, 100, 3)
    large = [table.assign(n=table.n * 10**6), table.assign(n=table.n * 10**6 + [0, 40_000, 0])]
    assert stats.chi2_contingency([each.n for each in large]).pvalue < 1e-3 and quick(*large, counts="n").reject


def test_what_is_set_aside_hides_no_difference(rng):
    x, y = (people(rng, 600).assign(shop=rng.choice([*"ABCDEFGH"], 600)) for _ in "xy")
    assert named(quick(x, pd.concat([y, *[y[y.shop == "C"]] * 3]))) == {"shop"}
    assert quick(x, y[:30].sample(600, replace=True, random_state=0)).findings[0].kind == "repeats"
    assert quick(x, pd.concat([x, x.nlargest(60, "age"), y[:30]])).reject
    mail = pd.Series([f"u{k}@example.com" for k in range(1200)])
    assert named(
        quick(x.assign(mail=mail[:600]), y.assign(mail=mail[600:].mask(rng.random(600) < 0.15).to_numpy()))
    ) == {"mail"}
    born = pd.Timestamp("1950") + pd.to_timedelta(rng.integers(18_000, size=600), "D")
    assert named(quick(x.assign(born=born), y.assign(born=pd.Timestamp("1900")))) == {"born"}


def test_sizes_speak_of_the_samples_as_given(rng):
    old = people(rng, 1500)
    edited = quick(old, old.assign(age=old.age.mask(old.index < 45, old.age / 100)))
    assert edited.reject and edited.effect.auc < 0.6
    assert quick(old.round(2), people(rng, 1500).round({"age": 2, "income": 0})).effect.auc > 0.9


def test_a_location_names_the_column_that_changed(rng):
    x, y = rng.normal(size=(2, 300, 8))
    places = quick(x, y * np.where(np.arange(8) == 2, 3, 1)).locations
    assert places.set_apart[0][0] == 2 and all(2 in names for names in places.set_apart if names)


def test_nobody_is_quoted_unless_asked(rng, tmp_path):
    def contacts(first):
        words = [f"zq{first + k:04x}".translate(str.maketrans("0123456789", "ghijklmnop")) for k in range(60)]
        remarks = [f"please call {word} about the parcel before we send it" for word in words * 2]
        return pd.DataFrame(
            {"town": words[:20] * 2 + ["Bonn"] * 80, "remark": remarks, "spend": rng.normal(first, 9, 120)}
        )

    x, y = contacts(0), contacts(60)
    x["mixed"], y["mixed"] = ["zqanna", *range(119)], rng.permutation(120)
    for pair in ((x, y), (x.remark.tolist(), y.remark.tolist())):
        result = quick(*pair, independent=True)
        assert "zq" not in result.to_html() + json.dumps(result.to_dict())
        assert "zq" in json.dumps(result.to_dict(examples=True)) and "quotes rows" in result.to_html(examples=True)
    for name, table in (("a.csv", x), ("b.csv", y)):
        table.to_csv(tmp_path / name, index=False)
    command = ["compare", str(tmp_path / "a.csv"), str(tmp_path / "b.csv"), "--independent"]
    plain, quoting = (CliRunner().invoke(main, command + flags).output for flags in ([], ["--json", "--examples"]))
    assert "samples differ" in plain and "zq" not in plain and "zq" in quoting
