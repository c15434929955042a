"""Pairs, contexts, many samples and small p-values: their levels, independent references and explanations."""

import json
from importlib.resources import files

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import torch
from calibration import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import twosample_nb as ts
from twosample_nb.components.component import Component, Features
from twosample_nb.core.design import Design


class FirstValue(Features):
    view = "values"

    def __call__(self, views):
        return torch.from_numpy(views["values"][:, :1])


MEAN = [Component("mean", FirstValue, lambda z: z[0].abs())]


def quick(x, y, rng=0, n_resamples=99, **options):
    return ts.compare(x, y, n_resamples=n_resamples, rng=rng, **options)


def dealt(rng, table, odds):
    is_x = rng.random(len(table)) < special.expit(odds)
    return table[is_x], table[~is_x]


def confounded(rng, n, shift=0.0):
    """Age sets both the sample and the columns. In y, pressure is higher by `shift` beyond that."""
    age, sex = rng.normal(size=n), rng.choice(["f", "m"], n)
    table = pd.DataFrame({"age": age, "sex": sex, "pressure": rng.normal(2 * age + (sex == "f"), 0.5)})
    table = table.assign(pulse=rng.normal(age**2), smoker=rng.random(n) < special.expit(age))
    x, y = dealt(rng, table, -age - 0.7 * (sex == "f"))
    return x, y.assign(pressure=y.pressure + shift)


def whole(result):
    """The result as JSON, after everything else that a user can ask of it."""
    assert repr(result) and result.to_html()
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


# Levels


def null_pairs(rng):
    x, y = 5 * rng.lognormal(size=(15, 2)) + rng.normal(size=(2, 15, 2))
    return quick(x, y, rng, 19, paired=True)


def null_strata(rng):
    site = rng.integers(0, 6, 50)
    x, y = dealt(rng, pd.DataFrame({"site": site, "value": rng.normal(site, 0.1 + site)}), (site - 2.5) / 2)
    return quick(x, y, rng, 19, given="site")


def null_context(rng):
    x, y = confounded(rng, 150)
    return quick(x, y, rng, 19, given=["age", "sex"], ignore="smoker")


def null_groups_in_a_context(rng):
    age = rng.normal(size=60)
    is_x = rng.random(60) < special.expit(age)
    who = np.repeat(np.arange(60), np.where(is_x, 4, 2))
    table = pd.DataFrame({"who": who, "age": age[who], "value": rng.normal(rng.normal(2 * age)[who], 0.3)})
    return quick(table[is_x[who]], table[~is_x[who]], rng, 19, given="age", groups="who")


def null_context_within_groups(rng):
    who = np.arange(240) // 6
    hour = rng.normal(who < 20)
    table = pd.DataFrame({"who": who, "hour": hour, "value": rng.normal(2 * hour + rng.normal(size=40)[who], 0.3)})
    return quick(table[who < 20], table[who >= 20], rng, 19, given="hour", groups="who")


def null_many(rng):
    return ts.compare_many([rng.lognormal(size=(n, 2)) for n in (5, 12, 40)], n_resamples=19, rng=rng)


def null_sequential(rng):
    return quick(*rng.normal(size=(2, 12, 2)), rng, 19, min_pvalue=0.002)


@pytest.mark.parametrize(
    "trial",
    [
        null_pairs,
        null_strata,
        null_context,
        null_groups_in_a_context,
        null_context_within_groups,
        null_many,
        null_sequential,
    ],
)
def test_level(trial):
    assert_calibrated(lambda rng: trial(rng).pvalue)


def test_two_like_samples_are_not_told_apart_when_a_third_differs():
    def pvalue(rng):
        samples = {"a": rng.normal(0, 5, 8), "b": rng.normal(0, 5, 30), "c": rng.normal(1, 0.1, 60)}
        return ts.compare_many(samples, n_resamples=19, rng=rng).between.pvalue["a", "b"]

    assert_calibrated(pvalue)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 400), st.integers(1, 400), st.integers(1, 300))
