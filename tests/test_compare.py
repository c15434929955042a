"""`compare`: its level, an independent reference, its explanations and its options."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from calibration import assert_calibrated
from scipy import signal, stats

import twosample_nb as ts
from twosample_nb.core.design import Design
from twosample_nb.core.shuffles import Shuffles

WORDS = [f"{a}{b}o" for a in "bcdfg" for b in ("al", "em", "ir", "ot", "un", "ax")]


def quick(x, y, rng=0, **options):
    return ts.compare(x, y, n_resamples=99, rng=rng, **options)


def null_pvalue(x, y, rng, **options):
    """With 19 resamples the test is exact at 0.2, where `assert_calibrated` counts."""
    return ts.compare(x, y, n_resamples=19, rng=rng, **options).pvalue


def documents(rng, n, words=WORDS):
    return [" ".join(rng.choice(words, rng.integers(5, 15))) for _ in range(n)]


def mixed(rng, n):
    return pd.DataFrame(
        {
            "size": np.where(rng.random(n) < 0.2, np.nan, rng.lognormal(size=n)),
            "kind": rng.choice(["a", "b", "c", None], n),
            "paid": rng.random(n) < 0.3,
            "when": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 99, n), "D"),
        }
    )


NULLS = {
    "tiny": (lambda rng, n: rng.standard_normal((n, 3)), 5, 5),
    "heavy and unequal": (lambda rng, n: rng.standard_cauchy((n, 2)), 6, 90),
    "rare ones": (lambda rng, n: (rng.random((n, 4)) < 0.02).astype(int), 60, 60),
    "mixed": (mixed, 20, 30),
    "images": (lambda rng, n: rng.random((n, 6, 6)), 12, 15),
    "text": (documents, 12, 15),
}


@pytest.mark.parametrize("name", NULLS)
def test_level(name):
    draw, n, m = NULLS[name]
    assert_calibrated(lambda rng: null_pvalue(draw(rng, n), draw(rng, m), rng))


def test_level_of_the_linear_route_on_sorted_rows():
    def trial(rng):
        x, y = (np.sort(rng.exponential(size=n)) for n in (270, 300))
        return null_pvalue(x, y, rng, route="linear")

    assert_calibrated(trial)


@pytest.mark.parametrize("shared", [False, True])
def test_level_with_groups(shared):
    def trial(rng, **options):
        who = np.arange(120) // 10, np.arange(120) // 10 + (0 if shared else 12)
        x, y = (rng.standard_normal((24, 2))[ids] + 0.3 * rng.standard_normal((120, 2)) for ids in who)
        return null_pvalue(x, y, rng, **{"groups": who, **options})

    assert_calibrated(trial)
    assert all(trial(np.random.default_rng(seed), groups=None, independent=True) <= 0.2 for seed in range(5))


def test_level_with_blocks_told_or_inferred():
    def stretches(rng):
        return np.split(signal.lfilter([1], [1, -0.9], rng.standard_normal(1300))[100:], 2)

    # Short blocks take many trials to judge. What a single column's tests see is what the dependence disturbs.
    few = [each for each in ts.default_components() if each.name in ("a column", "means and spreads")]
    assert_calibrated(lambda rng: null_pvalue(*stretches(rng), rng, block_size=75, components=few))
    assert_calibrated(lambda rng: null_pvalue(*stretches(rng), rng, components=few))
    assert not quick(*stretches(np.random.default_rng(0)), block_size=75).design.is_exact


def test_groups_by_column_find_a_change_within_customers(rng):
    level = 5 * rng.standard_normal(40)
    x, y = (pd.DataFrame({"who": range(40), "spend": level + rng.normal(shift, 0.3, 40)}) for shift in (0, 0.6))
    r = quick(x, y, groups="who")
    assert r.reject and list(r.columns.index) == ["spend"] and not quick(x, y, ignore="who").reject


def test_z_scores_give_scipys_exact_pvalue(rng):
    x, y = rng.normal(1, 1, 5), rng.normal(0, 1, 7)
    z = Shuffles.draw(Design.free(np.arange(12) < 5), 999, rng).z(np.concatenate([x, y])[:, None])[0]
    exact = stats.permutation_test((x, y), lambda a, b: a.mean() - b.mean(), alternative="greater", n_resamples=np.inf)
    assert int((z >= z[0] - 1e-6).sum()) / len(z) == pytest.approx(exact.pvalue)


def test_pvalue_is_the_rank_among_separate_runs_on_every_labelling(rng):
    """Nothing that `compare` fits may depend on the labels, so relabelled runs must give uniform p-values."""
    from itertools import combinations

    values = rng.standard_normal(7)
    sides = (np.isin(np.arange(7), rows) for rows in combinations(range(7), 3))
    pvalues = np.sort([quick(values[side], values[~side]).pvalue for side in sides])
    assert (pvalues >= np.arange(1, 36) / 35 - 1e-9).all() and pvalues[0] <= 2 / 35


@pytest.mark.parametrize("route", ["quadratic", "linear"])
def test_planted_column_and_pair(rng, route):
    x, y = rng.standard_normal((2, 400, 6))
    y[:, 4] += 0.5
    y[:, 2] = 0.6 * y[:, 0] + 0.8 * y[:, 2]
    r = quick(x, y, route=route)
    assert route in r.method and r.columns.index[r.columns.pvalue <= 0.05].tolist() == [4]
    assert r.columns.change[4].startswith("median") and r.pairs.index[0] == (0, 2)
    assert r.pairs.correlation_y.iloc[0] == pytest.approx(0.6, abs=0.1)


def test_planted_cluster_is_located_in_the_users_units(rng):
    x, y = (pd.DataFrame(side * [1, 100, 1], columns=["a", "b", "strength"]) for side in rng.normal(size=(2, 400, 3)))
    y.iloc[:40] = [1, -150, 0] + 0.1 * y.iloc[:40]
    top = quick(x, y).locations.iloc[0]
    assert (top["a"], top["b"]) == pytest.approx((1, -150), rel=0.15) and top["direction"] == "more y"
    assert max(top["nearest"]) < 40 and top["set_apart"][:2] in (["a", "b"], ["b", "a"]) and top["strength_"] > 4


def test_planted_patch_with_channels_first_or_last(rng):
    x, y = rng.integers(0, 200, (2, 80, 10, 12, 3), dtype=np.uint8)
    y[:, 2, 7, 1] += 55
    y[:, 2, 7, 1] |= 128
    last, first = quick(x, y), quick(x.transpose(0, 3, 1, 2), y.transpose(0, 3, 1, 2))
    assert last.kind == "images" and last.columns.index[0] == first.columns.index[0] == "row 2, column 7"
    assert last.columns.change.iloc[0].startswith("channel 1") and last.locations.difference[0].shape == (10, 12, 3)


def test_planted_topic_alone_and_in_a_table(rng):
    x, y = documents(rng, 100), documents(rng, 70) + documents(rng, 30, ["refunds", "broken", "the", *WORDS[:2]])
    r = quick(x, y)
    assert r.kind == "text" and set(r.columns.index[:3]) == {"refunds", "broken", "the"}
    assert {"refunds", "broken"} <= set(r.locations.words[0][:4])
    r = quick(*(pd.DataFrame({"review": side, "stars": rng.integers(1, 6, 100)}) for side in (x, y)))
    assert r.kind == "table" and r.columns.index[0] in ("review: refunds", "review: broken", "review: the")


def test_dates_and_durations_are_described_as_such(rng):
    x, y = (mixed(rng, 150).assign(wait=pd.to_timedelta(rng.integers(1, top, 150), "m")) for top in (20, 40))
    y["when"] += pd.Timedelta(days=30)
    changes = quick(x, y).columns.change
    assert changes["when"].startswith("median 2024-0") and "00:" in changes["wait"]


def test_a_large_sample_is_detectable_but_tiny(rng):
    x, y = rng.standard_normal(200_000), rng.normal(0.02, 1, 200_000)
    r = quick(x, y)
    assert r.reject and "linear" in r.method and "detectable but tiny" in repr(r) and r.effect.high < 0.52
    assert "about" in r.columns.change[0]
    bounded = quick(x, y, min_effect=0.55)
    assert not bounded.reject and "not shown to differ by more" in repr(bounded)
    assert quick(x[:500], y[:500] + 1, min_effect=0.55).reject


def test_many_columns_and_few_rows(rng):
    x, y = rng.standard_normal((2, 15, 20_000))
    y[:, 123] += 6
    r = quick(x, y)
    assert r.reject and r.columns.index[0] == 123 and len(r.locations)


def test_embed_takes_any_items_and_batches_from_the_pool(rng):
    x, y = ([{"load": value} for value in rng.normal(shift, 1, 100)] for shift in (0, 1))
    assert quick(x, y, embed=lambda batch: [item["load"] for item in batch]).reject
    tensors = torch.from_numpy(rng.standard_normal((2, 64, 3)))
    assert not quick(*tensors, embed=lambda batch: batch + 50 * batch.mean()).reject
    with pytest.raises(ts.InputError, match="one vector"):
        quick(x, y, embed=lambda batch: [1.0])


def test_result_survives_its_inputs_json_and_other_processes(rng):
    x, y = rng.standard_normal((2, 50, 3))
    expected, r = quick(x, y + 1).to_dict(), quick(x, y + 1)
    x[:] = 0
    assert pickle.loads(pickle.dumps(r)).to_dict() == expected == json.loads(json.dumps(expected, allow_nan=False))
    assert {"name", "pvalue", "change"} <= set(expected["columns"][0]) and expected["effect"]["auc"] > 0.7


def test_more_resamples_than_one_batch(rng):
    x, y = rng.standard_normal((2, 30, 2))
    r = ts.compare(x, y + 3, n_resamples=4999, rng=0)
    assert r.pvalue == r.columns.pvalue.iloc[0] == 1 / 5000


@pytest.mark.parametrize(
    "options, message",
    [
        ({"kind": "audio"}, "kind must be"),
        ({"kind": "images"}, "not images"),
        ({"kind": "text"}, "one column"),
        ({"min_effect": 0.3}, "min_effect"),
        ({"ignore": ["nope"]}, "no column 'nope'"),
        ({"ignore": ["size", "kind", "paid", "when"]}, "no columns"),
        ({"keep": ["nope"]}, "no column 'nope'"),
        ({"groups": "nope"}, "no column 'nope'"),
        ({"groups": "kind"}, "has no group"),
        ({"groups": ([1, 2], [3, 4])}, "30 rows of x"),
        ({"groups": "paid", "block_size": 3}, "not both"),
        ({"block_size": 20}, "at least 2"),
        ({"block_size": 3, "route": "quadratic"}, "independent rows"),
        ({"channel_axis": 1}, "channel_axis"),
        ({"embed": 3}, "embed must be a function"),
        ({"components": []}, "list of Component"),
        ({"components": [each for each in ts.default_components() if each.name == "a window"]}, "suits this kind"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(ts.InputError, match=message):
        quick(mixed(rng, 30), mixed(rng, 30), **options)


def test_a_blank_row_and_a_common_shift_are_no_change_of_dependence(rng):
    x, y = rng.standard_normal((2, 150, 3))
    x[0] = y[0] = np.nan
    r = quick(x, y + 4)
    assert r.reject and len(r.pairs) == 3 and not r.pairs.change.str.contains("missing").any()


def test_gaps_that_follow_another_column_are_named(rng):
    x, y = rng.standard_normal((2, 200, 3))
    x[rng.random(200) < 0.3, 0] = y[y[:, 1] > 0.5, 0] = np.nan
    pairs = quick(x, y).pairs
    assert pairs.index[0] == (0, 1) and pairs.change.iloc[0].endswith("whether column 0 is missing and column 1")
