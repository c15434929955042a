"""False alarms of every test and design on awkward data where nothing differs. `make check-level` runs this.

    python benchmarks/level.py [tests | compare | images] [--fresh] [--method NAME]

To check another test, add a line to TESTS or COMPARE. Another kind of data is a line in DATA, and another way in which
rows depend on each other is a function in DESIGNS. The images come from the folder named by TWOSAMPLE_DATA.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from harness import ROOT, run_studies
from scipy import signal, stats

import twosample_nb as ts
from twosample_nb.core.options import Array
from twosample_nb.experiments import datasets
from twosample_nb.experiments.levels import excesses, load_levels, outcome
from twosample_nb.experiments.runner import Experiment, Setting
from twosample_nb.methods.uae import uae_test

FOLDER = ROOT / "nbs" / "evaluation" / "results" / "levels"
COLUMNS = ["a", "b", "c"]
Rng: TypeAlias = np.random.Generator
Frames: TypeAlias = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Data:
    """What is done to each sample alike: `cells` changes its standard normal values, and `rows` picks its rows."""

    cells: Callable[[Rng, Array], Array] = lambda rng, z: z
    rows: Callable[[Rng, int], Array] = lambda rng, count: np.arange(count)
    sizes: tuple[int, int] = (24, 24)


DATA = {
    "Gaussian": Data(),
    "ties": Data(lambda rng, z: z.round()),
    "rare ones": Data(lambda rng, z: 1.0 * (z > 1.6), sizes=(24, 48)),
    "duplicates": Data(rows=lambda rng, count: np.sort(np.r_[:count, rng.choice(count, count // 5)])),
    "resampled": Data(rows=lambda rng, count: np.sort(rng.choice(count, count)), sizes=(32, 32)),
    "heavy tails": Data(lambda rng, z: stats.cauchy.ppf(stats.norm.cdf(z))),
    "unequal sizes, skewed": Data(lambda rng, z: np.exp(z), sizes=(16, 96)),
    "missing values": Data(lambda rng, z: np.where(rng.random(z.shape) < 0.2, np.nan, z)),
}


def normal(rng: Rng, count: int) -> pd.DataFrame:
    return pd.DataFrame(rng.standard_normal((count, len(COLUMNS))), columns=COLUMNS)


def independent(rng: Rng, n: int, m: int) -> Frames:
    return normal(rng, n), normal(rng, m)


def many_rows(rng: Rng, n: int, m: int) -> Frames:
    """Enough rows for the tests to take their large-sample nulls."""
    return independent(rng, 100 * n, 100 * m)


def groups(rng: Rng, n: int, m: int) -> Frames:
    """Rows of one group are alike. Groups hold four rows in x and two in y."""

    def sample(count: int, size: int, first: int) -> pd.DataFrame:
        who = np.repeat(np.arange(count), size)
        return (0.8 * normal(rng, count).to_numpy()[who] + 0.6 * normal(rng, len(who))).assign(who=who + first)

    return sample(n, 4, 0), sample(m, 2, n)


def series(rng: Rng, n: int, m: int) -> Frames:
    """Two stretches of series whose neighbouring rows have correlation 0.6."""
    rows = normal(rng, 10 * (n + m) + 100).apply(partial(signal.lfilter, [0.8], [1, -0.6]))
    return rows[50 : 50 + 10 * n], rows[-10 * m :]


def pairs(rng: Rng, n: int, m: int) -> Frames:
    """Row k of x is like row k of y."""
    shared = 0.8 * normal(rng, n)
    return shared + 0.6 * normal(rng, n), shared + 0.6 * normal(rng, n)


def confounded(rng: Rng, n: int, m: int) -> Frames:
    """The samples differ in age, and the other columns depend on age in the same way in both."""
    x, y = (
        (0.8 * normal(rng, len(age)) + 0.6 * age[:, None]).assign(age=age)
        for age in (rng.normal(0, 1, 3 * n), rng.normal(0.7, 1, 3 * m))
    )
    return x, y


def three_samples(rng: Rng, n: int, m: int) -> Frames:
    """Sites 0 and 1 are in x, and site 2 is y."""
    return normal(rng, 2 * n).assign(site=np.arange(2 * n) // n), normal(rng, m).assign(site=2)


DESIGNS = {
    design.__name__: design for design in (independent, many_rows, groups, series, pairs, confounded, three_samples)
}


def draw(rng: Rng, design: str, data: str) -> Frames:
    kind, samples = DATA[data], []
    seeds = np.repeat(rng.integers(2**32), 2) if design == "pairs" else rng.integers(2**32, size=2)  # pairs stay whole
    for frame, seed in zip(DESIGNS[design](rng, *kind.sizes), seeds, strict=True):
        frame = frame.assign(**dict(zip(COLUMNS, kind.cells(rng, frame[COLUMNS].to_numpy()).T, strict=True)))
        samples.append(frame.iloc[kind.rows(np.random.default_rng(seed), len(frame))].reset_index(drop=True))
    return samples[0], samples[1]


class Case:
    """A test with its options, the design that it is meant for, and its trials for each kind of data."""

    def __init__(self, test: Callable[..., Any], trials: int, design: str = "independent", **options: Any) -> None:
        self.test, self.trials, self.design, self.options = test, trials, design, options

    def __call__(self, x: Any, y: Any, rng: int) -> Any:
        resamples = {} if self.test is ts.hotelling_test else {"n_resamples": 99}
        return outcome(self.test(x, y, rng=rng, **resamples, **self.options).pvalue)


def on_sites(x: pd.DataFrame, y: pd.DataFrame, function: str, **options: Any) -> Any:
    """A test of three samples."""
    sites = {site: rows[COLUMNS] for site, rows in pd.concat([x, y]).groupby("site")}
    if function == "copying_test" and len(sites[0].drop_duplicates()) == 1:  # it refuses, which is no alarm
        return SimpleNamespace(pvalue=1.0)
    return getattr(ts, function)(*([sites] if function == "compare_many" else sites.values()), **options)


TESTS = {
    "hotelling_test": Case(ts.hotelling_test, 300),
    "hotelling_test, many rows": Case(ts.hotelling_test, 100, "many_rows"),
    "linear_mmd_test": Case(ts.linear_mmd_test, 300),
    "linear_mmd_test, many rows": Case(ts.linear_mmd_test, 100, "many_rows"),
    "mmd_test": Case(ts.mmd_test, 300),
    "mmd_test, linear route": Case(ts.mmd_test, 200, route="linear"),
    "mmd_test, whitened": Case(ts.mmd_test, 200, whiten=True),
    "mmd_test, SNTK": Case(ts.mmd_test, 200, kernel=ts.SNTK()),
    "mmd_test, optimised": Case(ts.mmd_test, 100, optimize=True),
    "me_test": Case(ts.me_test, 100),
    "me_test, many rows, not optimised": Case(ts.me_test, 100, "many_rows", optimize="none"),
    "scf_test": Case(ts.scf_test, 100),
    "scf_test, many rows, not optimised": Case(ts.scf_test, 100, "many_rows", optimize="none"),
    "deep_mmd_test, 10 steps": Case(ts.deep_mmd_test, 100, max_steps=10),
    "classifier_test, 10 steps": Case(ts.classifier_test, 100, max_steps=10),
}
COMPARE = {
    "compare": Case(ts.compare, 200),
    "compare, linear route": Case(ts.compare, 200, route="linear"),
    "compare, groups": Case(ts.compare, 200, "groups", groups="who"),
    "compare, blocks": Case(ts.compare, 200, "series", block_size=30),
    "compare, paired": Case(ts.compare, 200, "pairs", paired=True),
    "compare, given": Case(ts.compare, 200, "confounded", given=["age"]),
    "compare_many": Case(on_sites, 200, "three_samples", function="compare_many"),
    "copying_test": Case(on_sites, 200, "three_samples", function="copying_test"),
}
IMAGES = {
    "SNTK": Case(ts.mmd_test, 500, kernel=ts.SNTK()),
    "SCNTK": Case(ts.mmd_test, 200, kernel=ts.SCNTK()),
    "SCNTK, linear route": Case(ts.mmd_test, 200, kernel=ts.SCNTK(), route="linear"),
    "SCNTK, finite, width 32": Case(ts.mmd_test, 200, kernel=ts.SCNTK(form="finite", width=32)),
    "SCNTK, pooled": Case(ts.mmd_test, 200, kernel=ts.SCNTK(form="pooled")),
    "SCNTK, whitened": Case(ts.mmd_test, 200, kernel=ts.SCNTK(), whiten=True),
    "MMD-O": Case(ts.mmd_test, 200, optimize=True),
    "MMD-UAE": Case(uae_test, 200),
    "MMD-D, 10 steps": Case(ts.deep_mmd_test, 100, max_steps=10),
    "C2ST-L, 10 steps": Case(ts.classifier_test, 100, max_steps=10),
    "C2ST-S, 10 steps": Case(ts.classifier_test, 100, max_steps=10, score="label"),
}


def draw_arrays(rng: Rng, design: str, data: str) -> tuple[Array, Array]:
    x, y = draw(rng, design, data)
    return x.to_numpy(), y.to_numpy()


def crossed(name: str, cases: Mapping[str, Case], draw: Callable[..., Any], without: str = "") -> Experiment:
    """Each case on each kind of data in its design, except the kind called `without`."""

    def trials(method: str, setting: Setting) -> int:
        return cases[method].trials * (cases[method].design == setting["design"])

    settings = [{"design": design, "data": data} for design in DESIGNS for data in DATA if data != without]
    return Experiment(name, "Three columns without a difference, and 99 resamples.", draw, settings, cases, trials)


@cache
def mnist() -> Array:
    return datasets.mnist("test").images


def digits(rng: Rng, data: str) -> tuple[Array, Array]:
    drawn = mnist()[rng.choice(len(mnist()), 40, replace=False)]
    return drawn[:24], drawn[24:]


STUDIES = [
    crossed("tests", TESTS, draw_arrays, without="missing values"),  # these tests refuse them
    crossed("compare", COMPARE, draw),
    Experiment(
        "images",
        "24 + 16 of MNIST's 10,000 test images, drawn without replacement, and 99 resamples.",
        digits,
        [{"data": "MNIST"}],
        IMAGES,
        lambda method, setting: IMAGES[method].trials,
    ),
]

if __name__ == "__main__":
    run_studies(STUDIES, FOLDER)
    if len(found := excesses(load_levels(FOLDER))):
        sys.exit(f"Too many false alarms:\n{found.to_string()}")
    print("Every count of false alarms is within its bound.")
