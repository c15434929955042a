"""False alarms, power and wrongly named columns of `given=` and `paired=`. guide/designs shows the results.

    python benchmarks/designs.py [contexts_unchanged | contexts_changed | pairs] [--fresh] [--most-trials N]

In every problem the context, or the spread between pairs, is what a plain comparison would see. With `change`, one
column differs beyond that. The census comes from the folder named by TWOSAMPLE_DATA.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import ROOT, run_studies
from problems import Rng, table
from scipy import special

import twosample_nb as ts
from twosample_nb.core.options import Array
from twosample_nb.experiments.runner import Experiment, Outcome, Setting

FOLDER = ROOT / "nbs" / "evaluation" / "results" / "designs"
ROWS = 300  # in each sample
Frames = tuple[pd.DataFrame, pd.DataFrame]


def frames(contexts: Array, outcomes: Array) -> Frames:
    """Two tables from arrays (2, rows, columns). The first outcome is the one that may have changed."""
    names = [f"context {j}" for j in range(contexts.shape[2])] + ["target"]
    names += [f"other {j}" for j in range(1, outcomes.shape[2])]
    x, y = np.concatenate([contexts, outcomes], axis=2)
    return pd.DataFrame(x, columns=names), pd.DataFrame(y, columns=names)


def one_context(rng: Rng, change: bool) -> Frames:
    """The context moves by 0.8, and four columns follow it along a curve. One then moves by 0.4 of its noise."""
    contexts = rng.normal(np.reshape([0, 0.8], (2, 1, 1)), size=(2, ROWS, 1))
    outcomes = rng.normal(contexts + np.sin(2 * contexts), 0.5, (2, ROWS, 4))
    outcomes[1, :, 0] += 0.2 * change
    return frames(contexts, outcomes)


def five_contexts(rng: Rng, change: bool) -> Frames:
    """The contexts differ in a spread and in a correlation, and in no mean."""
    c = rng.standard_normal((2, ROWS, 5))
    c[1, :, 0] *= 1.5
    c[1, :, 2] = c[1, :, 1:3] @ [0.6, 0.8]
    outcomes = rng.normal(np.dstack([c[..., 3], np.abs(c[..., 0]), c[..., 1] * c[..., 2]]), 0.7)
    outcomes[1, :, 0] += 0.3 * change
    return frames(c, outcomes)


def noise_follows_context(rng: Rng, change: bool) -> Frames:
    """The context sets the spread of three columns. One then widens by 40%."""
    contexts = np.stack([rng.beta(a, 5 - a, (ROWS, 2)) for a in (2, 3)])
    outcomes = rng.normal(0, np.exp(2 * contexts[..., :1]), (2, ROWS, 3))
    outcomes[1, :, 0] *= 1 + 0.4 * change
    return frames(contexts, outcomes)


def census_by_age_and_sex(rng: Rng, change: bool) -> Frames:
    """1,000 census records go to x or y by age and sex alone. Then 30% of y work ten hours more."""
    names = {0: "context age", 9: "context sex", 12: "target"}
    rows = table("adult.data").drop(columns=2).rename(columns=names).sample(1000, random_state=rng)
    odds = (rows["context age"] - 38) / 12 + (rows["context sex"] == "Female") - 0.3
    is_y = rng.random(len(rows)) < special.expit(odds)
    rows["target"] += 10 * change * (is_y & (rng.random(len(rows)) < 0.3))
    return rows[~is_y], rows[is_y]


def close_pairs(rng: Rng, change: bool) -> Frames:
    """100 pairs whose two rows differ by heavy-tailed noise of scale 0.01. One column moves by that much."""
    outcomes = rng.lognormal(size=(100, 4)) + 0.01 * rng.standard_t(3, (2, 100, 4))
    outcomes[1, :, 0] += 0.01 * change
    return frames(np.zeros((2, 100, 0)), outcomes)


CONTEXTS = (one_context, five_contexts, noise_follows_context, census_by_age_and_sex)
PROBLEMS: dict[str, Callable[[Rng, bool], Frames]] = {each.__name__: each for each in (*CONTEXTS, close_pairs)}


def draw(rng: Rng, problem: str, change: bool) -> Frames:
    return PROBLEMS[problem](rng, change)


def trial(x: pd.DataFrame, y: pd.DataFrame, rng: int, n_resamples: int) -> Outcome:
    """The verdict, and whether the target or any other column was named."""
    given = [name for name in x.columns if str(name).startswith("context")]
    options: dict[str, Any] = {"given": given} if given else {"paired": True}
    result = ts.compare(x, y, n_resamples=n_resamples, rng=rng, **options)
    named = set(result.columns.index[result.columns.pvalue <= result.alpha])
    tally = {"pvalue": result.pvalue, "target": int("target" in named), "other": int(bool(named - {"target"}))}
    return Outcome(result.reject, {**tally, "any": int(bool(named))})


def study(name: str, problems: list[str], changes: list[bool], n_resamples: int, trials: int) -> Experiment:
    settings: list[Setting] = [{"problem": problem, "change": change} for problem in problems for change in changes]
    methods = {"compare": partial(trial, n_resamples=n_resamples)}
    return Experiment(name, f"compare with {n_resamples} resamples, at alpha = 0.05.", draw, settings, methods, trials)


STUDIES = [
    study("contexts_unchanged", [each.__name__ for each in CONTEXTS], [False], 99, 500),
    study("contexts_changed", [each.__name__ for each in CONTEXTS], [True], 999, 200),
    study("pairs", ["close_pairs"], [False, True], 99, 500),
]

if __name__ == "__main__":
    run_studies(STUDIES, FOLDER)
