"""The linear-time MMD test and Hotelling's test."""

from functools import partial

import numpy as np
import pytest
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import twosample_nb as ts
from twosample_nb.core.sources import MemorySource
from twosample_nb.experiments.toys import blobs

linear = partial(ts.linear_mmd_test, n_resamples=99, rng=0)
both = pytest.mark.parametrize("test", [linear, ts.hotelling_test], ids=["linear", "hotelling"])
samples = arrays(float, st.tuples(st.integers(2, 12), st.just(2)), elements=st.integers(-40, 40).map(lambda v: v / 8))


def test_golden_values(golden):
    x, y = (np.array(golden["inputs"][name]) for name in "XY")
    result, expected = linear(x, y, bandwidth=np.sqrt(2), shuffle=False, null="normal"), golden["mmd2_linear"]
    assert (result.statistic, result.pvalue) == pytest.approx((expected["value"], expected["p_value"]), rel=1e-9)
    assert "negative squared MMD is normal" in repr(result)
    result, expected = ts.hotelling_test(x, y, null="chi2"), golden["hotelling"]
    assert (result.statistic, result.pvalue) == pytest.approx((expected["statistic"], expected["p_value"]), rel=1e-9)
    assert ts.hotelling_test(x, y, null="F").pvalue == pytest.approx(stats.f.sf(expected["statistic"] * 20 / 66, 3, 20))


def test_hotelling_is_the_f_test_of_a_regression_on_the_label(rng):
    rows, label = rng.standard_normal((50, 4)), np.arange(50) < 13
    unexplained = np.linalg.lstsq(np.c_[rows, np.ones(50)], 1.0 * label)[1][0] / (50 * label.var())
    expected = stats.f.sf((1 - unexplained) / unexplained * 45 / 4, 4, 45)
    assert ts.hotelling_test(rows[:13], MemorySource(rows[13:], chunk_rows=5), null="F").pvalue == pytest.approx(
        expected
    )
    padded = np.c_[rows * [1e8, 1, 1, 1e-8], rows[:, 1] - rows[:, 2], np.full(50, 0.1)]
    result = ts.hotelling_test(padded[:13], padded[13:], null="F")
    assert result.pvalue == pytest.approx(expected) and "2 of 6 columns" in result.notes[0]


def test_welchs_form_follows_its_formula(rng):
    x, y = 3 * rng.standard_normal((12, 3)), rng.standard_normal((40, 3))
    noises, gap = [np.cov(rows.T) / len(rows) for rows in (x, y)], x.mean(axis=0) - y.mean(axis=0)
    shares = [noise @ np.linalg.inv(sum(noises)) for noise in noises]
    freedom = 12 / sum((np.trace(s @ s) + np.trace(s) ** 2) / df for s, df in zip(shares, (11, 39), strict=True))
    statistic = gap @ np.linalg.solve(sum(noises), gap)
    expected = stats.f.sf(statistic * (freedom - 2) / (3 * freedom), 3, freedom - 2)
    assert ts.hotelling_test(x, y, null="welch").pvalue == pytest.approx(expected)
    assert ts.hotelling_test(x, y).pvalue == pytest.approx(max(expected, ts.hotelling_test(x, y, null="F").pvalue))


@both
@pytest.mark.parametrize("n, m, rare", [(5, 5, False), (20, 20, False), (400, 120, False), (128, 128, True)])
def test_level(test, n, m, rare):
    def pvalue(rng):
        x, y = (rng.random((size, 4)) < 0.02 if rare else rng.standard_normal((size, 4)) for size in (n, m))
        return test(x[x[:, 0].argsort()], y[y[:, 0].argsort()], rng=rng).pvalue

    assert_calibrated(pvalue)


@pytest.mark.parametrize("n, m, spread", [(50, 500, 2), (12, 60, [5, 1, 0.2, 1, 1])])
def test_hotellings_level_with_equal_means_and_unequal_spreads(n, m, spread):
    def pvalue(rng):
        return ts.hotelling_test(rng.standard_normal((n, 5)) * spread, rng.standard_normal((m, 5))).pvalue

    assert_calibrated(pvalue, alpha=0.05)


def test_hotelling_warns_where_a_spread_cannot_be_estimated(rng):
    assert "only 6 rows for 5 columns" in ts.hotelling_test(rng.random((6, 5)), rng.random((90, 5))).notes[0]


