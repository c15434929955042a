"""The permutation engine against a dense product and against alibi-detect: d = 50, 999 resamples, float64 input."""

from functools import partial

import numpy as np
import torch
from harness import figure, peak_memory, peer_python, run_python, seconds, store

import twosample_nb as ts

DATA = "import numpy as np; x, y = np.random.default_rng(0).standard_normal((2, {}, 50))"
ALIBI = f"""
import time
from alibi_detect.cd import MMDDrift
{DATA.format(2000)}
start = time.perf_counter()
MMDDrift(x, backend="pytorch", n_permutations=999).predict(y)
print(time.perf_counter() - start)
"""


def mmd_seconds(rows: int) -> float:
    x, y = np.random.default_rng(0).standard_normal((2, rows, 50))
    return seconds(lambda: ts.mmd_test(x, y, rng=0), repeats=5)


def main() -> None:
    dense = seconds(partial(torch.mm, torch.rand(12_000, 12_000), torch.rand(12_000, 1000)))
    large, small = mmd_seconds(6000), mmd_seconds(2000)
    alibi = run_python(ALIBI, peer_python("alibi-detect"))
    memory = peak_memory(f"import twosample_nb as ts; {DATA.format(20_000)}", "ts.mmd_test(x, y, route='quadratic')")
    store(
        "engine",
        [
            figure("mmd_test, 6,000 + 6,000 rows", large, "s"),
            figure("the same, over one dense 12,000 x 12,000 x 1,000 product", large / dense, "x", most=0.62),
            figure("mmd_test, 2,000 + 2,000 rows", small, "s"),
            figure("alibi-detect 0.13 MMDDrift, over the same", alibi / small, "x", least=200),
            figure("mmd_test, 20,000 + 20,000 rows, peak of the process", memory["peak"], "MB", most=1000),
        ],
    )


if __name__ == "__main__":
    main()
