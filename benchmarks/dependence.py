"""How often `compare` is right with no options when rows depend on each other, or only look as if they did.

    python benchmarks/dependence.py [PROBLEM ...]

Each problem takes a generator and a `change` of 0 or 1, and returns x, y and the options that someone who knew the
data would give. Real data comes from the folder named by TWOSAMPLE_DATA.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import RESULTS
from scipy.signal import lfilter

import twosample_nb as ts

Rng = np.random.Generator
Case = tuple[Any, Any, dict[str, Any]]
NULL_TRIALS, TRIALS = 200, 100
ROWS = {"independent": True}


@cache
def table(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["TWOSAMPLE_DATA"], "tables", name))


def hours() -> pd.DataFrame:
    rows = table("nyc_weather.csv").query("origin == 'LGA'")
    return rows[["temp", "dewp", "wind_speed"]].assign(time=pd.to_datetime(rows.time_hour))


def memory(rng: Rng, rows: int, columns: int, kept: float) -> Any:
    """Series of variance 1, in which each row keeps this share of the last."""
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=(rows + 500, columns)), axis=0)[500:]


def long_memory(rng: Rng, change: int) -> Case:
    return memory(rng, 1500, 3, 0.9), memory(rng, 1500, 3, 0.9) + [0.7 * change, 0, 0], {"block_size": 100}


def short_memory_in_many_columns(rng: Rng, change: int) -> Case:
    return memory(rng, 500, 20, 0.2), memory(rng, 500, 20, 0.2) + 0.4 * change * np.eye(20)[0], {"block_size": 10}


def memory_in_the_spread(rng: Rng, change: int) -> Case:
    x, y = (rng.normal(size=(1000, 3)) * np.exp(0.7 * memory(rng, 1000, 1, 0.95)) for _ in "xy")
    return x, y + [0.3 * change, 0, 0], {"block_size": 100}


def runs_without_a_key(rng: Rng, change: int) -> Case:
    who = [np.repeat(np.arange(600), rng.geometric(0.15, 600))[:600] + first for first in (0, 600)]
    x, y = (rng.normal(size=(1200, 3))[own] + 0.7 * rng.normal(size=(600, 3)) for own in who)
    return x, y + [0.9 * change, 0, 0], {"groups": who}


def real_hours_by_week(rng: Rng, change: int) -> Case:
    rows = hours()[::4]
    week = ((rows.time - rows.time.min()).dt.days // 7).to_numpy()
    in_y = (rng.permutation(week.max() + 1) % 2 == 0)[week]
    y = rows[in_y].assign(wind_speed=rows.wind_speed[in_y] * (1 + 0.2 * change))
    return rows[~in_y], y, {"groups": (week[~in_y], week[in_y]), "ignore": "time"}


def real_flights_by_day(rng: Rng, change: int) -> Case:
    flights = table("nyc_flights.csv.zip")
    rows = flights[flights.month.isin(rng.choice(12, 2, replace=False) + 1)].sample(3000, random_state=rng)
    rows = rows[["dep_delay", "air_time", "carrier"]].assign(date=pd.to_datetime(rows[["year", "month", "day"]]))
    day = pd.factorize(rows.date)[0]
    in_y = (rng.permutation(day.max() + 1) % 2 == 0)[day]
    return rows[~in_y], rows[in_y].assign(dep_delay=rows.dep_delay[in_y] + 1.5 * change), {"groups": "date"}


def new_patients(rng: Rng, change: int) -> Case:
    who = rng.integers([[0], [100]], [[100], [200]], (2, 500))
    pulse = rng.normal(size=200)[who] + 0.6 * rng.normal(size=(2, 500)) + [[0], [0.55 * change]]
    x, y = (pd.DataFrame({"name": np.char.add("p", who[k].astype(str)), "pulse": pulse[k]}) for k in (0, 1))
    return x, y, {"groups": "name"}


def the_same_stores(rng: Rng, change: int) -> Case:
    store, level = rng.integers(40, size=(2, 800)), rng.normal(size=40) + 0.5 * rng.normal(size=(2, 40))
    sales = np.take_along_axis(level, store, axis=1) + rng.normal(size=(2, 800)) + [[0], [0.45 * change]]
    x, y = (pd.DataFrame({"store": np.char.add("s", store[k].astype(str)), "sales": sales[k]}) for k in (0, 1))
    return x, y, {"groups": "store"}


def sorted_by_two_columns(rng: Rng, change: int) -> Case:
    def sample(shift: float) -> pd.DataFrame:
        grade, age = rng.integers(6, size=400), rng.integers(20, 70, 400)
        pay = grade + np.sqrt(age) + rng.normal(shift, 1, 400)
        return pd.DataFrame({"grade": np.array([*"abcdef"])[grade], "age": age, "pay": pay}).sort_values(
            ["grade", "age"]
        )

    return sample(0), sample(0.35 * change), ROWS


def sorted_by_an_unseen_column(rng: Rng, change: int) -> Case:
    x, y = np.sort(rng.normal(size=(2, 400, 1)), axis=1) * [1, 0.5, 0] + rng.normal(size=(2, 400, 3))
    return x, y + [0, 0, 0.28 * change], ROWS


def real_hours_by_coin(rng: Rng, change: int) -> Case:
    start, in_y = rng.integers(7000), rng.random(1000) < 0.5
    rows = hours()[start : start + 1000]
    return rows[~in_y], rows[in_y].assign(temp=rows.temp[in_y] + change), ROWS


def a_label_with_many_values(rng: Rng, change: int) -> Case:
    def sample(tilt: float) -> pd.DataFrame:
        shares = np.where(np.arange(100) < 10, 1 + tilt, 1)
        product = rng.choice(100, 1200, p=shares / shares.sum())
        return pd.DataFrame({"product_id": np.char.add("k", product.astype(str)), "price": rng.normal(np.cos(product))})

    return sample(0), sample(1.5 * change), ROWS


PROBLEMS = [
    long_memory,
    short_memory_in_many_columns,
    memory_in_the_spread,
    runs_without_a_key,
    real_hours_by_week,
    real_flights_by_day,
    new_patients,
    the_same_stores,
    sorted_by_two_columns,
    sorted_by_an_unseen_column,
    real_hours_by_coin,
    a_label_with_many_values,
]


def rate(problem: Callable[[Rng, int], Case], change: int, is_told: bool = False) -> float:
    """The share of trials that reject."""
    cases = (problem(np.random.default_rng([change, k]), change) for k in range(TRIALS if change else NULL_TRIALS))
    found = (
        ts.compare(x, y, n_resamples=199, rng=k, **told if is_told else {}) for k, (x, y, told) in enumerate(cases)
    )
    return float(np.mean([result.reject for result in found]))


def main() -> None:
    path = RESULTS / "dependence.json"
    for problem in (each for each in PROBLEMS if each.__name__ in sys.argv[1:] or not sys.argv[1:]):
        row = {"false alarms": rate(problem, 0), "power": rate(problem, 1), "told": rate(problem, 1, is_told=True)}
        print(problem.__name__, row, flush=True)
        stored = (json.loads(path.read_text()) if path.exists() else {}) | {problem.__name__.replace("_", " "): row}
        names = (each.__name__.replace("_", " ") for each in PROBLEMS)
        path.write_text(json.dumps({name: stored[name] for name in names if name in stored}, indent=1) + "\n")


if __name__ == "__main__":
    main()
