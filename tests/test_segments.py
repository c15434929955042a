"""Segments, row scores, the effect size and `min_effect`."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import twosample_nb as ts
from twosample_nb.components.conditions import round_cuts
from twosample_nb.components.marginals import a_column
from twosample_nb.components.segments import a_segment
from twosample_nb.units import subsample


def orders(rng, n):
    """A table in which the shop affects the weight, and the weight the price."""
    shop = rng.integers(0, 6, n)
    weight = rng.gamma(4, 1 + shop / 5)
    columns = {"shop": np.array([*"ABCDEF"])[shop], "channel": rng.choice(["web", "till", "phone"], n)}
    columns |= {"hour": rng.integers(0, 240, n) / 10, "weight": weight, "price": 3 * weight + rng.normal(20, 3, n)}
    return pd.DataFrame(columns | {"paid": rng.random(n) < 0.8})


def scan(x, y, rng=0, n_resamples=99, **options):
    """`compare` with only the components that these tests need."""
    return ts.compare(x, y, components=[a_column, a_segment], n_resamples=n_resamples, rng=rng, **options)


def web_of_c(table):
    return (table.shop == "C") & (table.channel == "web")


def dearer(table):
    return table.assign(price=table.price + 9 * web_of_c(table))


@pytest.fixture
def samples(rng):
    return orders(rng, 1200), orders(rng, 1000)


FAULTS = {
    "values": (dearer, "price", "median"),
    "values, on top of a change everywhere": (lambda y: dearer(y).eval("price = 2 * price + 5"), "price", "median"),
    "gaps": (lambda y: y.assign(hour=y.hour.mask(web_of_c(y) & (y.index % 2 == 0))), "hour", "missing"),
    "labels": (lambda y: y.assign(paid=y.paid & ~web_of_c(y)), "paid", "label"),
    "spread": (lambda y: y.assign(hour=y.hour.mask(web_of_c(y), 6 * y.hour - 60)), "hour", "spread"),
    "lost rows": (lambda y: y[~web_of_c(y)], None, "rows"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_gives_one_segment_with_its_rows(samples, fault):
    change, column, measure = FAULTS[fault]
    x, y = samples[0], change(samples[1])
    r = scan(x, y, alpha=0.01, n_resamples=199)
    assert r.segments[["rule", "column"]].values.tolist() == [["shop is 'C' and channel is 'web'", column]]
    in_x, in_y = r.segment_rows(0)
    assert (in_x == web_of_c(x)).all() and (in_y == web_of_c(y)).all()
    assert r.segments.loc[0, ["n_x", "n_y"]].tolist() == [web_of_c(x).sum(), web_of_c(y).sum()]
    assert r.findings[0].kind == "segment" and r.findings[0].changes[0].measure == measure


def test_the_numbers_are_those_of_pandas_and_reach_the_summary_and_json(samples):
    x, y = samples[0][:400], dearer(dearer(samples[1][:400]))
    r = ts.compare(x, y, n_resamples=199, rng=0)
    finding = r.findings[0]
    for changes, chosen in ((finding.changes, True), (finding.rest, False)):
        for change in changes:
            expected = [table.price[web_of_c(table) == chosen].agg(change.measure) for table in (x, y)]
            assert [change.x, change.y] == pytest.approx(expected)
    assert "price where shop is 'C' and channel is 'web': median" in repr(r)
    saved = json.loads(json.dumps(r.to_dict(), allow_nan=False))
    assert saved["segments"][0]["rule"] == r.segments.rule[0]
    assert saved["findings"][0]["rule"][0] == {"column": "shop", "relation": "is", "value": "C"}


def test_two_causes_get_their_simplest_rules_with_a_round_date(samples):
    x, y = (table.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index % 20, "D")) for table in samples)
    is_late = (y.shop == "A") & (y.day >= "2024-01-13")
    y = y.assign(price=y.price + 12 * is_late, hour=y.hour.mask(y.shop == "F"))
    found = scan(x, y, alpha=0.01, n_resamples=199).segments
    assert dict(zip(found.column, found.rule, strict=True)) == {
        "hour": "shop is 'F'",
        "price": "shop is 'A' and day >= 2024-01-13",
    }


def test_the_scan_holds_its_level():
    def pvalue(rng):
        return ts.compare(orders(rng, 50), orders(rng, 120), components=[a_segment], n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue)


def test_changes_of_the_whole_table_name_segments_no_more_often_than_alpha():
    changes = [
        lambda y: y.assign(weight=2.2 * y.weight),
        lambda y: y.assign(price=y.price.mask(y.index % 3 == 0)),
        lambda y: y[(y.shop < "D") | (y.index % 4 == 0)],
        lambda y: y.assign(shop=y.shop.replace("B", "b")),
    ]

    def pvalue(rng):
        r = scan(orders(rng, 250), changes[rng.integers(4)](orders(rng, 250)), rng, n_resamples=19, alpha=0.2)
        assert r.detected
        return min(r.segments.pvalue, default=1)

    assert_calibrated(pvalue)


def test_groups_that_differ_from_each_other_are_not_segments(rng):
    def customers(first):
        table = orders(rng, 200).assign(customer=np.arange(first, first + 200)).iloc[np.arange(2000) // 10]
        return table.assign(price=table.price + rng.normal(size=2000))

    x, y = customers(0), customers(200).eval("weight = weight + 3")
    assert scan(x, y, groups="customer", alpha=0.01, n_resamples=199).segments.empty
    y = y.assign(price=y.price + 20 * (y.shop == "C"))
    assert scan(x, y, groups="customer").segments.rule[0] == "shop is 'C'"


def test_pairs_show_a_segment_that_is_too_faint_without_them(samples, rng):
    x = samples[0]
    y = x.assign(hour=x.hour + rng.normal(0, 0.3, len(x)) + web_of_c(x))
    assert scan(x, y, paired=True).segments.rule[0] == "shop is 'C' and channel is 'web'"


def test_rows_beyond_the_subsample_get_masks_and_scores(samples, monkeypatch):
    monkeypatch.setattr(subsample, "MOST_HELD_ROWS", 450)
    x, y = samples[0], samples[1].eval("price = price + 12 * (shop == 'C')")
    y.index = y.index[::-1]
    r = scan(x, y)
    copy = pickle.loads(pickle.dumps(r))
    assert (r.segment_rows(0)[1] == (y.shop == "C")).all() and r.segments.n_x[0] == (x.shop == "C").sum()
    assert not r.findings[0].changes[0].is_exact
    assert r.scores_x.shape == (1200,) and (y.shop == "C")[r.scores_y > np.quantile(r.scores_y, 0.9)].mean() > 0.7
    assert copy.segments.rule.equals(r.segments.rule) and copy.effect == r.effect
    with pytest.raises(ts.InputError, match="before you copy it"):
        copy.segment_rows(0)


def test_without_a_segment_the_table_is_empty_and_the_error_says_so(rng):
    r = scan(*rng.normal(size=(2, 30, 4, 4)))
    assert list(r.segments) == ["rule", "column", "change", "n_x", "n_y", "pvalue"] and r.segments.empty
    with pytest.raises(ts.InputError, match="no segment was found"):
        r.segment_rows(0)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=40, unique=True), st.floats(0.01, 0.99))
def test_a_cut_leaves_values_on_both_sides(values, level):
    (cut,) = round_cuts(np.sort(values), np.array([level]))
    assert min(values) < cut <= max(values)


def marked(kind, rng):
    """Two samples and options. The first half of y has changed."""
    if kind == "text":
        x, y = ([" ".join(rng.choice([f"w{k}x" for k in range(40)], 8)) for _ in range(80)] for _ in range(2))
        return x, [f"{each} refund please" for each in y[:40]] + y[40:], {}
    x, y = rng.normal(size=(2, 80, 6, 6))
    y[:40, :3] += 1.5
    return x, y, {"embed": lambda rows: np.asarray(rows).mean(axis=2)} if kind == "embed" else {}


@pytest.mark.parametrize("kind", ["images", "text", "embed"])
def test_changed_rows_score_highest(kind, rng):
    x, y, options = marked(kind, rng)
    r = scan(x, y, **options)
    assert stats.mannwhitneyu(r.scores_y[:40], np.r_[r.scores_y[40:], r.scores_x]).statistic / (40 * 120) > 0.9


@pytest.mark.parametrize("copies", ["duplicates", "groups"])
def test_a_copy_does_not_give_a_rows_label_away(copies, rng):
    x, y = np.repeat(rng.normal(size=(2, 60, 80)), 4, axis=1)
    options = {}
    if copies == "groups":
        x, options = x + rng.normal(0, 0.01, x.shape), {"groups": (np.arange(240) // 4, np.arange(240, 480) // 4)}
    r = scan(x, y, **options)
    assert r.scores_y.reshape(60, 4).std(axis=1).max() < 1e-4
    assert stats.mannwhitneyu(r.scores_y, r.scores_x).statistic / 240**2 < 0.7 and r.effect.low < 0.5 < r.effect.high


def test_a_table_of_few_distinct_rows_is_still_learned(rng):
    effect = scan(rng.random((300, 1)) < 0.2, rng.random((300, 1)) < 0.7).effect
    assert effect.low < 0.75 < effect.high and effect.low > 0.65


def test_the_interval_covers_the_best_auc():
    def is_covered(rng):
        x, y = rng.normal(size=(2, 50, 3))
        effect = ts.compare(x, y + [1, 0, 0], components=[a_column], n_resamples=19, rng=rng).effect
        return effect.low <= stats.norm.cdf(2**-0.5) <= effect.high

    misses = sum(not is_covered(np.random.default_rng([5, trial])) for trial in range(40))
    assert misses <= stats.binom.ppf(0.99, 40, 0.05)


def test_a_large_change_in_few_rows_passes_the_tolerance_and_a_small_one_does_not(samples):
    x, y = samples
    in_segment = scan(x, y.assign(price=y.price.mask(web_of_c(y), 60 * y.price)), min_effect=0.6)
    assert in_segment.reject and in_segment.effect.high < 0.6 and "small part" in in_segment.verdict()
    assert scan(x, y.assign(price=y.price.mask(y.index % 16 == 0, 60 * y.price)), min_effect=0.6).reject
    slight = scan(x, dearer(y), min_effect=0.85)  # within the segment, the AUC is about 0.75
    assert len(slight.segments) and not slight.reject
