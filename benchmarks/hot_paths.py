"""Each hot path as a share of this machine's float32 matrix-product rate, or of its memory rate.

The work counted is what the formula needs: two operations per multiply-add in its matrix products, or one reading
of the input. Exponentials, searches and the rest count as overhead.
"""

import cProfile
import pstats
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import figure, seconds, store
from torch.utils.flop_counter import FlopCounterMode

import twosample_nb as ts
from twosample_nb.methods.nystrom import LANDMARKS
from twosample_nb.units.planning import LINEAR_FROM_ROWS

COMPARE_ROWS = LINEAR_FROM_ROWS // 2  # in each sample: the most that the quadratic route takes unasked
SCNTK_WORK = 1000**2 * (100 * 48 + 3 * 1000)  # 100 patches of 48 values for each pair of images, and three bandwidths


def costliest(work: Callable[[], object]) -> str:
    """The three functions with most time of their own, each with its share, on the one thread that a profile sees."""
    profile, threads = cProfile.Profile(), torch.get_num_threads()
    torch.set_num_threads(1)
    profile.runcall(work)
    torch.set_num_threads(threads)
    summary = pstats.Stats(profile).get_stats_profile()
    ranked = sorted(summary.func_profiles.items(), key=lambda item: -item[1].tottime)[:3]
    names = [name.split("'")[1] if "'" in name else name.strip("<>").split(".")[-1] for name, _ in ranked]
    files = ["" if entry.file_name == "~" else Path(entry.file_name).stem + "." for _, entry in ranked]
    shares = [entry.tottime / summary.total_tt for _, entry in ranked]
    return ", ".join(f"{file}{name} {share:.0%}" for file, name, share in zip(files, names, shares, strict=True))


def counted(work: Callable[[], object]) -> int:
    """The operations in the matrix products of `work`, for `compare`, whose features depend on the data."""
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops()


def main() -> None:
    rng = np.random.default_rng(0)
    square, (x, y) = torch.rand(4000, 4000), rng.standard_normal((2, 300_000, 50))
    images = rng.random((2, 500, 32, 32, 3))
    quadratic = partial(ts.compare, x[:COMPARE_ROWS], y[:COMPARE_ROWS], rng=0)
    paths: list[tuple[str, Callable[[], object], float, str]] = [
        ("exact mmd_test, 6,000 + 6,000 x 50", partial(ts.mmd_test, x[:6000], y[:6000]), 12_000**2 * 1050, "product"),
        (
            "linear mmd_test, 300,000 + 300,000 x 50",
            partial(ts.mmd_test, x, y),
            2 * 600_000 * 50 * LANDMARKS,
            "product",
        ),
        (f"quadratic compare, {COMPARE_ROWS:,} + {COMPARE_ROWS:,} x 50", quadratic, counted(quadratic), "product"),
        ("linear compare, 300,000 + 300,000 x 50", partial(ts.compare, x, y), 2 * x.nbytes, "memory"),
        ("fixed me_test, 300,000 + 300,000 x 50", partial(ts.me_test, x, y, optimize="none"), 2 * x.nbytes, "memory"),
        ("SCNTK mmd_test, 500 + 500 images", partial(ts.mmd_test, *images, kernel=ts.SCNTK()), SCNTK_WORK, "product"),
    ]
    times, rates = {}, {"product": 0.0, "memory": 0.0}
    for name, work, _, _ in paths:  # the machine's rates drift, so take the best of many
        times[name] = seconds(work, 2)
        rates["product"] = max(rates["product"], 2 * 4000**3 / seconds(partial(torch.mm, square, square), 2))
        rates["memory"] = max(rates["memory"], x.nbytes / seconds(torch.from_numpy(x).sum, 5))
    figures = [
        figure("matrix product", rates["product"] / 1e9, "GFLOP/s"),
        figure("memory", rates["memory"] / 1e9, "GB/s"),
    ]
    figures += [figure(name, 100 * size / times[name] / rates[of], f"% of {of}") for name, _, size, of in paths]
    store("hot_paths", figures, profiles={name: costliest(work) for name, work, _, _ in paths})


if __name__ == "__main__":
    main()
