"""Power curves for the page "Which test should I use?": each test and option, on five kinds of difference."""

from collections.abc import Callable
from functools import partial

import numpy as np
from harness import RESULTS, run_studies

import twosample_nb as ts
from twosample_nb.core.options import Array
from twosample_nb.experiments.contenders import RESAMPLES, Method, on_half
from twosample_nb.experiments.runner import Experiment, Setting
from twosample_nb.experiments.toys import blobs, same_gaussian

FOLDER = RESULTS.parent / "studies"


def shift(rng: np.random.Generator, n: int, columns: int, size: float) -> tuple[Array, Array]:
    x, y = same_gaussian(n, columns, rng=rng)
    y[:, 0] += size
    return x, y


def spread(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    x, y = same_gaussian(n, 20, rng=rng)
    y[:, 0] *= 1.7
    return x, y


def cluster(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    x, y = same_gaussian(n, 5, rng=rng)
    moved = rng.random(n) < 0.08
    y[moved] = 0.5 + 0.1 * y[moved]
    return x, y


SIZES = (100, 300)
PROBLEMS: dict[str, tuple[Callable[..., tuple[Array, Array]], tuple[int, ...]]] = {
    "shift in 1 of 10 columns": (partial(shift, columns=10, size=0.5), (100, 200, 400)),
    "shift in 1 of 200 columns": (partial(shift, columns=200, size=0.7), SIZES),
    "spread in 1 of 20 columns": (spread, SIZES),
    "small cluster": (cluster, SIZES),
    "blobs": (lambda rng, n: blobs(n, rng=rng), (200, 600)),
}
me_test = partial(ts.me_test, n_resamples=RESAMPLES)
METHODS: dict[str, Method] = {
    "ME full": me_test,
    "ME grid": partial(me_test, optimize="grid"),
    "ME none": partial(me_test, optimize="none"),
    "ME none, half the rows": on_half(partial(me_test, optimize="none")),
    "scf_test": partial(ts.scf_test, n_resamples=RESAMPLES),
    "mmd_test": partial(ts.mmd_test, n_resamples=RESAMPLES),
    "hotelling_test": lambda x, y, rng: ts.hotelling_test(x, y),
    "linear_mmd_test": ts.linear_mmd_test,
}


def trials(method: str, setting: Setting) -> int:
    problem, n = str(setting["problem"]), int(setting["n"])
    if method == "hotelling_test" and "200 columns" in problem and n <= 100:
        return 0  # it needs more rows than columns
    if method in ("ME grid", "ME none, half the rows") and "10 columns" not in problem:
        return 0
    return 100


STUDIES = [
    Experiment(
        "which_test",
        f"""Level 0.05, {RESAMPLES} resamples, n fresh rows a sample for every test. x is standard normal. y has 0.5
        added to one of 10 columns; or 0.7 added to one of 200; or one of 20 columns multiplied by 1.7; or 8% of its
        rows, of 5 columns, in a cluster at 0.5 with spread 0.1. Blobs is the toy problem.""",
        lambda rng, problem, n: PROBLEMS[problem][0](rng, n),
        [{"problem": problem, "n": n} for problem, (_, sizes) in PROBLEMS.items() for n in sizes],
        METHODS,
        trials,
    )
]

if __name__ == "__main__":
    run_studies(STUDIES, FOLDER)
