"""How often causes, impact, change points and sameness are right on problems with a known answer.

    python benchmarks/questions.py [PROBLEM ...]

Each problem takes a generator and returns its scores, which are averaged over the trials. Real data comes from the
folder named by TWOSAMPLE_DATA.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from dependence import Rng, memory, table
from harness import RESULTS
from sklearn.ensemble import HistGradientBoostingRegressor

import twosample_nb as ts

Scores = dict[str, float]
INPUTS = ["hr", "workingday", "weathersit", "temp", "hum", "windspeed", "yr"]


@cache
def wines() -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["TWOSAMPLE_DATA"], "tables/winequality-red.csv"), sep=";").drop_duplicates()


def halves(rng: Rng, rows: pd.DataFrame, n: int, keep: Any = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two samples without a common row. `keep` gives each row's chance of being allowed into y."""
    rows = rows.sample(frac=1, random_state=rng).reset_index(drop=True)
    rest = rows[n:] if keep is None else rows[n:][rng.random(len(rows) - n) < keep(rows[n:])]
    return rows[:n], rest[:n]


def hires() -> pd.DataFrame:
    return table("bike_hour.csv")[[*INPUTS, "cnt"]]


def f1(x: pd.DataFrame, y: pd.DataFrame, true: set[str], rng: Rng) -> Scores:
    found = set(ts.compare(x, y, rng=rng).causes.index)
    return {"F1": 2 * len(found & true) / (len(found) + len(true))}


def causes_of_warmer_hours(rng: Rng) -> Scores:
    return f1(*halves(rng, hires(), 1500, lambda rows: rows.temp**2), {"temp"}, rng)


def causes_of_rain_and_other_units(rng: Rng) -> Scores:
    x, y = halves(rng, hires(), 1500, lambda rows: np.where(rows.weathersit > 1, 1, 0.3))
    return f1(x, y.assign(windspeed=1.852 * y.windspeed), {"weathersit", "windspeed"}, rng)


def causes_of_shuffled_acidity(rng: Rng) -> Scores:
    x, y = halves(rng, wines(), 670)
    return f1(x, y.assign(pH=rng.permutation(y.pH)), {"pH"}, rng)


@cache
def hire_model() -> tuple[Any, pd.DataFrame]:
    rows = hires().sample(frac=1, random_state=0)
    return HistGradientBoostingRegressor(max_iter=40, random_state=0).fit(rows[INPUTS][:5000], rows.cnt[:5000]), rows[
        5000:
    ]


def harm(rng: Rng, keep: Any, damage: Callable[[pd.DataFrame], pd.DataFrame]) -> Scores:
    model, rows = hire_model()
    x, y = halves(rng, rows, 2000, keep)
    true = np.abs(model.predict(inputs := damage(y[INPUTS])) - y.cnt).mean()
    found = ts.impact(model, x, inputs, target="cnt", metric="mae", rng=rng)
    return {"relative error": abs(found.estimate / true - 1), "interval holds": found.low <= true <= found.high}


def impact_of_warmer_hours(rng: Rng) -> Scores:
    return harm(rng, lambda rows: rows.temp**2, lambda y: y)


def impact_of_a_capped_temperature(rng: Rng) -> Scores:
    return harm(rng, None, lambda y: y.assign(temp=y.temp.clip(upper=0.4)))


def impact_of_partly_shuffled_hours(rng: Rng) -> Scores:
    return harm(rng, None, lambda y: y.assign(hr=y.hr.mask(rng.random(len(y)) < 0.6, rng.permutation(y.hr))))


def points(rows: Any, true: Sequence[int], rng: Rng) -> Scores:
    """Whether there are as many points as there should be, each within 3% of the length, and in its interval."""
    found = ts.change_points(rows, rng=rng).points
    if len(found) != len(true) or not true:
        return {"right": len(found) == len(true)}
    holds = (found.low <= true) & (found.high >= true)
    return {"right": (abs(found.row - true) <= 0.03 * len(rows)).all(), "interval holds": holds.mean()}


def points_of_stronger_wines(rng: Rng) -> Scores:
    rows = wines().sample(frac=1, random_state=rng).reset_index(drop=True)
    return points(rows.assign(alcohol=rows.alcohol + 0.5 * (rows.index >= 900)), [900], rng)


def points_of_a_noisy_spell(rng: Rng) -> Scores:
    rows = memory(rng, 3000, 5, 0.5)
    rows[1000:1600, 2] *= 1.7
    return points(rows, [1000, 1600], rng)


def no_points_in_shuffled_wines(rng: Rng) -> Scores:
    return points(wines().sample(frac=1, random_state=rng), [], rng)


def no_points_in_long_memory(rng: Rng) -> Scores:
    return points(memory(rng, 2000, 3, 0.9), [], rng)


def no_points_in_short_memory(rng: Rng) -> Scores:
    return points(memory(rng, 600, 10, 0.3), [], rng)


def sameness_at_the_margin(rng: Rng) -> Scores:
    x, y = rng.random((2, 1000))
    return {"called the same": bool(ts.compare(x < 0.45, y < 0.55, same_within=0.1, n_resamples=19, rng=rng).same)}


def sameness_of_equal_hours(rng: Rng) -> Scores:
    return {
        "called the same": bool(ts.compare(*halves(rng, hires(), 2000), same_within=0.1, n_resamples=19, rng=rng).same)
    }


TRIALS = {"causes": 10, "impact": 20, "points": 30, "no": 100, "sameness": 200}
PROBLEMS = {name: each for name, each in dict(globals()).items() if "_" in name and name.split("_")[0] in TRIALS}


def main() -> None:
    path = RESULTS / "questions.json"
    for name in sys.argv[1:] or PROBLEMS:
        trials = TRIALS[name.split("_")[0]]
        scores = pd.DataFrame([PROBLEMS[name](np.random.default_rng(seed)) for seed in range(trials)], dtype=float)
        print(name, row := {**scores.mean().round(3).to_dict(), "trials": trials}, flush=True)
        stored = (json.loads(path.read_text()) if path.exists() else {}) | {name.replace("_", " "): row}
        path.write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