def test_no_shuffle_changes_the_samples_shares_of_a_stratum(seed, count, n, m, most_units):
    rng = np.random.default_rng(seed)
    strata = rng.integers(-1, count, n), rng.integers(-1, count, m)
    design = Design.stratified(strata, rng, most_units=most_units)
    labels, stratum = design.labellings(10, rng)[design.unit_of_rows], np.concatenate(strata) + 1
    assert (labels[:, 0] == (np.arange(n + m) < n)).all() and not np.ptp(labels[stratum == 0] * 1, axis=1).any()
    assert not np.ptp([np.bincount(stratum, each) for each in labels.T], axis=0).any()


# Pairs


def test_pairs_give_scipys_exact_pvalue_and_interval(rng):
    x = rng.normal(0, 50, 9)
    y = x + rng.normal(0.6, 1, 9)
    result = quick(x, y, n_resamples=999, paired=True, components=MEAN)
    reference = stats.permutation_test(
        (x, y), lambda a, b: abs(np.mean(b - a)), permutation_type="samples", alternative="greater"
    )
    assert result.pvalue == pytest.approx(reference.pvalue)
    np.testing.assert_allclose(
        result.columns[["low", "high"]].iloc[0], stats.ttest_rel(y, x).confidence_interval(), 1e-4
    )


@pytest.mark.parametrize(("n", "route"), [(80, "quadratic"), (1500, "linear")])
def test_a_small_change_within_pairs_is_found_and_stated(rng, n, route):
    x = pd.DataFrame(
        {"customer": [f"c{k}" for k in range(n)], "spend": rng.lognormal(5, size=n), "other": rng.normal(size=n)}
    )
    y = x.assign(spend=x.spend + rng.normal(0.01, 0.01, n), other=x.other + rng.normal(0, 0.1, n))
    x.loc[[7, 8], "spend"], x.loc[0, "customer"] = np.nan, None
    result = quick(x, y[:-3].sample(frac=1, random_state=0), paired="customer", route=route)
    moves = (y.spend - x.spend)[1:-3].dropna()
    assert [getattr(each, "name", None) for each in result.findings if each.kind == "column"] == ["spend"]
    assert result.columns.loc["spend", ["difference", "rose"]].tolist() == pytest.approx(
        [moves.mean(), (moves > 0).mean()]
    )
    assert result.design.uncompared[0].tolist() == [0, n - 3, n - 2, n - 1] and "(4 of x and 1 of y)" in repr(result)
    assert "within pairs" in result.columns.change["spend"] and whole(result)["design"]["kind"] == "pairs"


def test_copied_pairs_are_counted_once(rng):
    x, y = np.tile(rng.normal(size=(2, 30, 3)), (1, 4, 1))
    assert "90 pairs repeat" in " ".join(quick(x, y, paired=True).notes)


# Contexts


def test_strata_give_the_pvalue_of_all_shuffles_within_them(rng):
    site = np.repeat(["a", "b"], 3)
    x, y = (pd.DataFrame({"site": site, "value": rng.normal(shift + 9 * (site == "a"))}) for shift in (0, 1))
    pools = [np.r_[x.value[site == name], y.value[site == name]] for name in "ab"]
    masks = [mask for k in range(64) if (mask := np.array([k >> bit & 1 for bit in range(6)], bool)).sum() == 3]
    gaps = np.abs(np.add.outer(*([pool[mask].sum() - pool[~mask].sum() for mask in masks] for pool in pools)))
    expected = np.mean(gaps >= abs(x.value.sum() - y.value.sum()) - 1e-9)
    result = quick(x, y, n_resamples=999, given="site", components=MEAN)
    assert result.pvalue == pytest.approx(expected) and result.design.is_exact and result.null == "permutation"


@pytest.mark.parametrize("n", [800, 6000])
def test_a_continuous_context_gives_adjusted_changes(rng, n):
    result = quick(*confounded(rng, n, shift=0.4), given=["age", "sex"])
    pressure = result.columns.loc["pressure"]
    assert result.reject and list(result.columns.index[result.columns.pvalue <= 0.05]) == ["pressure"]
    assert abs(pressure.difference - 0.4) < pressure.high - pressure.low < 6 / n**0.5 and pressure.raw_difference > 1.8
    assert 0.7 < result.design.explained < 0.95 and result.effect.high < 0.75 and "approximate" in repr(result)
    assert not whole(result)["design"]["is_exact"]


