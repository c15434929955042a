import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import twosample_nb as ts
from twosample_nb.experiments.toys import gaussian_mean_difference
from twosample_nb.methods.power import _bound, asymptotic_power


def test_golden_values(golden):
    for case in golden["power_bound"]["cases"]:
        n, count, reg, c = (case[name] for name in ("n", "J", "gamma", "c_tilde"))
        assert _bound(case["lambda_n"] - case["T_alpha"], n, count, reg, c, 1) == pytest.approx(case["L"], rel=1e-9)
        value = ts.power_lower_bound(
            case["lambda_n"], n=int(n), n_locations=count, alpha=0.01, reg=reg, precision_norm=c
        )
        assert value == pytest.approx(max(0, case["L"]), rel=1e-9)


@pytest.mark.parametrize("lambda_n, n, reg", [(0, 1e16, 1e-3), (4e7, 1e8, 1e7), (4e15, 1e16, 1e-12), (4e15, 1e16, 0)])
def test_bound_is_zero_where_a_condition_fails(lambda_n, n, reg):
    assert ts.power_lower_bound(lambda_n, n=n, reg=reg, precision_norm=5.13) == 0


@given(st.floats(0, 5), st.floats(0, 5), st.floats(1, 30), st.floats(-9, 1), st.integers(1, 5))
def test_bound_rises_and_lies_under_the_limit(low, more, digits, log_reg, count):
    n = 10**digits
    options = {"n": n, "n_locations": count, "reg": 10**log_reg, "precision_norm": 5.0}
    lower, higher = (ts.power_lower_bound(per_row * n, **options) for per_row in (low, low + more))
    assert 0 <= lower <= higher <= asymptotic_power((low + more) * n, df=count) <= 1


def test_asymptotic_power_of_one_feature_is_the_z_tests():
    assert asymptotic_power(0, df=5, alpha=0.01) == pytest.approx(0.01)
    assert asymptotic_power(9) == pytest.approx(stats.norm.sf(stats.norm.isf(0.025) + np.array([-3, 3])).sum())


def test_sample_size_is_near_theory():
    """A shift of 0.3 gives lambda = 0.045 per tested row, and half of the rows are tested."""
    x, y = np.random.default_rng(0).standard_normal((2, 3000))
    ideal = 2 * next(n for n in range(1, 999) if asymptotic_power(0.045 * n, df=5) >= 0.8)
    assert 0.75 * ideal < ts.sample_size(x - x.mean(), y - y.mean() + 0.3) < 1.6 * ideal


def test_sample_size_grows_with_the_demands():
    x, y = gaussian_mean_difference(64, 2, rng=0)
    assert ts.sample_size(x, y, power=0.5) < ts.sample_size(x, y, power=0.9, alpha=0.01)
    assert ts.sample_size(x[:20], y[:20] + 9) == 16


def test_bad_input():
    with pytest.raises(ts.InputError, match="too little difference"):
        ts.sample_size(np.ones(20), np.ones(20))
    with pytest.raises(ts.InputError, match="at least 16"):
        ts.sample_size(np.ones(20), np.ones(9))
    with pytest.raises(ts.InputError, match="power must be"):
        ts.sample_size(np.ones(20), np.ones(20), power=80)
    with pytest.raises(ts.InputError, match="lambda_n"):
        ts.power_lower_bound(np.nan, n=10, reg=1, precision_norm=1)
