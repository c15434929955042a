"""The witness, and what the ME and SCF tests share."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.spatial.distance import cdist

import twosample_nb as ts
from twosample_nb.core.sources import MemorySource
from twosample_nb.experiments.toys import gaussian_mean_difference, gaussian_variance_difference
from twosample_nb.methods import split
from twosample_nb.methods.families import Locations
from twosample_nb.methods.optimiser import Training, climb

both = pytest.mark.parametrize("test", [ts.me_test, ts.scf_test], ids=["me", "scf"])
samples = arrays(float, st.tuples(st.integers(2, 24), st.just(2)), elements=st.integers(-40, 40).map(lambda v: v / 8))


def points(result):
    return result.locations if hasattr(result, "locations") else result.frequencies


def by_formula(x, y, locations, bandwidth):
    a, b = (np.exp(-cdist(rows / bandwidth, locations / bandwidth, "sqeuclidean") / 2) for rows in (x, y))
    gap = a.mean(axis=0) - b.mean(axis=0)
    return gap @ np.linalg.solve(np.cov(a.T) / len(a) + np.cov(b.T) / len(b), gap)


def test_golden_values(golden):
    x, y, at = (np.array(golden["inputs"][name]) for name in ("X", "Y", "locations"))
    s = np.sqrt(2)
    assert ts.witness(x, y, at, kernel=ts.Gaussian(s)) == pytest.approx(golden["witness"]["values"], rel=1e-9)
    for case in golden["me_paired"]["cases"]:
        value = ts.me_statistic(x, y, at[: case["J"]], bandwidth=s, reg=case["gamma"], paired=True)
        assert (value, stats.chi2.sf(value, case["df"])) == pytest.approx(
            (case["statistic"], case["p_value"]), rel=1e-9
        )
    for case in golden["me_unpaired"]["cases"]:
        value = ts.me_statistic(x, y[: case["m"]], at, bandwidth=s, reg=case["gamma"])
        assert value == pytest.approx(case["statistic"], rel=1e-9)
    median = golden["median_pairwise_distance"]["value"]
    assert ts.me_statistic(x, y, at) == pytest.approx(by_formula(x, y, at, median), rel=1e-9)


def test_witness_streams_and_takes_any_kernel(rng):
    x, y, at = rng.standard_normal((3, 900, 2))
    expected = np.exp(-cdist(at, x, "cityblock")).mean(axis=1) - np.exp(-cdist(at, y, "cityblock")).mean(axis=1)
    assert ts.witness(MemorySource(x, chunk_rows=800), y, at, kernel=ts.Laplace(1)) == pytest.approx(expected)


@pytest.mark.parametrize("bandwidth", [1.0, np.array([0.5, 3.0])])
@pytest.mark.parametrize("apart", [0, 50, 1e7])
def test_statistic_keeps_its_digits_far_from_the_origin(rng, bandwidth, apart):
    x, y = rng.standard_normal((2, 60, 2)) + apart * rng.integers(1, 3, (2, 60, 1))
    at = np.array([[apart, apart], [2 * apart + 1, 2 * apart]])
    assert ts.me_statistic(x, y, at, bandwidth=bandwidth) == pytest.approx(by_formula(x, y, at, bandwidth), rel=1e-7)


def test_enumerated_pvalue_is_scipys(rng):
    pooled, at = rng.standard_normal((10, 2)), rng.standard_normal((2, 2))
    expected = stats.permutation_test(
        (np.arange(6), np.arange(6, 10)), lambda a, b: by_formula(pooled[a], pooled[b], at, 1.0), alternative="greater"
    )
    result = ts.me_test(pooled[:6], pooled[6:], locations=at, bandwidth=1.0, rng=0)
    assert (result.statistic, result.pvalue) == pytest.approx((expected.statistic, expected.pvalue))


@both
def test_level_on_sorted_rows(test):
    def pvalue(rng):
        x, y = (np.sort(rng.exponential(size=size)) for size in (70, 20))
        return test(x, y, n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue)


@both
@pytest.mark.parametrize("n, m, rare", [(5, 5, False), (300, 70, True), (5000, 5000, False)])
def test_level_without_learning(test, n, m, rare):
    def pvalue(rng):
        x, y = (rng.random((size, 4)) < 0.02 if rare else rng.standard_normal((size, 4)) for size in (n, m))
        return test(x, y, optimize="none", n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue, alpha=0.05 if n == 5000 else 0.2)  # large samples take the chi-squared null


@pytest.mark.parametrize("optimize", ["full", "grid"])
def test_no_training_row_is_tested(monkeypatch, optimize):
    seen = {}
    learn, feature_test = split.learn, split.feature_test

    def spy_on_learning(family, pooled, *args, **options):
        seen["trained"] = pooled
        return learn(family, pooled, *args, **options)

    def spy_on_testing(x, y, *args, **options):
        seen["tested"] = np.r_[x.load(), y.load()]
        return feature_test(x, y, *args, **options)

    monkeypatch.setattr(split, "learn", spy_on_learning)
    monkeypatch.setattr(split, "feature_test", spy_on_testing)
    monkeypatch.setattr(split, "MAX_TRAINING_ROWS", 50)
    rows = np.arange(340)
    result = ts.me_test(MemorySource(rows[:300], chunk_rows=7), rows[300:], optimize=optimize, rng=0)
    assert result.n_train == (50, 20) and len(seen["trained"]) == 70
    assert sorted(np.r_[seen["trained"], seen["tested"]].ravel()) == list(rows)
    assert stats.kstest(seen["trained"][seen["trained"] < 300] / 300, "uniform").pvalue > 0.001


@pytest.mark.parametrize("draw, rows", [(gaussian_mean_difference, 2000), (gaussian_variance_difference, 4000)])
def test_locations_point_at_the_changed_column_in_any_units(draw, rows):
    x, y = draw(rows, rng=1)
    plain, moved = (ts.me_test(x * a + b, y * a + b, alpha=0.01, rng=0) for a, b in ((1, 0), (300, 10_000)))
    assert plain.reject and moved.reject
    assert np.abs(plain.locations[0]).argmax() == 0
    assert (moved.locations - 10_000) / 300 == pytest.approx(plain.locations, abs=1e-2)
    assert (moved.bandwidth / 300, moved.statistic) == pytest.approx((plain.bandwidth, plain.statistic), rel=1e-3)


@both
@pytest.mark.parametrize("kind", ["faint shift in all columns", "shift along a thin direction", "spread along a slant"])
def test_power_against_differences_that_no_column_shows(test, rng, kind):
    x, y = rng.standard_normal((2, 300, 2000) if "faint" in kind else (2, 800, 20))
    if "faint" in kind:
        y += 0.06
    else:
        y[:, 0] = y[:, 0] + 0.7 if "thin" in kind else 1.7 * y[:, 0]
        mix = np.linalg.qr(rng.standard_normal((20, 20)))[0] * np.r_[0.1 if "thin" in kind else 1, np.ones(19)][:, None]
        x, y = x @ mix, y @ mix
    assert test(x, y, alpha=0.01, n_resamples=199, rng=0).reject


def test_climb_keeps_its_best_iterate_and_reports_trouble(rng):
    labels = torch.tensor(rng.random(400) < 0.5).float()
    rows = torch.tensor(rng.standard_normal((400, 300)) / 25).float() + 0.004 * labels[:, None]
    data, start = Training(rows, rows.square().sum(dim=1), labels), (rows[:2], torch.tensor(1.0))
    top = climb(Locations(), data, *start, learn_width=True)
    again = climb(Locations(), data, top.points, top.width, learn_width=True)
    assert again.history[0, 1] == pytest.approx(top.history[:, 1].max(), rel=3e-3)
    assert again.history[0, 1] > top.history[-1, 1] * 0.998 and not top.notes

    class Broken(Locations):
        def training_features(self, dots, norms, points, width):
            return super().training_features(dots, norms, points, width) + (0 * points.sum()).sqrt()

    broken = climb(Broken(), data, *start, learn_width=True)
    assert "not finite" in broken.notes[0] and torch.equal(broken.points, start[0])


@both
@pytest.mark.parametrize("optimize", ["full", "grid", "none"])
def test_points_have_the_datas_names_and_shape(test, rng, optimize):
    x, y = rng.standard_normal((2, 40, 2, 3))
    result = test(x, y[:30], optimize=optimize, per_column=True, n_resamples=19, rng=0)
    assert points(result).shape == (5, 2, 3) and result.bandwidth.shape == (2, 3)
    a, b = (pd.DataFrame(rows[:, 0], columns=["u", "v", "w"]) for rows in (x, y))
    result = test(a, b[["w", "u", "v"]], optimize=optimize, per_column=True, n_resamples=19, rng=0)
    assert list(points(result).columns) == list(result.bandwidth.index) == ["u", "v", "w"]
    same = test(x[:, 0], y[:, 0], optimize=optimize, per_column=True, n_resamples=19, rng=0)
    assert result.statistic == pytest.approx(same.statistic, rel=1e-3)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n_train"] == [20 * (optimize != "none")] * 2


def test_what_is_given_is_kept(rng):
    x, y = gaussian_mean_difference(100, 2, rng=rng)
    at = np.array([[-1.0, 0.0], [2.0, 0.0]])
    grid = ts.me_test(x, y, locations=at, optimize="grid", rng=0)
    assert np.array_equal(grid.locations, at) and grid.n_train == (50, 50) and grid.reject
    full = ts.me_test(x, y, bandwidth=0.77, rng=0)
    assert full.bandwidth == 0.77 and full.n_train == (50, 50) and full.reject


def test_singular_features(rng):
    x, y = gaussian_mean_difference(2000, 2, rng=rng)
    once, twice = (ts.me_test(x, y, locations=[[0, 0]] * k + [[1e5, 0]] * (k - 1), bandwidth=1, rng=0) for k in (1, 2))
    assert twice.df == 1 and twice.statistic == pytest.approx(once.statistic)
    blind = ts.me_test(x, y, locations=[[1e5, 0]], bandwidth=1, rng=0)
    assert blind.pvalue == 1 and "No feature varies" in blind.notes[0]


def test_null_is_recorded_and_can_be_forced(rng):
    x, y = rng.standard_normal((2, 5000, 3))
    large, small = (ts.me_test(x[:n], y[:n], optimize="none", rng=0) for n in (5000, 50))
    assert (large.null, small.null) == ("chi2", "permutation")
    assert large.pvalue == pytest.approx(stats.chi2.sf(large.statistic, 5))
    assert "too often" in ts.me_test(x[:50], y[:50], optimize="none", null="chi2", rng=0).notes[0]
    assert ts.me_test(x, y, optimize="none", null="permutation", rng=0).statistic == pytest.approx(large.statistic)


@both
@pytest.mark.parametrize("null", ["chi2", "permutation"])
def test_chunks_memory_maps_and_dask_agree(test, rng, tmp_path, null):
    da = pytest.importorskip("dask.array")
    x, y = gaussian_mean_difference(300, 3, rng=rng)
    np.save(tmp_path / "x.npy", x)
    expected = test(x, y, null=null, n_resamples=19, rng=0).statistic
    for held in (MemorySource(x, 1), np.load(tmp_path / "x.npy", mmap_mode="r"), da.from_array(x, ((90, 0, 210), 2))):
        assert test(held, y, null=null, n_resamples=19, rng=0).statistic == pytest.approx(expected)


@both
def test_degenerate_and_plain_inputs(test, rng):
    assert test(np.full((40, 2), 0.1), np.full((40, 2), 0.1), rng=0).pvalue == 1
    tiny = test(np.ones(5), np.zeros(5), rng=0)
    assert tiny.reject and "optimize='none'" in tiny.notes[0]
    assert test(rng.standard_normal(128), rng.standard_normal(128) + 5, n_resamples=99, rng=0).pvalue == 0.01
    assert test(rng.random((128, 4)) < 0.02, (rng.random((128, 4)) < [0.35, 0.02, 0.02, 0.02]).tolist(), rng=0).reject
    x, y = gaussian_mean_difference(128, 4, rng=rng)
    assert test((x + 1e6).astype(np.float32), (y + 1e6).astype(np.float32), rng=0).reject
    x[:9, 1] = 1e140
    assert test(x, y, rng=0).reject


@both
def test_seed_repeats_and_torch_state_is_ignored(test, rng):
    x, y = gaussian_mean_difference(60, 3, rng=rng)
    state, first = torch.get_rng_state(), test(x, y, n_resamples=19)
    with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
        assert test(x, y, n_resamples=19, rng=first.seed).to_dict() == first.to_dict()
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "options, message",
    [
        ({"optimize": True}, "optimize must be"),
        ({"n_locations": 0}, "n_locations"),
        ({"n_locations": 101}, "limit of 100"),
        ({"bandwidth": -1}, "bandwidth"),
        ({"bandwidth": [1, 0]}, "Every bandwidth"),
        ({"locations": [[0, np.nan]]}, "locations has the value nan"),
        ({"alpha": 1e-4}, "can never be reached"),
        ({"null": "F"}, "null must be"),
        ({"device": "cuda:99"}, "needs a GPU"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(ts.InputError, match=message):
        ts.me_test(*rng.standard_normal((2, 30, 2)), **options)


@both
@pytest.mark.parametrize("row", [3, 5])
def test_blank_cell_is_named_whether_trained_on_or_tested(test, rng, row):
    x, y = rng.standard_normal((2, 40, 2))
    y[row, 1] = np.nan
    for seed in range(3):
        with pytest.raises(ts.InputError, match=f"y has the value nan in row {row}, column 1"):
            test(x, y, rng=seed)


def test_paired_needs_equal_sizes():
    with pytest.raises(ts.InputError, match="x has 3 rows and y has 2"):
        ts.me_statistic([1, 2, 3], [1, 2], [0], paired=True)


@both
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_cpu(test):
    x, y = gaussian_mean_difference(500, 5, rng=0)
    cpu, cuda = (test(x, y, optimize="none", device=device, rng=0) for device in ("cpu", "cuda"))
    assert cuda.statistic == pytest.approx(cpu.statistic, rel=1e-3)
    assert test(x, y, device="cuda", rng=0).reject


@given(samples, samples, st.integers(-(10**6), 10**6))
def test_statistic_ignores_order_side_and_offset(x, y, offset):
    at = np.array([[0.0, 1.0], [2.0, -1.0]])
    moved = ts.me_statistic(y[::-1] + offset, x + offset, at + offset, bandwidth=2, reg=1e-3)
    assert moved == pytest.approx(ts.me_statistic(x, y, at, bandwidth=2, reg=1e-3), rel=1e-6, abs=1e-9)


@both
@given(samples, samples, st.sampled_from(["full", "grid", "none"]), st.booleans())
def test_pvalue_is_in_range(test, x, y, optimize, per_column):
    result = test(x, y, optimize=optimize, per_column=per_column, n_resamples=19, rng=0)
    assert 1 / 20 <= result.pvalue <= 1 and np.isfinite(points(result)).all()


@both
def test_embedding_is_the_test_on_the_vectors(test, rng):
    x, y = (rows.reshape(-1, 2, 3) for rows in gaussian_mean_difference(200, 6, rng=rng))

    def embed(images):
        return np.tanh(images[:, :, 0])

    options = {"locations" if test is ts.me_test else "frequencies": [[1.0, 0.0]], "bandwidth": 1.0}
    options |= {} if test is ts.me_test else {"centre": 0}
    statistic = ts.me_statistic if test is ts.me_test else ts.scf_statistic
    expected = statistic(embed(x), embed(y), [[1.0, 0.0]], bandwidth=1.0)
    assert test(x, y, embed=embed, n_resamples=19, rng=0, **options).statistic == pytest.approx(expected, rel=1e-5)
    learned = test(x, y, embed=embed, n_resamples=99, rng=0)
    assert learned.reject and points(learned).shape == (5, 2)


@both
def test_texts_are_embedded_and_a_bad_embedding_is_refused(test, rng):
    x, y = ([f"{k} " + "a" * rng.poisson(mean) for k in range(start, start + 40)] for start, mean in ((0, 3), (50, 9)))
    assert test(x, y, embed=lambda texts: [[text.count("a")] for text in texts], n_resamples=99, rng=0).reject
    for embed in (3, lambda texts: np.ones((3, 2))):
        with pytest.raises(ts.InputError, match="embed"):
            test(x, y, embed=embed)


def test_level_with_an_embedding_that_depends_on_its_batch():
    def pvalue(rng):
        x, y = rng.standard_normal((20, 3)), rng.standard_normal((45, 3))
        return ts.me_test(x, y, embed=lambda rows: rows + len(rows), optimize="none", n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue)


def test_level_when_rows_are_copied():
    def pvalue(rng):
        x, y = np.repeat(rng.standard_normal((2, 20, 4)), 4, axis=1)
        result = ts.me_test(x, y, optimize="grid", n_resamples=19, rng=rng)
        assert (result.n_x, result.n_y, result.n_train) == (80, 80, (10, 10)) and result.notes
        return result.pvalue

    assert_calibrated(pvalue)


@both
def test_a_sample_does_not_differ_from_itself(test, rng):
    x = rng.standard_normal((60, 200))
    result = test(x, x[::-1], rng=0)
    assert result.pvalue == 1 and result.n_train == (0, 0) and "cannot be split" in " ".join(result.notes)
