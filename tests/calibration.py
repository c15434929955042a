"""Checks that a test raises as many false alarms as it promises."""

from itertools import count

import numpy as np

EXCESS, DEFICIT = 1.5, 3  # the factors by which a rate of false alarms is too high, and too low
MISS, FALSE_FAILURE = 0.15, 0.001  # bounds on the chances that such a test passes, and that a valid one fails


def assert_calibrated(pvalue, alpha=0.2, seed=11, is_exact=True):
    """Fail if `pvalue(rng)`, one null trial, is at most `alpha` too often or too seldom. Returns the trials used.

    This is Wald's sequential test of the binomial rate `alpha` against `EXCESS * alpha`: it runs trials until their
    likelihood ratio settles the matter. An exact test needs about 80 trials at alpha = 0.2, and 380 at 0.05.
    A permutation test is exact at 0.2 with 19 resamples. Check an approximate null at 0.05, as it errs in its tail.

    A test that never rejects raises no false alarms either, so the same is done against `alpha / DEFICIT`. Pass
    `is_exact=False` only for a test that is conservative by design.
    """
    ratios, alarms = {EXCESS: 1.0} | ({1 / DEFICIT: 1.0} if is_exact else {}), 0
    for trial in count(1):
        found = pvalue(np.random.default_rng([seed, trial]))
        assert not isinstance(found, bool | np.bool_) and 0 <= found <= 1, f"{found!r} is not a p-value"
        alarms += found <= alpha
        for factor in ratios:
            ratios[factor] *= factor if found <= alpha else (1 - factor * alpha) / (1 - alpha)
        assert max(ratios.values()) < 1 / FALSE_FAILURE, f"{alarms} false alarms in {trial} trials at alpha = {alpha}"
        if not (ratios := {factor: ratio for factor, ratio in ratios.items() if ratio > MISS}):
            return trial