def test_simpsons_paradox_in_the_penguins():
    birds = pd.read_csv(files("twosample_nb") / "data/penguins.csv").dropna()
    short, long = (
        birds.loc[rows, ["species", "bill_depth_mm"]]
        for rows in (birds.bill_length_mm < 45, birds.bill_length_mm >= 45)
    )
    depth = quick(short, long, given="species").columns.loc["bill_depth_mm"]
    cells = birds.groupby(["species", birds.bill_length_mm >= 45]).bill_depth_mm
    means, counts = cells.mean().unstack(), cells.size().unstack()
    expected = np.average(means[True] - means[False], weights=counts.prod(axis=1) / counts.sum(axis=1))
    assert depth.raw_difference < 0 < depth.low and depth.difference == pytest.approx(expected, rel=1e-5)


def test_dates_and_gaps_as_context_and_rows_without_a_counterpart(rng):
    days = np.r_[rng.uniform(0, 200, 300), rng.uniform(0, 100, 150)]
    table = pd.DataFrame({"day": pd.Timestamp("2024") + pd.to_timedelta(days, "D"), "value": rng.normal(days / 20)})
    table.loc[::10, "day"] = pd.NaT
    result = quick(table[:300], table[300:], given="day")
    alone = result.design.uncompared[0]
    assert (
        not result.reject
        and len(alone) > 100
        and np.mean(days[alone] > 95) > 0.85
        and "mostly with 'day' from 2024-0" in " ".join(result.notes)
    )


def test_images_and_text_take_an_array_for_each_sample(rng):
    light = rng.random(60) < 0.75, rng.random(60) < 0.25
    images = [rng.normal(2.0 * each[:, None, None], size=(60, 5, 5)) for each in light]
    texts = [
        [" ".join(rng.choice(["sun", "sky", "sea"] if k else ["moon", "owl", "sea"], 12)) for k in each]
        for each in light
    ]
    for x, y in (images, texts):
        assert quick(x, y, alpha=0.01).reject
        assert not whole(quick(x, y, alpha=0.01, given=light))["reject"]