def test_level_with_a_chosen_bandwidth():
    assert_calibrated(lambda rng: linear(*rng.standard_normal((2, 30, 2)), optimize=True, rng=rng).pvalue)


def test_chosen_bandwidth_finds_fine_structure():
    x, y = blobs(20_000, rng=0)
    y = np.round(y / 5 + 0.5) * 5 - 2.5 + 0.3 * (x - np.round(x / 5 + 0.5) * 5 + 2.5)  # tighter clusters
    tuned, median = linear(x, y, optimize=True), linear(x, y)
    assert tuned.pvalue < 1e-6 < median.pvalue and tuned.n_pairs == 5000


@both
def test_degenerate_and_plain_inputs(test, rng):
    assert test(np.full((300, 2), 0.1), np.full((300, 2), 0.1)).pvalue == test([3] * 9, [3] * 9).pvalue == 1
    assert test(np.ones(5), np.zeros(5)).reject
    assert 0 < test(rng.standard_normal(128), rng.standard_normal(128) + 5).pvalue <= 0.01
    assert test(np.ones(9000), np.zeros(9000)).pvalue > 0
    x, y = rng.standard_normal((2, 128, 4))
    for scale, offset in ((1e3, 0), (1e-3, 0), (1, 1e9)):
        assert test(x * scale + offset, y * scale + offset).pvalue == pytest.approx(test(x, y).pvalue, rel=1e-4)
    y[7, 2] = np.inf
    with pytest.raises(ts.InputError, match="row 7, column 2"):
        test(x, y)


def test_linear_says_what_it_left_out(rng):
    assert "left out 230" in linear(rng.random(300), rng.random(70)).notes[0]
    assert "cannot reject" in linear([1, 2, 3], [7, 8, 9]).notes[0]
    with pytest.raises(ts.InputError, match="leave one of the two out"):
        linear(rng.random(30), rng.random(30), optimize=True, bandwidth=1)


@both
@given(samples, samples)
def test_pvalue_is_in_range(test, x, y):
    assert 0 < test(x, y).pvalue <= 1


SCALING = [ts.mmd_test, partial(ts.mmd_test, optimize=True), partial(ts.mmd_test, route="linear")]
SCALING += [partial(ts.mmd_test, kernel=ts.Laplace()), ts.linear_mmd_test, ts.me_test, ts.scf_test]


@pytest.mark.parametrize("test", SCALING)
def test_a_column_in_large_units_hides_no_other(test):
    x, y = np.random.default_rng(0).standard_normal((2, 200, 3))
    y[:, 1] += 2
    salary, cents = (test(x * units, y * units, n_resamples=99, rng=0) for units in ([2e4, 1, 9], [2e6, 0.1, 9]))
    assert salary.pvalue <= 0.01 and "per_column=False" in " ".join(salary.notes)
    assert cents.statistic == pytest.approx(salary.statistic, rel=0.01)
    assert not test(x, y, n_resamples=19, rng=0).notes


@pytest.mark.parametrize("test", [ts.mmd_test, ts.linear_mmd_test, ts.me_test])
def test_scaling_keeps_the_level(test):
    def pvalue(rng):
        x, y = np.split(rng.lognormal(size=(50, 3)) * [1e4, 1, 0.01], [18])
        return test(x, y, n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue)


def test_the_datas_units_are_kept_on_request_and_for_images():
    x, y = np.random.default_rng(0).standard_normal((2, 40, 4)) * [100, 1, 1, 1]
    unscaled = pytest.approx(ts.mmd2(x, y), rel=1e-3)
    assert ts.mmd_test(x, y, rng=0).statistic != unscaled
    assert ts.mmd_test(x, y, per_column=False, rng=0).statistic == unscaled
    assert ts.mmd_test(x.reshape(40, 2, 2), y.reshape(40, 2, 2), rng=0).statistic == unscaled
    assert ts.mmd_test(x, y, embed=lambda rows: rows, rng=0).statistic == unscaled
    given = ts.Gaussian(50)
    assert ts.mmd_test(x, y, kernel=given).statistic == pytest.approx(ts.mmd2(x, y, kernel=given), rel=1e-3)
