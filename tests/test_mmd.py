import numpy as np
import pytest
from calibration import assert_level
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.spatial.distance import cdist

import twosample_nb as ts
from twosample_nb.core.kernels import median_distance

samples = arrays(float, st.tuples(st.integers(2, 12), st.just(2)), elements=st.integers(-400, 400).map(lambda v: v / 8))


def test_golden_values(golden):
    x, y = (np.array(golden["inputs"][name]) for name in "XY")
    kernel, expected = ts.Gaussian(np.sqrt(2)), golden["mmd2_unbiased"]
    assert median_distance(np.r_[x, y]) == pytest.approx(golden["median_pairwise_distance"]["value"], rel=1e-9)
    assert ts.mmd2(x, y, kernel=kernel) == pytest.approx(expected["value"], rel=1e-9)
    assert ts.mmd2(x, y[:8], kernel=kernel) == pytest.approx(expected["value_with_first_8_rows_of_Y"], rel=1e-9)
    assert ts.mmd_test(x, y, kernel=kernel).statistic == pytest.approx(expected["value"], rel=1e-4)


@pytest.mark.parametrize("n, m", [(5, 5), (6, 4), (3, 8)])
@pytest.mark.parametrize("tied", [False, True])
def test_enumerated_pvalue_is_scipys(rng, n, m, tied):
    for _ in range(5):
        pooled = rng.integers(0, 2, (n + m, 2)) if tied else rng.standard_normal((n + m, 2))
        gram = np.exp(-cdist(pooled, pooled, "sqeuclidean") / 2) - np.eye(n + m)

        def statistic(a, b, gram=gram):
            within = gram[np.ix_(a, a)].sum() / (n * (n - 1)) + gram[np.ix_(b, b)].sum() / (m * (m - 1))
            return 1 + within - 2 * gram[np.ix_(a, b)].mean()  # SciPy's tie tolerance is relative, so stay off zero

        expected = stats.permutation_test((np.arange(n), np.arange(n, n + m)), statistic, alternative="greater")
        assert ts.mmd_test(pooled[:n], pooled[n:], kernel=ts.Gaussian(1), rng=0).pvalue == pytest.approx(
            expected.pvalue
        )


@pytest.mark.parametrize("route", ["quadratic", "linear"])
@pytest.mark.parametrize("kernel", [None, [ts.Gaussian(0.3), ts.Laplace()]], ids=["one", "fused"])
def test_level(route, kernel):
    def reject(rng):
        x, y = rng.poisson(0.5, (40, 3)), rng.poisson(0.5, (11, 3))
        return ts.mmd_test(x, y, kernel=kernel, route=route, n_resamples=39, rng=rng).reject

    assert_level(reject)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_own_kernel_of_any_scale_matches_the_built_in(rng, scale):
    x, y = rng.standard_normal((2, 60, 3))
    own = ts.mmd_test(x, y, kernel=lambda a, b: scale * np.exp(-cdist(a, b, "sqeuclidean") / 2), rng=1)
    built_in = ts.mmd_test(x, y, kernel=ts.Gaussian(1), rng=1)
    assert own.pvalue == built_in.pvalue
    assert own.statistic / scale == pytest.approx(built_in.statistic, rel=1e-3)


@given(samples, samples, st.integers(-(10**6), 10**6), st.randoms(use_true_random=False))
def test_mmd2_ignores_order_side_and_offset(x, y, offset, random):
    shuffled = x[random.sample(range(len(x)), len(x))]
    assert ts.mmd2(y + offset, shuffled + offset) == pytest.approx(ts.mmd2(x, y), abs=1e-9)


@given(samples, samples, st.sampled_from(["quadratic", "linear"]))
def test_pvalue_is_in_range(x, y, route):
    assert 1 / 100 <= ts.mmd_test(x, y, n_resamples=99, route=route, rng=0).pvalue <= 1
