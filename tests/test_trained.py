import json
from functools import partial

import dask.array as da
import numpy as np
import pytest
import torch
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from torch import nn

import twosample_nb as ts
from twosample_nb.core.samples import check_samples
from twosample_nb.core.sources import MemorySource
from twosample_nb.methods.tuning import split_off
from twosample_nb.methods.uae import uae_test

deep = partial(ts.deep_mmd_test, max_steps=10, n_resamples=99)
classify = partial(ts.classifier_test, max_steps=10, n_resamples=99)
tuned = partial(ts.mmd_test, optimize=True, n_resamples=99)
with_own = pytest.mark.parametrize(
    "test",
    [lambda x, y, own, **k: deep(x, y, network=own, **k), lambda x, y, own, **k: classify(x, y, classifier=own, **k)],
    ids=["deep", "classifier"],
)


def held_out(x, y, counts, seed):
    return split_off(check_samples(x, y), counts, np.random.default_rng(seed))[2].load()


@pytest.mark.parametrize(
    "test",
    [deep, classify, partial(classify, classifier=KNeighborsClassifier(1), score="label"), tuned],
    ids=["deep", "classifier", "memoriser", "tuned"],
)
def test_level_with_sorted_rows_that_are_easy_to_memorise(test):
    def pvalue(rng):
        x, y = (rows[np.argsort(rows[:, 0])] for rows in np.split(rng.standard_normal((44, 20)), [28]))
        return test(x, y, n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue, is_exact=False)  # the scores of unseen rows can tie


@given(st.integers(4, 30), st.integers(1, 9), st.integers(0, 99))
def test_a_split_loses_and_repeats_no_row(n, chunk_rows, seed):
    rng, source = np.random.default_rng(seed), MemorySource(np.arange(n), chunk_rows)
    taken, is_x, rest = split_off(check_samples(source, -np.arange(1, 5)), (rng.integers(1, n - 1), 2), rng)
    assert sorted(np.r_[taken[is_x], rest.x.load()].ravel()) == list(range(n))
    assert np.array_equal(np.concatenate(list(rest.x.chunks())), rest.x.load())


@pytest.mark.parametrize("test", [deep, tuned], ids=["deep", "tuned"])
def test_the_statistic_is_the_learned_kernels_on_the_held_out_rows(rng, test):
    x, y = rng.standard_normal((80, 3)), 2 * rng.standard_normal((61, 3))
    result = test(x, y, rng=3)
    assert (result.n_x, result.n_y, result.n_train) == (80, 61, (40, 30))
    assert result.statistic == pytest.approx(ts.mmd2(*held_out(x, y, (40, 30), 3), kernel=result.kernel), rel=1e-3)


def test_training_changes_the_kernel_that_is_used(rng):
    x, y = rng.standard_normal((2, 200, 20))
    y[:, 0] += 1.5
    before, after = deep(x, y, max_steps=0, rng=0), deep(x, y, max_steps=60, rng=0)
    assert after.statistic / after.null_distribution.std() > 1.5 * before.statistic / before.null_distribution.std()


@pytest.mark.parametrize(
    "classifier", [None, SVC(), make_pipeline(RandomForestClassifier(10))], ids=["network", "margin", "forest"]
)
def test_classifier_figures_are_scikit_learns(rng, classifier):
    x, y = rng.standard_normal((300, 2)), rng.standard_normal((60, 2)) + 1.5
    result, again = (classify(x, y, classifier=classifier, score="label", rng=1) for _ in range(2))
    tested = held_out(x, y, (150, 30), 1)
    logits, is_x = result.logits(np.concatenate(tested)), np.arange(180) < 150
    assert result.reject and result.to_dict() == again.to_dict()
    assert result.auc == pytest.approx(roc_auc_score(is_x, logits))
    assert result.accuracy == pytest.approx(balanced_accuracy_score(is_x, logits > 0))
    assert result.statistic == pytest.approx(2 * result.accuracy - 1)
    assert not hasattr(classifier, "classes_")


@pytest.mark.parametrize("test", [deep, classify, uae_test, partial(tuned, kernel=ts.SCNTK())])
def test_images(rng, test):
    x, y = rng.integers(0, 256, (2, 30, 6, 9, 3), dtype=np.uint8)
    with torch.inference_mode():
        result = test(x, y // 3)
    assert result.reject and json.dumps(result.to_dict(), allow_nan=False)
    assert test(x, y // 3, rng=result.seed).to_dict() == result.to_dict()


@with_own
def test_own_module_is_copied_seeded_and_leaves_torchs_generator_alone(rng, test):
    own = nn.Sequential(nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 2)).double()
    x, y = rng.standard_normal((2, 40, 3))
    weights, state = own[3].weight.clone(), torch.get_rng_state()
    first = test(x, y, own, rng=0)
    assert torch.equal(torch.get_rng_state(), state) and torch.equal(own[3].weight, weights) and own.training
    torch.rand(1)
    assert test(x, y, own, rng=0).statistic == first.statistic


@with_own
@pytest.mark.parametrize(
    "own, message",
    [
        (nn.Linear(7, 1), r"fails on a batch of shape \(8, 3\)"),
        (nn.Sequential(nn.Linear(3, 1), nn.BatchNorm1d(1, track_running_stats=False)), "rest of its batch"),
        (nn.LSTM(3, 1), "must return a tensor"),
        ("resnet", "must be a torch.nn.Module"),
    ],
)
def test_unusable_modules(rng, test, own, message):
    with pytest.raises(ts.InputError, match=message):
        test(*rng.standard_normal((2, 20, 3)), own, rng=0)


@pytest.mark.parametrize("test", [deep, classify, tuned], ids=["deep", "classifier", "tuned"])
def test_rows_that_move_between_passes_are_refused(rng, test):
    def shuffled_at_each_reading():
        steady = da.from_array(rng.standard_normal((60, 3)), chunks=(30, 3))
        return steady.map_blocks(lambda rows: rng.permutation(rows), dtype=float)

    with pytest.raises(ts.InputError, match="persist"):
        test(shuffled_at_each_reading(), shuffled_at_each_reading(), rng=0)


def test_divergence_is_reported(rng):
    class Fragile(nn.Linear):
        def forward(self, rows):
            return super().forward(rows) * (np.nan if self.training else 1)

    result = classify(*rng.standard_normal((2, 20, 3)), classifier=Fragile(3, 1), rng=0)
    assert "diverged" in result.notes[0] and result.history.best_step == 0


@pytest.mark.parametrize("test", [deep, classify])
@pytest.mark.parametrize(
    "option", [{"train_share": 0.1}, {"train_share": 1}, {"patience": 0}, {"batch_size": 1}, {"channel_axis": 1}]
)
def test_bad_options(rng, test, option):
    with pytest.raises(ts.InputError, match=next(iter(option))):
        test(*rng.standard_normal((2, 20, 3)), **option)


@pytest.mark.parametrize("route", ["quadratic", "linear"])
def test_optimize_finds_a_fine_difference_in_chunked_data(rng, route):
    x, y = (da.from_array(10 * rng.integers(0, 6, 400) + s * rng.standard_normal(400), chunks=150) for s in (1, 0.4))
    result = tuned(x, y, kernel=[lambda a, b: a @ b.T, ts.Gaussian()], route=route, rng=0)
    assert result.reject and result.kernel.bandwidth < 2


def test_optimize_needs_something_to_choose(rng):
    with pytest.raises(ts.InputError, match="no bandwidth"):
        tuned(*rng.standard_normal((2, 20, 3)), kernel=lambda a, b: a @ b.T)
