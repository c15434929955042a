"""Problems that no weight, constant or choice of components was tuned on. Keep it so: only report on them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from problems import Pair, Problem, Rng, cluttered, damaged, mismatched, normal, thinned

from twosample_nb.core.options import Array


def tilt(columns: int, ratio: Callable[[Array], Array], n: int = 400) -> Problem:
    """Gaussian columns, whose density in y is multiplied by `ratio`."""

    def problem(rng: Rng) -> Pair:
        rows = rng.standard_normal((4 * n, columns))
        return rng.standard_normal((n, columns)), thinned(rng, rows, ratio(rows), n)

    return problem


def modes_in_a_row(rng: Rng) -> Pair:
    """Six modes along a diagonal, which lean the other way in y."""
    (x, y), places = normal(rng, 300, 2), rng.integers(6, size=(2, 300, 1))
    return x @ [[1, 0.2], [0, 1]] + places[0] * [7, 4], y @ [[1, -0.2], [0, 1]] + places[1] * [7, 4]


def one_flatter_mode(rng: Rng) -> Pair:
    (x, y), centres, (of_x, of_y) = (
        normal(rng, 400, 3),
        10 * rng.standard_normal((4, 3)),
        rng.integers(4, size=(2, 400)),
    )
    return x + centres[of_x], y * np.where((of_y == 0)[:, None], [1.4, 1, 0.6], 1) + centres[of_y]


def noisier_helix(rng: Rng) -> Pair:
    turn, noise = rng.uniform(0, 12, (2, 300)), rng.standard_normal((2, 300, 3)) * np.reshape([0.1, 0.125], (2, 1, 1))
    return tuple(np.dstack([np.cos(turn), np.sin(turn), turn / 4]) + noise)


def sharper_cross(rng: Rng) -> Pair:
    along, noise = normal(rng, 300, 2)
    slopes = rng.choice([-1, 1], (2, 300))
    return tuple(np.dstack([along.T, slopes * along.T + noise.T * [[0.2], [0.14]]]))


def spread_follows_a_flag(rng: Rng) -> Pair:
    flags, values = rng.random((2, 400)) < 0.5, rng.standard_normal((2, 400))
    values[1] *= np.where(flags[1], 1.2, 0.8)
    return tuple(np.dstack([flags, values]))


def beside_related_columns(problem: Problem) -> Problem:
    """The problem beside four columns that are correlated with each other, and one that has two modes."""

    def wider(rng: Rng) -> Pair:
        def others(n: int) -> Array:
            related = rng.standard_normal((n, 1)) + 0.6 * rng.standard_normal((n, 4))
            return np.column_stack([related, rng.normal(6 * rng.integers(2, size=n))])

        return tuple(pd.DataFrame(np.hstack([side, others(len(side))])) for side in problem(rng))

    return wider


CLEAN: dict[str, Problem] = {
    "tilted_column": tilt(1, lambda v: 1 + 0.35 * np.cos(3 * v[:, 0] + 1)),
    "tilted_pair": tilt(2, lambda v: 1 + 0.45 * np.sin(1.6 * (v[:, 0] - v[:, 1]))),
    "a_ridge": tilt(2, lambda v: 1 + 1.5 * np.exp(-np.square(v[:, 1] - v[:, 0] ** 2 + 1) / 0.2)),
    **{
        each.__name__: each
        for each in (modes_in_a_row, one_flatter_mode, noisier_helix, sharper_cross, spread_follows_a_flag)
    },
}
HELD_OUT: dict[str, Problem] = {
    **CLEAN,
    **{f"{name}, 3 unrelated": cluttered(each) for name, each in CLEAN.items()},
    **{f"{name}, 5 related": beside_related_columns(each) for name, each in CLEAN.items()},
    "flights_earlier": damaged("nyc_flights.csv.zip", "dep_delay", lambda rng, v: v - 1, 200),
    "bikes_mismatched": damaged("bike_hour.csv", "atemp", mismatched(0.05), 200),
    "wine_more_acid": damaged(
        "winequality-white.csv", "fixed acidity", lambda rng, v: v * rng.uniform(1, 1.04, len(v)), 200
    ),
}
