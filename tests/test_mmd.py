import warnings

import numpy as np
import pytest
import torch
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.spatial.distance import cdist

import twosample_nb as ts
from twosample_nb.core.distances import median_distance
from twosample_nb.methods.whitening import STRENGTHS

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
@pytest.mark.parametrize(
    "options", [{}, {"kernel": [ts.Gaussian(0.3), ts.Laplace()]}, {"whiten": True}], ids=["one", "fused", "whitened"]
)
def test_level(route, options):
    def pvalue(rng):
        x, y = rng.poisson(0.5, (40, 3)), rng.poisson(0.5, (11, 3))
        return ts.mmd_test(x, y, route=route, n_resamples=19, rng=rng, **options).pvalue

    assert_calibrated(pvalue)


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


@given(samples, samples, st.sampled_from(["quadratic", "linear"]), st.booleans())
def test_pvalue_is_in_range(x, y, route, whiten):
    assert 1 / 100 <= ts.mmd_test(x, y, n_resamples=99, route=route, whiten=whiten, rng=0).pvalue <= 1


def test_whitened_values_are_those_of_a_matrix_inverse(rng):
    x, y = rng.standard_normal((25, 3)), rng.standard_normal((15, 3)) + 0.5
    centring = np.eye(40) - 1 / 40
    gram = centring @ np.exp(-cdist(np.r_[x, y], np.r_[x, y], "sqeuclidean") / 8) @ centring
    result = ts.mmd_test(x, y, kernel=ts.Gaussian(2), whiten=True, rng=0)
    assert tuple(entry["strength"] for entry in result.kernels) == STRENGTHS
    for entry in result.kernels:
        white = 40 * np.linalg.solve(gram + entry["strength"] * gram.trace() * np.eye(40), gram)
        np.fill_diagonal(white, np.nan)
        expected = np.nanmean(white[:25, :25]) + np.nanmean(white[25:, 25:]) - 2 * white[:25, 25:].mean()
        assert entry["mmd2"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("route", ["quadratic", "linear"])
@pytest.mark.parametrize("kernel", [None, lambda a, b: a @ b.T], ids=["gaussian", "function"])
def test_whitening_finds_a_shift_in_a_narrow_column(rng, route, kernel):
    x, y = rng.standard_normal((2, 80, 4)) * [1, 1, 1, 0.02]
    y[:, 3] += 0.03
    assert not ts.mmd_test(x, y, kernel=kernel, route=route, per_column=False, rng=0).reject
    assert ts.mmd_test(x, y, kernel=kernel, route=route, whiten=True, rng=0).pvalue <= 0.002


@pytest.mark.parametrize("route", ["quadratic", "linear"])
@pytest.mark.parametrize("value", [0, 0.3])
def test_whitening_constant_rows_finds_nothing(route, value):
    assert ts.mmd_test(np.full((30, 2), value), np.full((9, 2), value), whiten=True, route=route).pvalue == 1


@pytest.mark.parametrize("options", [{"whiten": True}, {"route": "linear"}], ids=str)
def test_level_on_resampled_rows(options):
    def pvalue(rng):
        x, y = (rng.choice(rng.standard_normal((n, 3)), n) for n in (50, 25))
        result = ts.mmd_test(x, y, n_resamples=19, rng=rng, **options)
        assert "counted once" in result.notes[0] and (result.n_x, result.n_y) == (50, 25)
        return result.pvalue

    assert_calibrated(pvalue)


def test_shared_rows_do_not_hide_a_difference(rng):
    shared, (x, y) = rng.standard_normal((400, 2)), rng.standard_normal((2, 30, 2))
    result = ts.mmd_test(np.r_[shared, x], np.r_[shared, y + 1.5], rng=0)
    assert result.reject and "share rows" in result.notes[0]
    same = ts.mmd_test(shared, shared, optimize=True, n_resamples=99, rng=0)
    assert not same.reject and same.kernel is None and "No kernel was learned" in same.notes[1]


@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"optimize": True}, {"kernel": ts.Laplace()}], ids=str)
def test_the_last_digit_is_no_difference(options):
    levels = np.repeat([0.1, 0.7], [90, 10])
    assert not ts.mmd_test(levels, levels + 1 - 1, rng=0, **options).reject
    assert not ts.mmd_test(levels, levels.astype(np.float32), rng=0, **options).reject


def test_embed_takes_any_rows_and_a_module(rng):
    short, long = (["a" * size for size in rng.integers(low, low + 9, 40)] for low in (1, 6))
    assert ts.mmd_test(short, long, embed=lambda batch: [[len(text)] for text in batch], rng=0).reject
    x, y = rng.standard_normal((2, 30, 4, 4))
    flattened = ts.mmd_test(x, y, embed=torch.nn.Flatten(), kernel=ts.Gaussian(4), rng=0)
    assert flattened.statistic == pytest.approx(ts.mmd2(x, y, kernel=ts.Gaussian(4)), abs=1e-6)


def test_callers_torch_settings_change_nothing(rng):
    x, y = rng.standard_normal((2, 40, 3))
    plain = ts.mmd_test(x, y, whiten=True, rng=0).pvalue, ts.mmd2(x, y), ts.witness(x, y, x[0])
    with torch.autocast("cpu"), torch.device("meta"):
        assert plain == (ts.mmd_test(x, y, whiten=True, rng=0).pvalue, ts.mmd2(x, y), ts.witness(x, y, x[0]))


def test_mmd2_of_a_list_is_the_mean(rng):
    (x, y), kernels = rng.standard_normal((2, 20, 3)), [ts.Gaussian(0.5), ts.Laplace()]
    assert ts.mmd2(x, y, kernel=kernels) == pytest.approx(np.mean([ts.mmd2(x, y, kernel=k) for k in kernels]))


def test_mmd2_points_to_mmd_loss_when_it_drops_gradients(rng):
    x, y = (torch.tensor(rows, requires_grad=True) for rows in rng.standard_normal((2, 10, 2)))
    with pytest.warns(UserWarning, match="mmd_loss") as caught:
        value = ts.mmd2(x.detach(), y)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("error")
        assert ts.mmd2(x, y) == value


@pytest.mark.parametrize("option", [{"whiten": 1e-4}, {"whiten": "yes"}, {"embed": 3}], ids=str)
def test_bad_options_are_named(option):
    with pytest.raises(ts.InputError, match=next(iter(option))):
        ts.mmd_test([1, 2, 3], [4, 5, 6], **option)
