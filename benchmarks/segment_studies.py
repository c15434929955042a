"""Simulations of `r.segments` and `r.effect`: faults found, segments named in vain, and the interval's coverage.

    python benchmarks/segment_studies.py [--fresh] [NAME ...]

Real data comes from the folder named by TWOSAMPLE_DATA.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd
from problems import Pair, Rng, halves
from scipy import special

import twosample_nb as ts
from twosample_nb.components.marginals import a_column
from twosample_nb.experiments.runner import Experiment, Outcome

FOLDER = harness.ROOT / "nbs" / "evaluation" / "results" / "segments"
CENSUS = ["age", "work", "weight", "education", "years", "marital", "job", "role", "race", "sex", "gain", "loss",
          "hours", "country", "income"]  # fmt: skip
FLIGHTS = ["sched_dep_time", "dep_delay", "arr_delay", "air_time", "distance", "carrier", "origin", "dest"]


@cache
def table(name: str) -> pd.DataFrame:
    """The census, or the flights of the first quarter."""
    folder = Path(os.environ["TWOSAMPLE_DATA"], "tables")
    if name == "census":
        census = pd.read_csv(folder / "adult.data", names=CENSUS, skipinitialspace=True, na_values="?")
        return census.drop(columns="weight")
    return pd.read_csv(folder / "nyc_flights.csv.zip").query("month <= 3")[FLIGHTS]


# The table, the rows of each sample, the segment, the column and what is added to it.
FAULTS = {
    "late at one airport": ("flights", 12_000, "carrier == 'AA' and origin == 'EWR'", "arr_delay", 15),
    "longer evening flights": ("flights", 4000, "dest == 'ATL' and sched_dep_time >= 1600", "air_time", 20),
    "hours of one job": ("census", 3000, "job == 'Sales' and sex == 'Female'", "hours", 8),
}


def faulty(rng: Rng, problem: str) -> Pair:
    name, n, rule, column, step = FAULTS[problem]
    x, y = halves(rng, table(name), n)
    return (x, y.assign(**{column: y[column] + step * y.eval(rule)})), (column, y.eval(rule).to_numpy())


def located(samples: Pair, fault: tuple[str, Any], rng: int, n_resamples: int = 999) -> Outcome:
    result, (column, changed), is_found = ts.compare(*samples, n_resamples=n_resamples, rng=rng), fault, False
    if len(result.segments):
        named = result.segment_rows(0)[1]
        is_found = result.segments.column[0] == column and 2 * (named & changed).sum() >= (named | changed).sum()
    return Outcome(bool(is_found), {"detected": int(result.detected), "segments": len(result.segments)})


FOUND = Experiment(
    "faults_found",
    "compare with its defaults. The first segment has the right column, and an intersection over union of 0.5 or more.",
    faulty,
    [{"problem": problem} for problem in FAULTS],
    {"compare": located},
    50,
)

LABELS = {
    "census": ["work", "education", "marital", "job", "role", "race", "sex"],
    "flights": ["carrier", "origin", "dest"],
}
NUMBERS = {"census": ["age", "hours"], "flights": FLIGHTS[:5]}


def random_fault(rng: Rng, data: str, shift: float) -> Pair:
    """A random column moves by `shift` standard deviations in 1.5% to 6% of the rows, named by two labels."""
    (x, y), changed = halves(rng, table(data), 3000), np.zeros(3000, bool)
    while not 0.015 < changed.mean() < 0.06:
        labels = y[list(rng.choice(LABELS[data], 2, replace=False))]
        changed = (labels == labels.iloc[rng.integers(len(y))]).all(axis=1).to_numpy()
    column = rng.choice(NUMBERS[data])
    return (x, y.assign(**{column: y[column] + round(shift * x[column].std()) * changed})), (column, changed)


RANDOM = Experiment(
    "random_faults",
    "The same with 199 resamples, for a shift of a random column inside a random segment of two labels.",
    random_fault,
    [{"data": data, "shift": shift} for data in LABELS for shift in (0.6, 1)],
    {"compare": partial(located, n_resamples=199)},
    50,
)

EVERYWHERE: dict[str, Callable[[Rng, pd.DataFrame], pd.DataFrame]] = {
    "a column shifts": lambda rng, y: y.assign(arr_delay=y.arr_delay + 15),
    "a column changes units": lambda rng, y: y.assign(distance=y.distance * 1.609),
    "a column gains noise": lambda rng, y: y.assign(air_time=y.air_time + rng.normal(0, 40, len(y))),
    "a column loses values": lambda rng, y: y.assign(air_time=y.air_time.mask(rng.random(len(y)) < 0.2)),
    "a label becomes rarer": lambda rng, y: y[(y.origin != "JFK") | (rng.random(len(y)) < 0.3)],
}


def changed_everywhere(rng: Rng, change: str) -> Pair:
    x, y = halves(rng, table("flights"), 1000)
    return x, EVERYWHERE[change](rng, y)


def names_a_segment(x: Any, y: Any, rng: int) -> Outcome:
    result = ts.compare(x, y, components=[a_column], n_resamples=199, rng=rng)
    return Outcome(len(result.segments) > 0, {"detected": int(result.detected), "segments": len(result.segments)})


IN_VAIN = Experiment(
    "false_segments",
    "Any segment is named at alpha = 0.05, though 1,000 + 1,000 flights differ only by a change of the whole table.",
    changed_everywhere,
    [{"change": change} for change in EVERYWHERE],
    {"compare": names_a_segment},
    100,
)


def with_known_auc(rng: Rng, change: str, n: int, d: int, size: float) -> Pair:
    """Normal samples, and the best possible AUC."""
    x, y = rng.standard_normal((2, n, d))
    if change == "spread":
        return (x, y * np.r_[size, np.ones(d - 1)]), 2 * np.arctan(size) / np.pi
    if change == "parity":  # in y, the product of the first three columns is positive
        y[:, 0] *= np.sign(y[:, :3].prod(axis=1))
        return (x, y), 0.75
    shift = np.eye(d)[0] if change == "one mean" else np.full(d, d**-0.5)
    return (x, y + size * shift), special.ndtr(size / 2**0.5)


def covers(samples: Pair, best: float, rng: int) -> Outcome:
    effect = ts.compare(*samples, components=[a_column], n_resamples=19, rng=rng).effect
    tally = {"auc": effect.auc, "width": effect.high - effect.low, "best": best, "too high": int(effect.low > best)}
    return Outcome(bool(effect.low <= best <= effect.high), tally)


COVERAGE = Experiment(
    "effect_coverage",
    "The 95% interval of the effect holds the best possible AUC, for n + n normal rows in d columns.",
    with_known_auc,
    [
        {"change": change, "n": n, "d": d, "size": size}
        for change, n, d, size in [
            ("one mean", 50, 5, 0),
            ("one mean", 50, 5, 1),
            ("one mean", 90, 20, 0.5),
            ("all means", 50, 20, 1),
            ("spread", 50, 5, 2),
            ("parity", 200, 10, 1),
        ]
    ],
    {"compare": covers},
    lambda _, setting: 20 if setting["change"] == "parity" else 200,
)

STUDIES = [FOUND, RANDOM, COVERAGE, IN_VAIN]

if __name__ == "__main__":
    harness.run_studies(STUDIES, FOLDER)
