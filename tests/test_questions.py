"""Causes, impact, change points and sameness."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression

import twosample_nb as ts
from twosample_nb.cli import main
from twosample_nb.explain.surrogates import gentlest_donors
from twosample_nb.inference.segmentation import Sequenced


def people(rng, n=600, mean=0.0):
    age = rng.normal(mean, 1, n)
    rows = pd.DataFrame(age[:, None] + rng.normal(0, 0.6, (n, 3)), columns=["height", "weight", "pay"])
    return rows.assign(age=age, retired=np.where(age + rng.normal(0, 0.5, n) > 1, "yes", "no"))


def test_a_mix_leads_the_summary_the_page_and_the_json():
    rng = np.random.default_rng(0)
    result = ts.compare(people(rng), people(rng, mean=1), n_resamples=99, rng=0)
    assert result.causes.kind.to_dict() == {"age": "mix"}
    assert "merely follow" in str(result) and "What accounts for it" in result.to_html()
    assert json.loads(json.dumps(result.to_dict()))["causes"][0]["column"] == "age"
    assert pickle.loads(pickle.dumps(result)).causes.equals(result.causes)


def test_a_column_that_x_does_not_cover_hides_no_other_cause():
    rng = np.random.default_rng(1)
    x, y = people(rng), people(rng)
    y = y.assign(pay=y.pay + 100, height=y.height.clip(upper=0))
    causes = ts.compare(x, y, n_resamples=99, rng=0).causes
    assert causes.change.to_dict() == {"pay": "raised by 100", "height": "capped at 0"}


def test_a_column_that_differs_by_itself_does_not_follow_damaged_values():
    rng = np.random.default_rng(3)
    x, y = (people(rng, 40_000).assign(noise=rng.normal(shift, 1, 40_000)) for shift in (0, 0.04))
    result = ts.compare(x, y.assign(pay=y.pay + 1), n_resamples=99, rng=0)
    assert result.causes.kind.to_dict() == {"pay": "values"} and result.causes.share.sum() < 1
    assert result.columns.pvalue["noise"] <= 0.05 and "noise:" in str(result) and "merely follow" not in str(result)


def test_nothing_differs_so_there_is_no_cause_and_no_weight():
    rng = np.random.default_rng(2)
    result = ts.compare(people(rng, 100), people(rng, 100), n_resamples=99, rng=0)
    assert result.causes.empty and (result.weights_x == 1).all() and result.effective_n_x == 100


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_impact_matches_the_measured_metric(metric):
    rng = np.random.default_rng(3)
    train, x, y = (people(rng, 1000) for _ in range(3))
    model = LogisticRegression().fit(train.drop(columns="retired"), train.retired)
    y["age"] = rng.permutation(y.age)
    options = {"target": "retired", "metric": metric, "n_resamples": 99, "rng": 0}
    blind, measured = (ts.impact(model, x, rows, **options) for rows in (y.drop(columns="retired"), y))
    assert blind.low < measured.estimate < blind.high and not blind.low < blind.reference < blind.high
    assert measured.parts["mix"] == 0 and list(blind.columns.index) == ["age"]
    assert "What each cause costs" in blind.to_html() and blind.to_dict()["columns"][0]["column"] == "age"


def test_impact_names_what_is_wrong_with_its_input():
    x = people(np.random.default_rng(0), 80)
    gappy = x.assign(retired=x.retired.mask(x.age > 1))
    for model, a, b, message in [
        (3, x, x, "predict method"),
        (len, x.drop(columns="retired"), x, "needs the target"),
        (len, x, gappy, "is missing in"),
        (len, x.to_numpy(), x, "pandas frames"),
    ]:
        with pytest.raises(ts.InputError, match=message):
            ts.impact(model, a, b, target="retired")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.booleans())
def test_the_gentlest_change_to_an_equal_distribution_is_none(values, is_label):
    x, rng = np.where(np.array(values) == 0, np.nan, values), np.random.default_rng(0)
    y = rng.permutation(x)
    np.testing.assert_array_equal(y[gentlest_donors(x, y, is_label, rng)], x)


@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_steady_sequence_has_few_false_points(kept):
    def pvalue(rng):
        cells = lfilter([1], [1, -kept], rng.standard_normal((600, 4)), axis=0)
        return Sequenced(cells, [0, 2]).test(0, 600, 49, rng)[0]

    assert_calibrated(pvalue, is_exact=not kept)


def test_a_point_is_the_least_squares_split():
    series = np.random.default_rng(0).standard_normal(300) + (np.arange(300) >= 170)
    losses = [series[:k].var() * k + series[k:].var() * (300 - k) for k in range(1, 300)]
    assert Sequenced(series[:, None], [0]).locate(0, 100, 300).at == 1 + np.argmin(losses)


def test_change_points_of_documents_and_images():
    rng = np.random.default_rng(0)
    words = ["the", "parcel", "came", "on", "time", "and", "was", "fine"]
    texts = [" ".join(rng.choice(words, 9)) + " late refund" * (k >= 70) for k in range(120)]
    images = rng.normal(size=(120, 8, 8)) * np.where(np.arange(120) >= 70, 2, 1)[:, None, None]
    for rows in (texts, images):
        assert ts.change_points(rows, alpha=0.01, rng=0).points.row.tolist() == [70]


def test_rows_of_one_time_have_no_order():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": rng.integers(30, size=3000), "price": rng.normal(size=3000)})
    assert ts.change_points(rows.sort_values("price"), time="day", rng=0).points.empty
    with pytest.raises(ts.InputError, match="unreadable in 1 rows"):
        ts.change_points(rows.assign(day=rows.day.mask(rows.index == 3)), time="day")


def test_the_command_fails_unless_the_samples_are_shown_to_be_the_same(tmp_path):
    rng, paths = np.random.default_rng(0), [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for path in paths:
        people(rng, 300).to_csv(path, index=False)
    for margin, same, status in (("0.3", True, 0), ("0.03", None, 1)):
        done = CliRunner().invoke(main, ["compare", *paths, "--same-within", margin, "--fail-unless-same", "--json"])
        assert (json.loads(done.stdout)["sameness"]["same"], done.exit_code) == (same, status)
