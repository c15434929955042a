"""How often causes, impact, change points and sameness are right on problems with a known answer.

    python benchmarks/questions.py [PROBLEM ...]

Each problem takes a generator and returns its scores, which are averaged over the trials. `question_peers.py` gives
the same problems to other tools. Real data comes from the folder named by TWOSAMPLE_DATA.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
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


HARMS: dict[str, tuple[Any, Callable[[Rng, pd.DataFrame], pd.DataFrame]]] = {  # who is in y, and what is done to it
    "impact_of_warmer_hours": (lambda rows: rows.temp**2, lambda rng, y: y),
    "impact_of_a_capped_temperature": (None, lambda rng, y: y.assign(temp=y.temp.clip(upper=0.4))),
    "impact_of_partly_shuffled_hours": (
        None,
        lambda rng, y: y.assign(hr=y.hr.mask(rng.random(len(y)) < 0.6, rng.permutation(y.hr))),
    ),
}


def harmed(name: str, rng: Rng) -> tuple[Any, pd.DataFrame, pd.DataFrame, float]:
    """The model, labelled x, the inputs of y, and the true mean absolute error there."""
    (model, rows), (keep, damage) = hire_model(), HARMS[name]
    x, y = halves(rng, rows, 2000, keep)
    inputs = damage(rng, y[INPUTS])
    return model, x, inputs, np.abs(model.predict(inputs) - y.cnt).mean()


def harm(name: str, rng: Rng) -> Scores:
    model, x, inputs, true = harmed(name, rng)
    found = ts.impact(model, x, inputs, target="cnt", metric="mae", rng=rng)
    return {"relative error": abs(found.estimate / true - 1), "interval holds": found.low <= true <= found.high}


def stronger_wines(rng: Rng) -> tuple[Any, list[int]]:
    rows = wines().sample(frac=1, random_state=rng).reset_index(drop=True)
    return rows.assign(alcohol=rows.alcohol + 0.5 * (rows.index >= 900)), [900]


def noisy_spell(rng: Rng) -> tuple[Any, list[int]]:
    rows = memory(rng, 3000, 5, 0.5)
    rows[1000:1600, 2] *= 1.7
    return rows, [1000, 1600]


SEQUENCES: dict[str, Callable[[Rng], tuple[Any, list[int]]]] = {  # the rows, and their true change points
    "points_of_stronger_wines": stronger_wines,
    "points_of_a_noisy_spell": noisy_spell,
    "no_points_in_shuffled_wines": lambda rng: (wines().sample(frac=1, random_state=rng), []),
    "no_points_in_long_memory": lambda rng: (memory(rng, 2000, 3, 0.9), []),
    "no_points_in_short_memory": lambda rng: (memory(rng, 600, 10, 0.3), []),
}


def are_right(found: Sequence[int], true: Sequence[int], rows: int) -> bool:
    """Whether there are as many points as there should be, each within 3% of the length."""
    return len(found) == len(true) and bool((np.abs(np.subtract(found, true)) <= 0.03 * rows).all())


def points(name: str, rng: Rng) -> Scores:
    rows, true = SEQUENCES[name](rng)
    found = ts.change_points(rows, rng=rng).points
    scores: Scores = {"right": are_right(found.row.tolist(), true, len(rows))}
    if true and len(found) == len(true):
        scores["interval holds"] = ((found.low <= true) & (found.high >= true)).mean()
    return scores


def sameness_at_the_margin(rng: Rng) -> Scores:
    x, y = rng.random((2, 1000))
    return {"called the same": bool(ts.compare(x < 0.45, y < 0.55, same_within=0.1, n_resamples=19, rng=rng).same)}


def sameness_of_equal_hours(rng: Rng) -> Scores:
    return {
        "called the same": bool(ts.compare(*halves(rng, hires(), 2000), same_within=0.1, n_resamples=19, rng=rng).same)
    }


TRIALS = {"causes": 10, "impact": 20, "points": 30, "no": 100, "sameness": 200}
PROBLEMS: dict[str, Callable[[Rng], Scores]] = {
    **{
        each.__name__: each
        for each in (causes_of_warmer_hours, causes_of_rain_and_other_units, causes_of_shuffled_acidity)
    },
    **{name: partial(harm, name) for name in HARMS},
    **{name: partial(points, name) for name in SEQUENCES},
    **{each.__name__: each for each in (sameness_at_the_margin, sameness_of_equal_hours)},
}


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
