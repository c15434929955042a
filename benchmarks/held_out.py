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


def modes_on_a_circle(rng: Rng) -> Pair:
    (x, y), angles = normal(rng, 300, 2), 2 * np.pi * rng.integers(7, size=(2, 300)) / 7 + rng.random()
    centres = 12 * np.dstack([np.cos(angles), np.sin(angles)])
    return x + centres[0], y * [1.22, 0.82] + centres[1]


def one_mode_moves(rng: Rng) -> Pair:
    (x, y), centres, (of_x, of_y) = normal(rng, 300, 3), 9 * rng.standard_normal((5, 3)), rng.integers(5, size=(2, 300))
    return x + centres[of_x], y + centres[of_y] + 0.45 * (of_y == 0)[:, None]


def noisier_wave(rng: Rng) -> Pair:
    along, noise = rng.uniform(0, 10, (2, 250)), rng.standard_normal((2, 250)) * [[0.15], [0.21]]
    return tuple(np.dstack([along, np.sin(along) + noise]))


def thicker_moons(rng: Rng) -> Pair:
    angles, side = rng.uniform(0, np.pi, (2, 250)), rng.choice([-1, 1], (2, 250, 1))
    moons = side * np.dstack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
    return tuple(moons + rng.standard_normal((2, 250, 2)) * np.reshape([0.06, 0.085], (2, 1, 1)))


def three_flags(rng: Rng) -> Pair:
    flags = rng.random((2, 500, 3)) < 0.5
    flags[1, :, 2] = flags[1, :, 0] ^ flags[1, :, 1] ^ (rng.random(500) < 0.37)
    return tuple(flags.astype(float))


def beside_related_columns(problem: Problem) -> Problem:
    """The problem beside four columns that are correlated with each other, and one that has two modes."""

    def wider(rng: Rng) -> Pair:
        def others(n: int) -> Array:
            related = rng.standard_normal((n, 1)) + 0.6 * rng.standard_normal((n, 4))
            return np.column_stack([related, rng.normal(6 * rng.integers(2, size=n))])

        return tuple(pd.DataFrame(np.hstack([side, others(len(side))])) for side in problem(rng))

    return wider


CLEAN: dict[str, Problem] = {
    "tilted_column": tilt(1, lambda v: 1 + 0.32 * np.sin(2.5 * v[:, 0])),
    "tilted_pair": tilt(2, lambda v: 1 + 0.55 * np.sin(1.5 * v[:, 0]) * np.cos(2 * v[:, 1])),
    "a_dent": tilt(2, lambda v: 1 - 0.75 * np.exp(-np.square(v - [0.4, -0.3]).sum(axis=1) / 0.4)),
    **{each.__name__: each for each in (modes_on_a_circle, one_mode_moves, noisier_wave, thicker_moons, three_flags)},
}
HELD_OUT: dict[str, Problem] = {
    **CLEAN,
    **{f"{name}, 3 unrelated": cluttered(each) for name, each in CLEAN.items()},
    **{f"{name}, 5 related": beside_related_columns(each) for name, each in CLEAN.items()},
    "flights_longer": damaged("nyc_flights.csv.zip", "air_time", lambda rng, v: v + 4, 300),
    "flights_mismatched": damaged("nyc_flights.csv.zip", "arr_delay", mismatched(0.2), 300),
    "wine_sweeter": damaged("winequality-white.csv", "residual sugar", lambda rng, v: 1.08 * v, 200),
}
