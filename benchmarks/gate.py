"""A check, in a few minutes, that a change to `compare` has cost no power, level or speed.

    python benchmarks/gate.py [--record] [power] [level] [speed]

`--record` stores today's figures. Without it, the script fails if a figure is worse than the stored one by more than
twice the error of their difference. Real data comes from the folder named by TWOSAMPLE_DATA.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import problems
from harness import RESULTS, seconds
from scipy import stats

import twosample_nb as ts

RECORD = RESULTS / "gate.json"
Figures = Iterator[tuple[str, float, float]]  # what is measured, its value, and its standard error
TIMING_ERROR = 0.07  # relative, between runs on a quiet machine


def two(x: Any, y: Any, rng: int, **options: Any) -> bool:
    return ts.compare(x, y, n_resamples=199, rng=rng, **options).reject


def many(x: Any, y: Any, rng: int) -> bool:
    return ts.compare_many({"x": x, "y": y}, n_resamples=199, rng=rng).reject


def rate(test: Callable[..., bool], family: Mapping[str, problems.Problem], trials: int) -> tuple[float, float]:
    """The mean rate of rejection over a family of problems, and its standard error."""
    rates = np.array(
        [np.mean([test(*draw(np.random.default_rng([7, k])), k) for k in range(trials)]) for draw in family.values()]
    )
    return float(rates.mean()), float(np.sqrt((rates * (1 - rates)).sum() / trials) / len(rates))


def power() -> Figures:
    yield "compare, standard problems", *rate(two, problems.STANDARD, 20)
    yield "compare, published problems", *rate(two, problems.PUBLISHED, 40)
    yield "compare_many, published problems", *rate(many, problems.PUBLISHED, 40)


def level() -> Figures:
    def unequal(rng: problems.Rng, rows: int) -> problems.Pair:
        return rng.lognormal(size=(rows, 3)), rng.lognormal(size=(rows // 4, 3))

    family = {"quadratic": partial(unequal, rows=80), "linear": partial(unequal, rows=1200)}
    yield "compare, false alarms", *rate(two, family, 150)


def speed() -> Figures:
    def ratio(what: str, ours: Callable[[], object], other: Callable[[], object]) -> tuple[str, float, float]:
        value = seconds(ours, 5) / seconds(other, 5)
        return what, value, TIMING_ERROR * value

    x, y = np.random.default_rng(0).standard_normal((2, 300_000, 20))
    yield ratio("300,000 rows a side, over KS", lambda: two(x, y, 0), lambda: stats.ks_2samp(x, y))
    yield ratio("200 rows a side, over a sort of 300,000", lambda: two(x[:200], y[:200], 0), lambda: np.sort(x, axis=0))
    sites = dict(enumerate(np.split(x[:20_000], 20)))
    yield ratio(
        "20 samples, over two", lambda: ts.compare_many(sites, rng=0), lambda: ts.compare(x[:10_000], y[:10_000], rng=0)
    )


PARTS = {"power": (power, -1), "level": (level, 1), "speed": (speed, 1)}  # with the sign of a change for the worse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all of them if none is named")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    stored, has_failed = json.loads(RECORD.read_text()) if RECORD.exists() else {}, False
    for figures, sign in (PARTS[name] for name in options.parts or PARTS):
        for what, value, error in figures():
            old, old_error = stored.get(what, (value, error))
            is_worse = sign * (value - old) > 2 * np.hypot(error, old_error)
            print(f"{what}: {value:.3f} +- {error:.3f}, stored {old:.3f}{'  WORSE' * bool(is_worse)}", flush=True)
            stored[what], has_failed = (round(value, 4), round(error, 4)), has_failed or bool(is_worse)
    if options.record:
        RECORD.write_text(json.dumps(stored, indent=1) + "\n")
    sys.exit(has_failed and not options.record)


if __name__ == "__main__":
    main()