@pytest.mark.parametrize("options", [{"given": ["age", "sex"]}, {"paired": "key"}])
def test_chunks_on_dask_and_an_subsample_give_the_same_changes(rng, options, monkeypatch):
    monkeypatch.setattr("twosample_nb.units.subsample.MOST_HELD_ROWS", 400)
    x, y = (frame.reset_index(drop=True).assign(key=range(len(frame))) for frame in confounded(rng, 2400, shift=0.4))
    options = {**options, "ignore": () if "paired" in options else "key"}
    results = quick(x, y, **options), quick(dd.from_pandas(x, 3), dd.from_pandas(y, 2), **options)
    assert results[0].reject and results[1].reject and len(results[1].analysis.subsample) <= 800
    assert results[1].columns.difference["pressure"] == pytest.approx(results[0].columns.difference["pressure"])
    assert len(results[1].scores_x) == len(x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "key", "given": "age"}, "cannot be combined with given="),
        ({"independent": True, "groups": "sex"}, "cannot be combined with groups="),
        ({"weights": "age"}, "weights= is negative"),
        ({"weights": "sex"}, "row 0 of x, the value of weights= is not a finite number"),
        ({"weights": ([1] * 30, [1] * 19 + [None])}, "row 19 of y, the value of weights= is missing"),
        ({"weights": ([0] * 30, [1] * 20)}, "fewer than 2 rows"),
        ({"counts": ([1.5] * 30, [1] * 20)}, "not a whole number"),
        ({"counts": ([1e12] * 30, [1] * 20)}, "limit"),
        ({"paired": True}, "x has 30 rows and y has 20"),
        ({"paired": "sex"}, "2 of the keys in x are repeated"),
        ({"paired": "key"}, "at least 2 keys"),
        ({"paired": "nobody"}, "no column 'nobody' to pair by"),
        ({"given": "nobody"}, "no column 'nobody'"),
        ({"given": "key"}, "do not overlap in 'key'"),
        ({"given": (np.zeros(30), np.zeros(19))}, "for the 20 rows of y"),
        ({"given": (np.zeros((30, 2)), np.zeros(20))}, "2 columns for x and 1 for y"),
        ({"given": "sex", "groups": "sex"}, "both given= and groups="),
        ({"given": ["age", "sex", "key"]}, "no columns to compare"),
        ({"min_pvalue": 0.1}, "min_pvalue"),
        ({"min_pvalue": 1e-12}, "min_pvalue"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(rng, options, message):
    table = pd.DataFrame({"key": range(50), "sex": ["f", "m"] * 25, "age": rng.normal(size=50)})
    with pytest.raises(ts.InputError, match=message):
        quick(table[:30], table[30:], **options)


# Many samples


@pytest.mark.parametrize(("n", "store"), [(500, pd.DataFrame), (4000, lambda table: dd.from_pandas(table, 3))])
def test_the_odd_sample_and_its_column_are_found(rng, n, store):
    site = rng.choice(list("abcde"), n, p=[0.4, 0.2, 0.2, 0.1, 0.1])
    table = pd.DataFrame(
        {
            "site": site,
            "kind": rng.choice(["p", "q"], n),
            "size": rng.normal(1.2 * (site == "d")),
            "other": rng.normal(size=n),
        }
    )
    result = ts.compare_many(store(table), by="site", n_resamples=199, rng=0)
    assert result.reject and result.samples.index[0] == "d" and result.samples.auc["d"] == pytest.approx(0.8, abs=0.07)
    assert {*result.between.index[result.between.pvalue <= 0.05]} == {("a", "d"), ("b", "d"), ("c", "d"), ("d", "e")}
    assert result.columns[result.columns.pvalue <= 0.05]["sample"].to_dict() == {"size": "d"}
    (mean,) = (each for each in result.findings_of("d")[0].changes if each.measure == "mean")
    assert [mean.x, mean.y] == pytest.approx(table["size"].groupby(site == "d").mean().tolist())
    assert "d" in (result.order[0], result.order[-1]) and len(whole(result)["between"]) == 10


def test_many_samples_of_images_and_of_text(rng):
    images = {k: rng.normal(size=(30, 5, 5)) + (k == 2) * np.eye(5) for k in range(4)}
    words = ["sun", "sky", "sea", "owl", "elk", "fir"]
    texts = {k: [" ".join(rng.choice(words[: 5 + (k == 2)], 12)) for _ in range(30)] for k in range(4)}
    for samples, kind in ((images, "images"), (texts, "text")):
        answer = whole(ts.compare_many(samples, n_resamples=99, rng=0))
        assert (answer["kind"], answer["reject"], answer["samples"][0]["sample"]) == (kind, True, 2)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ({"a": [1, 2, 3]}, {}, "from 2 to 200"),
        (pd.DataFrame({"a": [1, 2]}), {}, "by="),
        (pd.DataFrame({"a": [1, 2]}), {"by": "b"}, "no column 'b'"),
        (pd.DataFrame({"a": [1, 2]}), {"by": [1, 2, 3]}, "each of the 2 rows"),
        ({"a": {"p": [1, 2]}, "b": {"q": [1, 2]}}, {}, "sample 'a' as x and 'b' as y"),
        ({"a": [1, 2], "b": [1, 2], "c": [1, 2]}, {"paired": True}, "for two samples"),
    ],
)
def test_bad_samples(samples, options, message):
    with pytest.raises(ts.InputError, match=message):
        ts.compare_many(samples, **options)


# Small p-values


def test_a_small_pvalue_agrees_with_the_t_test_and_a_dull_one_stops_early(rng):
    x, y = stats.zscore(rng.normal(size=(2, 60)), axis=1)
    extreme, reference = quick(x, y + 0.65, min_pvalue=1e-6, components=MEAN), stats.ttest_ind(x, y + 0.65).pvalue
    assert reference < 1e-3 and 0.5 < extreme.pvalue / reference < 2
    assert quick(x, y + 3, min_pvalue=1e-5, components=MEAN).pvalue == 1e-5
    assert len(quick(x, y + 0.05, min_pvalue=1e-5).null_distribution) < 100
    assert ts.compare_many([x, y, y + 3], min_pvalue=1e-4, n_resamples=99, rng=0).pvalue == 1e-4
