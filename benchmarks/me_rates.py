"""How often the ME and SCF tests reject with their defaults, with and without a difference. Nothing is timed."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch
from harness import figure, store
from scipy import stats

from twosample_nb.experiments.toys import TOYS, gaussian_mean_difference, gaussian_variance_difference
from twosample_nb.methods.me import me_test
from twosample_nb.methods.power import sample_size
from twosample_nb.methods.scf import scf_test

ALPHA = 0.01
TESTS: dict[str, Callable[..., Any]] = {"me_test": me_test, "scf_test": scf_test}


def power_trial(toy: str, rows: int, scale: float, offset: float, trial: int) -> tuple[bool, bool]:
    """Whether the test rejects, and whether the locations stray furthest from the centre in the first column."""
    rng = np.random.default_rng([1, trial])
    x, y = (sample * scale + offset for sample in TOYS[toy](rows, rng=rng))
    result = me_test(x, y, alpha=ALPHA, rng=rng)
    return result.reject, np.abs(result.locations - offset).mean(axis=0).argmax() == 0


def level_trial(test: str, n: int, m: int, trial: int) -> tuple[bool, bool]:
    """Whether the test rejects on five standard normal columns, and whether it took the chi-square null."""
    rng = np.random.default_rng([2, n, trial])
    result = TESTS[test](rng.standard_normal((n, 5)), rng.standard_normal((m, 5)), alpha=ALPHA, rng=rng)
    return result.reject, result.null == "chi2"


def planning_trial(draw: Callable[..., Any], pilot: int, trial: int) -> tuple[float, int]:
    """The power in ten studies of the size that one pilot advises, and that size."""
    rng = np.random.default_rng([3, trial])
    rows = sample_size(*draw(pilot, 10, rng=rng), rng=rng)
    return sum(me_test(*draw(rows, 10, rng=rng), n_resamples=199, rng=rng).reject for _ in range(10)) / 10, rows


def main() -> None:
    figures = []
    with ProcessPoolExecutor(torch.get_num_threads(), get_context("spawn"), torch.set_num_threads, (1,)) as pool:

        def means(trial: Callable[[int], Any], count: int) -> Any:
            return np.mean(list(pool.map(trial, range(count), chunksize=5)), axis=0)

        for toy, rows, units in (("GMD", 2000, "d = 100"), ("GVD", 4000, "d = 50")):
            for scale, offset, moved in ((1, 0, ""), (300, 10_000, ", times 300 plus 10,000")):
                power, pointed = means(partial(power_trial, toy, rows, scale, offset), 50)
                what = f"me_test on {toy}, {units}, {rows:,} rows a side{moved}, 50 trials"
                figures.append(figure(f"{what}: power at alpha = {ALPHA}", power, "", least=0.9))
                figures.append(figure("the same: locations point at the first column", pointed, "", least=0.9))
        for test in TESTS:
            for n, m, count in ((20, 20, 400), (90, 24, 400), (5000, 5000, 200)):
                rate, chi2 = means(partial(level_trial, test, n, m), count)
                what = f"{test} on SG, d = 5, {n:,} + {m:,} rows, {count} trials, {chi2:.0%} by chi-square"
                bound = float(stats.binom.ppf(0.999, count, ALPHA)) / count
                figures.append(figure(f"{what}: false alarms at alpha = {ALPHA}", rate, "", most=bound))
        for toy, draw, pilot in (("GMD", gaussian_mean_difference, 300), ("GVD", gaussian_variance_difference, 1500)):
            power, rows = means(partial(planning_trial, draw, pilot), 10)
            what = f"sample_size for power 0.8 on {toy}, d = 10, 10 pilots of {pilot:,} a side, 10 studies each"
            figures.append(figure(f"{what}: power reached, at {rows:.0f} rows on average", power, ""))
    store("me_rates", figures)


if __name__ == "__main__":
    main()
