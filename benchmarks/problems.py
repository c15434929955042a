"""Problems for judging a default test. Each takes a generator and returns (x, y).

`STANDARD` holds the 14 problems on which other tools were measured, `PUBLISHED` four from other papers, and `FURTHER`
other kinds of difference. `cluttered` puts a problem into a table with unrelated columns. Real data comes from the
folder named by TWOSAMPLE_DATA.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from twosample_nb.core.options import Array
from twosample_nb.core.sources import rows_of
from twosample_nb.experiments import datasets

Rng = np.random.Generator
Pair = tuple[Any, Any]
Problem = Callable[[Rng], Pair]


@cache
def images(name: str) -> tuple[Array, Array]:
    loaded = getattr(datasets, name)()
    return loaded.images.astype("float32") / 255, loaded.labels


@cache
def table(name: str) -> pd.DataFrame:
    """A table of distinct rows."""
    options: dict[str, dict[str, Any]] = {
        "winequality-white.csv": {"sep": ";"},
        "adult.data": {"header": None, "skipinitialspace": True, "na_values": "?"},
        "nyc_flights.csv.zip": {"usecols": [4, 5, 8, 9, 11, 12, 13, 14, 15]},
        "bike_hour.csv": {"usecols": range(2, 17)},
    }
    return pd.read_csv(Path(os.environ["TWOSAMPLE_DATA"], "tables", name), **options[name]).drop_duplicates()


@cache
def papers() -> pd.DataFrame:
    loaded = datasets.nips_abstracts()
    return loaded[loaded["abstract"].str.len() > 200]


def draw(rng: Rng, pool: Any, n: int) -> Any:
    return rows_of(pool, rng.choice(len(pool), n, replace=False))


def halves(rng: Rng, pool: Any, n: int) -> Pair:
    rows = draw(rng, pool, 2 * n)
    return rows[:n], rows[n:]


def tilted(rng: Rng, pool: Any, weights: Any, n: int) -> Pair:
    """x is drawn evenly from the pool, and y from the other rows with these weights."""
    chances = np.array(weights, dtype=float)
    first = rng.choice(len(pool), n, replace=False)
    chances[first] = 0
    return rows_of(pool, first), rows_of(pool, rng.choice(len(pool), n, replace=False, p=chances / chances.sum()))


def normal(rng: Rng, n: int, d: int) -> Pair:
    x, y = rng.standard_normal((2, n, d))
    return x, y


# The standard problems. `n` and `strength` give weaker versions for larger samples.


def one_mean(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    x, y = normal(rng, n, 50)
    return x, y + 0.4 * strength * (np.arange(50) == 0)


def all_means(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    x, y = normal(rng, n, 50)
    return x, y + 0.07 * strength


def one_variance(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    x, y = normal(rng, n, 50)
    return x, y * np.where(np.arange(50) == 0, np.sqrt(2) ** strength, 1)


def all_variances(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    x, y = normal(rng, n, 50)
    return x, y * 1.03**strength


def one_correlation(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    (x, y), r = normal(rng, n, 10), 0.35 * strength
    y[:, 1] = r * y[:, 0] + np.sqrt(1 - r**2) * y[:, 1]
    return x, y


def quiet_direction(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    x, y = rng.standard_normal((2, n, 1)) + 0.2 * rng.standard_normal((2, n, 10))
    return x, y + 0.03 * strength * np.tile([1, -1], 5)


def blobs(rng: Rng, n: int = 300, strength: float = 1) -> Pair:
    (x, y), r = normal(rng, n, 2), 0.8 * strength
    centres = 10.0 * rng.integers(0, 3, (2, n, 2))
    return x + centres[0], y @ np.linalg.cholesky([[1, r], [r, 1]]).T + centres[1]


def small_cluster(rng: Rng, n: int = 300, strength: float = 1) -> Pair:
    (x, y), count = normal(rng, n, 10), rng.binomial(n, 0.04 * strength)
    y[:count] = rng.standard_normal(10) + 0.3 * y[:count]
    return x, rng.permutation(y)


def mixed_units(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    (x, y), units = normal(rng, n, 10), np.logspace(-2, 3, 10)
    return x * units, (y + 0.35 * strength * (np.arange(10) == 0)) * units


def heavy_tails(rng: Rng, n: int = 200, strength: float = 1) -> Pair:
    x, y = rng.standard_t(2, (2, n, 10))
    return x, y + 0.35 * strength * (np.arange(10) < 3)


@cache
def _wine(grade: int) -> Array:
    wine = np.unique(table("winequality-white.csv").to_numpy(), axis=0)
    return wine[wine[:, -1] == grade, :-1]


def wine_grades(rng: Rng, n: int = 40, strength: float = 1) -> Pair:
    if strength == 1:
        return draw(rng, _wine(6), n), draw(rng, _wine(7), n)
    x, y, other = (rng.choice(_wine(grade), n) for grade in (6, 6, 7))  # with replacement: there are few wines
    return x, np.where(rng.random((n, 1)) < strength, other, y)


def digits_generated(rng: Rng) -> Pair:
    return draw(rng, images("mnist")[0], 100), draw(rng, images("generated_digits")[0], 100)


def digits_without_zero(rng: Rng) -> Pair:
    pixels, labels = images("mnist")
    first, rest = np.split(rng.permutation(len(pixels)), [150])
    return pixels[first], pixels[rest[labels[rest] != 0][:150]]


def photos_blurred(rng: Rng) -> Pair:
    x, y = halves(rng, images("cifar10")[0], 100)
    y[:, 1:-1, 1:-1] = 0.8 * y[:, 1:-1, 1:-1] + 0.05 * (
        y[:, 2:, 1:-1] + y[:, :-2, 1:-1] + y[:, 1:-1, 2:] + y[:, 1:-1, :-2]
    )
    return x, y


# Further problems


def one_column(sample: Callable[[Rng, Array], Array], n: int = 250, d: int = 8) -> Problem:
    """Gaussian columns, of which the first in y is passed through `sample`."""

    def problem(rng: Rng) -> Pair:
        x, y = normal(rng, n, d)
        y[:, 0] = sample(rng, y[:, 0])
        return x, y

    return problem


def changed(change: Callable[[Rng, Array], Array], n: int, d: int) -> Problem:
    """Gaussian columns, with `change` applied to y."""

    def problem(rng: Rng) -> Pair:
        x, y = normal(rng, n, d)
        return x, change(rng, y)

    return problem


def edited(name: str, edit: Callable[[Rng, Array], Array], n: int = 100) -> Problem:
    """Two draws of images, with `edit` applied to y."""

    def problem(rng: Rng) -> Pair:
        x, y = halves(rng, images(name)[0], n)
        return x, edit(rng, y).astype("float32")

    return problem


def signs(rng: Rng, n: int, plus: float = 0.5) -> Array:
    return np.where(rng.random(n) < plus, 1, -1)


def first(values: Array, y: Array) -> Array:
    """y with its first column replaced."""
    return np.column_stack([values, y[:, 1:]])


def factor_shift(rng: Rng) -> Pair:
    factors, loadings = rng.standard_normal((2, 150, 5)), rng.standard_normal((5, 100))
    factors[1, :, 0] += 0.42
    x, y = factors @ loadings + 2 * rng.standard_normal((2, 150, 100))
    return x, y


def looser_relation(rng: Rng) -> Pair:
    x, y = normal(rng, 150, 8)
    return first(x[:, 1:4].sum(axis=1) + 0.2 * x[:, 0], x), first(y[:, 1:4].sum(axis=1) + 0.27 * y[:, 0], y)


def weaker_factor(rng: Rng) -> Pair:
    (x, y), loadings, shared = normal(rng, 200, 20), signs(rng, 20), rng.standard_normal((2, 200, 1))
    return 0.6 * shared[0] * loadings + 0.8 * x, 0.52 * shared[1] * loadings + 0.854 * y


def mixture_weights(rng: Rng) -> Pair:
    (x, y), centres = normal(rng, 200, 12), 2 * rng.standard_normal((8, 12))
    return x + centres[rng.choice(8, 200)], y + centres[rng.choice(8, 200, p=[0.245] + [0.755 / 7] * 7)]


def rings(rng: Rng) -> Pair:
    x, y = normal(rng, 200, 3)
    radii = rng.integers(1, 4, (2, 200, 1)) + np.reshape([0.1, 0.22], (2, 1, 1)) * rng.standard_normal((2, 200, 1))
    return tuple(r * z / np.linalg.norm(z, axis=1, keepdims=True) for r, z in zip(radii, (x, y), strict=True))


def counts(rng: Rng) -> Pair:
    rates = np.geomspace(0.1, 10, 15)
    return rng.poisson(rates, (200, 15)), rng.poisson(rates * np.where(np.arange(15) % 5 == 2, 1.22, 1), (200, 15))


def categories(rng: Rng, levels: int, wobble: float, n: int = 300) -> Pair:
    chances = np.exp(wobble * signs(rng, levels))
    frames = [pd.DataFrame(side).assign(shop=rng.choice(list("abcd"), n)) for side in normal(rng, n, 4)]
    kinds = rng.choice(levels, n), rng.choice(levels, n, p=chances / chances.sum())
    return tuple(frame.assign(kind=kind.astype(str)) for frame, kind in zip(frames, kinds, strict=True))


def informative_gaps(rng: Rng) -> Pair:
    x, y = normal(rng, 250, 6)
    x[rng.random(250) < 0.2, 0], y[y[:, 1] + 2.2 * rng.standard_normal(250) > 2.03, 0] = np.nan, np.nan
    return x, y


def adult_tilted(rng: Rng) -> Pair:
    adult = table("adult.data")
    return tilted(rng, adult.drop(columns=14), 1 + 1.6 * (adult[14] == ">50K"), 200)


def adult_corner(rng: Rng) -> Pair:
    adult = table("adult.data")
    return tilted(rng, adult, 1 + 2.2 * ((adult[9] == "Female") & (adult[0] > 45)), 250)


def flights_tilted(rng: Rng) -> Pair:
    flights = table("nyc_flights.csv.zip")[::10]
    return tilted(rng, flights.drop(columns="origin"), 1 + 1.8 * (flights["origin"] == "JFK"), 250)


def bikes_by_year(rng: Rng) -> Pair:
    bikes = table("bike_hour.csv")
    return tuple(draw(rng, bikes[bikes["yr"] == year].drop(columns="yr"), 80) for year in (0, 1))


def topic_share(rng: Rng) -> Pair:
    weights = 1 + 4 * papers()["title"].str.contains("(?i)kernel|margin|support vector")
    return tuple(side.tolist() for side in tilted(rng, papers()["abstract"].to_numpy(), weights, 120))


def papers_by_year(rng: Rng) -> Pair:
    years = papers()["year"]
    return tuple(draw(rng, papers()["abstract"][years.between(a, a + 4)].to_numpy(), 60).tolist() for a in (2004, 2010))


def class_share(name: str, label: int, weight: float, n: int) -> Problem:
    return lambda rng: tilted(rng, images(name)[0], np.where(images(name)[1] == label, weight, 1), n)


def some(rng: Rng, y: Array, share: float) -> Array:
    """A mask that picks whole rows of y."""
    return (rng.random(len(y)) < share).reshape(-1, *[1] * (y.ndim - 1))


def patch(rng: Rng, y: Array, share: float) -> Array:
    """A grey square on a share of the images."""
    marked = y.copy()
    marked[:, 8:14, 18:24] = 0.5
    return np.where(some(rng, y, share), marked, y)


def unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def thinned(rng: Rng, rows: Array, density: Array, n: int) -> Array:
    """The first n rows that survive with a chance in proportion to `density`."""
    return rows[rng.random(len(rows)) * density.max() < density][:n]


def wave(rng: Rng, n: int, d: int, periods: float, height: float) -> Pair:
    rows, phases = rng.random((3 * n, d)), rng.uniform(0, 2 * np.pi, d)
    density = 1 + height * np.sin(2 * np.pi * periods * rows + phases).prod(axis=1)
    return rng.random((n, d)), thinned(rng, rows, density, n)


def wider_mode_of_three(rng: Rng) -> Pair:
    (x, y), centres, (of_x, of_y) = normal(rng, 300, 5), 6 * rng.standard_normal((3, 5)), rng.integers(3, size=(2, 300))
    return x + centres[of_x], y * np.where(of_y == 0, 1.17, 1)[:, None] + centres[of_y]


def shared_correlation(rng: Rng, before: float, after: float) -> Pair:
    shares = np.reshape([before, after], (2, 1, 1))
    own, shared = rng.standard_normal((2, 150, 300)), rng.standard_normal((2, 150, 1))
    return tuple(np.sqrt(shares) * shared + np.sqrt(1 - shares) * own)


def shell(rng: Rng, d: int, radius: float, thickness: float) -> Pair:
    (x, y), noise = normal(rng, 150, d), rng.standard_normal((2, 150, 1))
    return unit(x) * (1 + 0.01 * noise[0]), unit(y) * (radius + thickness * noise[1])


def spiral(rng: Rng) -> Pair:
    turn, noise = rng.uniform(3, 12, (2, 250, 1)), rng.standard_normal((2, 250, 2))
    return tuple(turn * np.dstack([np.cos(turn), np.sin(turn)]) + noise * np.reshape([0.25, 0.42], (2, 1, 1)))


def admixture(d: int, shift: float, scale: float) -> Problem:
    def mix(rng: Rng, y: Array) -> Array:
        return np.where(some(rng, y, 0.04), scale * y + shift * unit(rng.standard_normal(d)), y)

    return changed(mix, 300, d)


def jitter(rng: Rng, y: Array, share: float) -> Array:
    """A share of the images, each rolled by up to a pixel along each axis."""
    return np.where(some(rng, y, share), [np.roll(image, rng.integers(-1, 2, 2), (0, 1)) for image in y], y)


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


def damaged(name: str, column: Any, damage: Callable[[Rng, Any], Any], n: int) -> Problem:
    """Two draws from a real table, with `damage` applied to one column of y."""

    def problem(rng: Rng) -> Pair:
        x, y = (side.reset_index(drop=True) for side in halves(rng, table(name), n))
        y[column] = damage(rng, y[column])
        return x, y

    return problem


def mismatched(share: float) -> Callable[[Rng, Any], Any]:
    return lambda rng, values: np.where(rng.random(len(values)) < share, rng.permutation(values), values)


def cluttered(problem: Problem, columns: int = 3) -> Problem:
    """The problem beside unrelated readings, amounts and labels, in turn. Each column has its own unit."""

    def wider(rng: Rng) -> Pair:
        x, y = problem(rng)
        rows = pd.DataFrame(np.vstack([x, y]) * 10.0 ** rng.integers(-2, 3, x.shape[1])).add_prefix("v")
        kinds: list[Callable[[int], Array]] = [
            rng.standard_normal,
            lambda n: rng.lognormal(3, 1, n).round(2),
            lambda n: rng.choice(["web", "app", "shop"], n, p=[0.6, 0.3, 0.1]),
        ]
        rows = rows.assign(**{f"other {k}": kinds[k % 3](len(rows)) for k in range(columns)})
        return rows[: len(x)], rows[len(x) :].reset_index(drop=True)

    return wider


# Problems from other people's papers


def perturbed_uniform(rng: Rng, d: int, height: float) -> Pair:
    """Schrab et al.: along each axis two cells, each with a smooth rise and fall, and a random sign for each cell."""
    rows, cell_signs = rng.random((2000, d)), rng.choice([-1, 1], [2] * d)
    quarter, place = np.divmod(4 * rows, 1)
    bumps = (-1) ** quarter * np.exp(1 - 1 / (4 * place * (1 - place)).clip(1e-12))
    density = 1 + height * cell_signs[tuple((quarter // 2).astype(int).T)] * bumps.prod(axis=1)
    return rng.random((500, d)), thinned(rng, rows, density, 500)


def one_wider_mode(rng: Rng) -> Pair:
    """Biggs et al.: Gaussians at the four corners of a square, one of them 1.6 times as wide in y."""
    (x, y), corners = normal(rng, 500, 2), rng.choice([-20, 20], (2, 500, 2))
    return x + corners[0], y * np.where((corners[1] < 0).all(axis=1, keepdims=True), 1.6, 1) + corners[1]


def nine_blobs(rng: Rng) -> Pair:
    """Liu et al.: a grid of Gaussians, tilted in y. As in their code, rows multiply the lower Cholesky factor."""
    (x, y), places = normal(rng, 180, 2), rng.integers(3, size=(2, 180, 2))
    tilts = np.r_[-np.linspace(2 / 3, 13 / 15, 4), 0, np.linspace(2 / 3, 13 / 15, 4)][places[1] @ [3, 1]]
    tilted_y = np.column_stack([y[:, 0] + tilts * y[:, 1], np.sqrt(1 - tilts**2) * y[:, 1]])
    return 0.03**0.5 * x + places[0], 0.03**0.5 * tilted_y + places[1]


PUBLISHED: dict[str, Problem] = {
    "perturbed_line": partial(perturbed_uniform, d=1, height=0.3),
    "perturbed_square": partial(perturbed_uniform, d=2, height=0.6),
    "one_wider_mode": one_wider_mode,
    "nine_blobs": nine_blobs,
}
SCALABLE = [one_mean, all_means, one_variance, all_variances, one_correlation, quiet_direction, blobs, small_cluster,
            mixed_units, heavy_tails, wine_grades]  # fmt: skip
STANDARD: dict[str, Problem] = {
    each.__name__: each for each in (*SCALABLE, digits_generated, digits_without_zero, photos_blurred)
}
FURTHER: dict[str, Problem] = {
    "skew": one_column(lambda rng, v: (rng.gamma(2, size=len(v)) - 2) / 2**0.5),
    "two_modes": one_column(lambda rng, v: 0.87 * signs(rng, len(v)) + 0.49 * v),
    "peaked": one_column(lambda rng, v: rng.laplace(size=len(v)) / 2**0.5, n=400),
    "clipped": one_column(lambda rng, v: np.minimum(v, 1.5)),
    "default_value": one_column(lambda rng, v: np.where(some(rng, v, 0.09), 0, v)),
    "outliers": one_column(lambda rng, v: np.where(some(rng, v, 0.06), 5 + v, v)),
    "more_gaps": one_column(lambda rng, v: np.where(some(rng, v, 0.04), np.nan, v)),
    "one_column_alone": one_column(lambda rng, v: v + 0.45, n=60, d=1),
    "five_means": changed(lambda rng, y: y + 0.22 * signs(rng, 40) * (np.arange(40) < 5), 200, 40),
    "scattered_means": changed(lambda rng, y: y + 0.075 * rng.standard_normal(300), 100, 300),
    "scattered_variances": changed(lambda rng, y: y * np.exp(0.07 * rng.standard_normal(30)), 200, 30),
    "faint_correlations": changed(lambda rng, y: (y + 0.2 * rng.standard_normal((len(y), 1))) / 1.04**0.5, 200, 20),
    "new_factor": changed(lambda rng, y: y + 0.28 * rng.standard_normal((len(y), 1)) * signs(rng, 20), 200, 20),
    "shared_scale": changed(lambda rng, y: y * np.exp(0.17 * rng.standard_normal((len(y), 1)) - 0.029), 200, 15),
    "parabola": changed(lambda rng, y: first(0.9 * y[:, 0] + 0.3 * (y[:, 1] ** 2 - 1), y), 250, 6),
    "funnel": changed(lambda rng, y: first(y[:, 0] * np.exp(0.35 * y[:, 1] - 0.12), y), 250, 6),
    "checkerboard": changed(
        lambda rng, y: first(abs(y[:, 0]) * np.sign(y[:, 1] * y[:, 2]) * signs(rng, len(y), 0.7), y), 250, 6
    ),
    "near_copies": changed(
        lambda rng, y: np.where(some(rng, y, 0.25), y[rng.choice(20, len(y))] + 0.1 * y, y), 150, 10
    ),
    "few_against_many": lambda rng: (rng.standard_normal((1000, 10)), rng.normal([0.65] + [0] * 9, size=(30, 10))),
    **{each.__name__: each for each in (factor_shift, looser_relation, weaker_factor, mixture_weights, rings, counts)},
    "wave_in_a_line": partial(wave, n=400, d=1, periods=5, height=0.38),
    "wave_in_a_square": partial(wave, n=400, d=2, periods=1.5, height=0.6),
    "wave_in_a_cube": partial(wave, n=500, d=3, periods=1, height=0.8),
    "two_means": changed(lambda rng, y: y + 0.27, 150, 2),
    "two_variances": changed(lambda rng, y: 1.22 * y, 150, 2),
    "new_shared_correlation": partial(shared_correlation, before=0, after=0.002),
    "higher_shared_correlation": partial(shared_correlation, before=0.3, after=0.318),
    "larger_shell": partial(shell, d=10, radius=1.0035, thickness=0.01),
    "thicker_shell": partial(shell, d=3, radius=1, thickness=0.013),
    "far_admixture": admixture(20, shift=4.5, scale=1),
    "wide_admixture": admixture(20, shift=0, scale=1.6),
    **{each.__name__: each for each in (wider_mode_of_three, spiral)},
    "few_levels": partial(categories, levels=5, wobble=0.32),
    "many_levels": partial(categories, levels=80, wobble=0.55),
    **{each.__name__: each for each in (informative_gaps, adult_tilted, adult_corner, flights_tilted, bikes_by_year)},
    **{f"{each.__name__}_among_others": cluttered(each) for each in (noisier_wave, thicker_moons, three_flags)},
    "wine_stronger": damaged(
        "winequality-white.csv", "alcohol", lambda rng, v: v + 0.2 * rng.random(len(v)) + 0.03, 200
    ),
    "wine_mismatched": damaged("winequality-white.csv", "density", mismatched(0.12), 200),
    "bikes_mismatched": damaged("bike_hour.csv", "hum", mismatched(0.5), 250),
    "adult_mismatched": damaged("adult.data", 0, mismatched(0.4), 250),
    **{each.__name__: each for each in (topic_share, papers_by_year)},
    "photos_noisy": edited("cifar10", lambda rng, y: (y + 0.008 * rng.standard_normal(y.shape)).clip(0, 1)),
    "photos_tinted": edited("cifar10", lambda rng, y: y * [1.03, 1, 1]),
    "photos_faded": edited("cifar10", lambda rng, y: 0.05 + 0.9 * y),
    "photos_patched": edited("cifar10", partial(patch, share=0.3)),
    "photos_more_ships": class_share("cifar10", 8, 6, 120),
    "digits_shifted": edited("mnist", lambda rng, y: np.where(some(rng, y, 0.35), np.roll(y, 1, axis=2), y)),
    "digits_jittered": edited("mnist", partial(jitter, share=0.2)),
    "photos_jittered": edited("cifar10", partial(jitter, share=0.3)),
    "digits_thickened": edited(
        "mnist", lambda rng, y: np.where(some(rng, y, 0.2), ndimage.grey_dilation(y, (1, 2, 1)), y)
    ),
    "clothes_mirrored": edited("fashion_mnist", lambda rng, y: np.where(some(rng, y, 0.25), y[:, :, ::-1], y)),
    "clothes_more_bags": class_share("fashion_mnist", 8, 3, 120),
}
LOW_DIMENSIONAL: dict[str, Problem] = {
    **PUBLISHED,
    "blobs": blobs,
    "thicker_shell": partial(shell, d=3, radius=1, thickness=0.014),
}
