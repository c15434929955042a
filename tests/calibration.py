"""The binomial bound that every null calibration check uses."""

import numpy as np
from scipy import stats


def assert_level(reject, trials=200, alpha=0.05):
    """`reject(rng)` runs one null trial. A test of exact level fails this check once in a thousand."""
    count = sum(bool(reject(np.random.default_rng([11, trial]))) for trial in range(trials))
    assert count <= stats.binom.ppf(0.999, trials, alpha), f"{count} false alarms in {trials} trials"
