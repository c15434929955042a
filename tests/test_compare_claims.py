"""What `compare` must find, what it must not invent, and that the numbers in its sentences are true."""

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from test_compare import null_pvalue, quick

import twosample_nb as ts


def customers(rng, count, size, first=0, shift=0.0):
    who = np.repeat(np.arange(count), size)
    own = rng.normal(shift, size=(count, 2))[who]
    return pd.DataFrame(own + rng.normal(size=own.shape) * [0.5, 0], columns=["a", "b"]).assign(who=who + first)


@pytest.mark.parametrize("first", [100, 0], ids=["separate groups", "some groups in both"])
def test_level_with_groups_of_unequal_sizes(first):
    assert_calibrated(lambda rng: null_pvalue(customers(rng, 10, 4), customers(rng, 20, 2, first), rng, groups="who"))


def test_groups_of_other_sizes_keep_their_power_and_their_numbers(rng):
    x, y = customers(rng, 30, 7), customers(rng, 60, 5, 100, shift=1.5)
    r = quick(x, y, groups="who")
    assert r.reject and "sizes of the groups differ" in r.notes[0] and not r.design.is_exact
    assert r.columns.value_x["a"] == pytest.approx(x.a.mean()) and r.columns.median_x["a"] == x.a.median()


def test_new_groups_on_one_side_are_tested(rng):
    y = pd.concat([customers(rng, 30, 4), customers(rng, 100, 4, 100, shift=5)])
    r = quick(customers(rng, 30, 4), y, groups="who")
    assert r.reject and "100 groups that occur in only one sample" in r.notes[0]


def test_no_pair_is_named_when_only_the_columns_change():
    def smallest_pvalue(rng):
        x, y = rng.normal(size=(2, 60, 3)) @ [[1, 0.7, 0], [0, 1, 0], [0, 0, 1]]
        return ts.compare(x[:30], np.exp(y + 1), n_resamples=19, rng=rng).pairs.pvalue.min()

    assert_calibrated(smallest_pvalue)


def test_an_unchanged_column_is_not_named_beside_a_changed_one():
    def pvalue(rng):
        x, y = rng.normal(size=(2, 20, 2)) @ [[1, 0.9], [0, 0.4]]
        return ts.compare(x, y + [5, 0], n_resamples=19, rng=rng).columns.pvalue[1]

    assert_calibrated(pvalue)


def test_the_last_binary_digit_is_no_difference():
    values = np.repeat([0.1, 0.2, 0.3, 0.7, 1.1], 40)
    r = quick(values, values + 1 - 1)
    assert r.pvalue == 1 and r.effect.low < 0.5 and r.columns.change.iloc[0] == "no change"


def test_a_few_wild_values_and_a_rare_new_label_survive_the_pilot(rng):
    x, y = (pd.DataFrame({"v": rng.normal(size=60_000), "c": rng.choice(list("abc"), 60_000)}) for _ in range(2))
    y.loc[rng.choice(len(y), 20, replace=False), "v"] = 1e6
    y.loc[rng.choice(len(y), 20, replace=False), "c"] = "FRAUD"
    changes = {each.name: each.changes[0] for each in quick(x, y).findings if each.kind == "column"}
    assert (changes["c"].at, changes["c"].x, changes["c"].y) == (("FRAUD",), 0, 20 / 60_000)
    assert changes["v"].measure == "above" and changes["v"].y == (y.v > changes["v"].at[0]).mean() == 20 / 60_000


def test_measurements_are_tested_whatever_their_names(rng):
    x, y = (
        pd.DataFrame({"seconds_per_epoch": rng.normal(k, 0.1, 99), "bytes_per_row": k * 10**8 + rng.choice(10**8, 99)})
        for k in (1, 2)
    )
    assert len(quick(x.assign(z=0.5), y.assign(z=0.5)).columns) == 3


@pytest.mark.parametrize(
    "before, after, term",
    [("the {} is working today", "the {} isn't working today", "not"), ("the {} came 😀", "the {} came 😡", "😡")],
)
def test_negation_and_tone_are_part_of_a_text(rng, before, after, term):
    x, y = ([form.format(word) for word in rng.choice(["app", "site", "phone"], 40)] for form in (before, after))
    columns = quick(x, y, kind="text").columns
    assert columns.pvalue[term] == 0.01 and columns.change[term] == "in 0% to 100% of the documents"


def test_long_integers_stay_distinct(rng):
    x, y = (pd.DataFrame({"code": 2**60 + rng.choice([1, 2], 100, p=[p, 1 - p])}) for p in (0.9, 0.1))
    assert quick(x, y).findings[0].changes[0].at == (2**60 + 2, 2**60 + 2)


def test_the_median_of_a_small_sample_is_its_own(rng):
    x, y = rng.normal(100, 10, 50_000), rng.normal(1000, 1, 51)
    row = quick(x, y).columns.iloc[0]
    assert row.median_y == np.median(y) and row.median_x == pytest.approx(np.median(x), abs=0.05)


def test_the_limit_on_a_rows_size_applies_after_embed():
    images = np.zeros((3, 1024, 1024, 3), "uint8")
    assert quick(images, images + 1, embed=lambda batch: batch[:, 0, 0]).n_x == 3


def true_value(change, column):
    """What pandas makes of one change."""
    values, at = column.dropna(), change.at
    if change.measure == "range":
        return values.between(-np.inf if at[0] is None else at[0], np.inf if at[1] is None else at[1]).mean()
    return {
        "median": values.median,
        "mean": values.mean,
        "spread": lambda: values.quantile(0.9) - values.quantile(0.1),
        "missing": lambda: column.isna().mean(),
        "above": lambda: (values > at[0]).mean(),
        "below": lambda: (values < at[0]).mean(),
        "multiple": lambda: np.isclose(values / at[0], (values / at[0]).round(), rtol=1e-7).mean(),
    }[change.measure]()


FAULTS = [
    lambda rng, v: v + 3,
    lambda rng, v: v * 2,
    lambda rng, v: v.round(),
    lambda rng, v: v.clip(-5, 5),
    lambda rng, v: 1.0 * (v > 4),
    lambda rng, v: np.where(rng.random(len(v)) < 0.2, np.nan, v),
    lambda rng, v: np.where(rng.random(len(v)) < 0.2, rng.normal(3, 0.1, len(v)), v),
]


@given(st.integers(0, 10**6), st.sampled_from([20, 300, 1500]))
@settings(max_examples=12)
def test_every_number_of_every_column_agrees_with_pandas(seed, rows):
    rng = np.random.default_rng(seed)
    x, y = (
        pd.DataFrame({k: FAULTS[rng.integers(len(FAULTS))](rng, rng.normal(0, 10, rows)) for k in range(6)})
        for _ in range(2)
    )
    table, findings = ts.compare(x, y, n_resamples=19, rng=0).analysis.columns
    for finding in findings:
        for change in finding.changes:
            truth = [true_value(change, side[finding.column]) for side in (x, y)]
            assert [change.x, change.y] == pytest.approx(truth), change
    np.testing.assert_allclose(table.difference.sort_index(), y.mean() - x.mean(), atol=1e-9)
    assert table["size"].between(0, 1).all() and (table.low < table.high).all()


def test_level_with_copies_inside_groups_of_other_sizes():
    def pvalue(rng):
        x, y = customers(rng, 20, 6), customers(rng, 20, 2, 100)
        return null_pvalue(pd.concat([x, x[::3]]), pd.concat([y, y[::4]]), rng, groups="who")

    assert_calibrated(pvalue)
