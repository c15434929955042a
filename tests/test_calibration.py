"""The check of false alarms can fail, and seldom does so wrongly."""

import numpy as np
import pytest
from calibration import assert_calibrated


def trials_to_pass(excess, seed):
    """The trials that a test with `excess` times the nominal rate took to pass, or NaN if it failed."""
    try:
        return assert_calibrated(lambda rng: min(1, rng.random() / excess), seed=seed)
    except AssertionError:
        return np.nan


def test_half_as_many_false_alarms_again_are_caught_four_times_in_five():
    assert np.isnan([trials_to_pass(1.5, seed) for seed in range(200)]).mean() >= 0.8


def test_a_test_that_seldom_or_never_rejects_is_caught():
    assert np.isnan([trials_to_pass(1 / 3, seed) for seed in range(200)]).mean() >= 0.8
    with pytest.raises(AssertionError, match="0 false alarms"):
        assert_calibrated(lambda rng: 1.0)
    assert assert_calibrated(lambda rng: 1.0, is_exact=False)


def test_an_exact_test_passes_in_few_trials():
    trials = [trials_to_pass(1, seed) for seed in range(200)]
    assert np.isnan(trials).sum() <= 2 and np.nanmean(trials) < 100


@pytest.mark.parametrize("found", [True, np.False_, np.nan, 1.5])
def test_only_p_values_are_counted(found):
    with pytest.raises(AssertionError, match="not a p-value"):
        assert_calibrated(lambda rng: found)
