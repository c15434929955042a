"""The ME test against hyppo's: 1,000,000 + 1,000,000 float64 rows, d = 50, five locations."""

import numpy as np
from harness import figure, peak_memory, peer_python, run_python, seconds, store

import twosample_nb as ts

ROWS = 1_000_000
DATA = "import numpy as np; x, y = np.random.default_rng(0).standard_normal((2, {}, 50)); y[:, 0] += 0.1"
HYPPO = """
import time
from hyppo.ksample import MeanEmbeddingTest
{}
times = []
for _ in range(3):
    start = time.perf_counter()
    MeanEmbeddingTest(num_randfreq=5).test(x, y, random_state=1)
    times.append(time.perf_counter() - start)
print(min(times))
"""


def our_seconds() -> tuple[float, float, float]:
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, ROWS, 50))
    y[:, 0] += 0.1  # a difference, so that the optimiser has something to climb
    at = rng.standard_normal((5, 50))
    return (
        seconds(lambda: ts.me_test(x, y, locations=at, bandwidth=10.0, rng=0)),
        seconds(lambda: ts.me_test(x, y, rng=0)),
        seconds(lambda: ts.scf_test(x, y, rng=0)),
    )


def main() -> None:
    fixed, optimised, scf = our_seconds()
    hyppo = run_python(HYPPO.format(DATA.format(ROWS)), peer_python("hyppo"))
    memory = peak_memory(f"from twosample_nb import me_test; {DATA.format(ROWS)}", "me_test(x, y, rng=0)")
    store(
        "me",
        [
            figure(f"me_test at fixed locations, {ROWS:,} + {ROWS:,} rows", fixed, "s"),
            figure("hyppo 0.5.2 MeanEmbeddingTest, over the same", hyppo / fixed, "x", least=8),
            figure("me_test with learned locations", optimised, "s"),
            figure("hyppo's test, which learns nothing, over the same", hyppo / optimised, "x", least=1),
            figure("the same, peak beyond the inputs and imports", memory["peak"] - memory["before"], "MB", most=300),
            figure("scf_test with learned frequencies", scf, "s"),
        ],
    )


if __name__ == "__main__":
    main()
