"""`compare` against `mmd_test` on small samples, and against a sort on large ones. Float64 input, 999 resamples."""

from typing import Any

import numpy as np
from harness import figure, peak_memory, seconds, store

import twosample_nb as ts

LARGE = "import numpy as np, twosample_nb as ts; x, y = np.random.default_rng(0).standard_normal((2, 1_000_000, 20))"


def compare_seconds(rows: int, columns: int, repeats: int = 3) -> float:
    x, y = np.random.default_rng(0).standard_normal((2, rows, columns))
    return seconds(lambda: ts.compare(x, y, rng=0), repeats)


def small() -> list[dict[str, Any]]:
    x, y = np.random.default_rng(0).standard_normal((2, 2000, 50))
    single, whole = seconds(lambda: ts.mmd_test(x, y, rng=0), 5), compare_seconds(2000, 50)
    return [
        figure("compare, 200 + 200 rows x 50", compare_seconds(200, 50), "s", most=1),
        figure("compare, 2,000 + 2,000 rows x 50", whole, "s"),
        figure("the same, over one mmd_test", whole / single, "x", most=12),
        figure("compare, 15 + 15 rows x 20,000", compare_seconds(15, 20_000, 1), "s"),
    ]


def large() -> list[dict[str, Any]]:
    pooled = np.random.default_rng(0).standard_normal((2_000_000, 20))
    pooled[1_000_000:, 7] += 0.02
    results = []
    whole = seconds(lambda: results.append(ts.compare(pooled[:1_000_000], pooled[1_000_000:], rng=0)), 2)
    sort = seconds(lambda: np.sort(pooled, axis=0))
    memory = peak_memory(f"{LARGE}; ts.compare", "ts.compare(x, y, rng=0)")
    medium = peak_memory(LARGE.replace("1_000_000, 20", "20_000, 4"), "repr(ts.compare(x, y, rng=0))")
    return [
        figure("compare, 1,000,000 + 1,000,000 rows x 20", whole, "s"),
        figure("the same, over numpy.sort of the pooled rows", whole / sort, "x", most=15),
        figure("the same, over a tenth of the rows", whole / compare_seconds(100_000, 20), "x", most=12),
        figure("the same, beyond the inputs and imports", memory["peak"] - memory["before"], "MB", most=1000),
        figure("the same, p-value for a shift of 0.02 in one column", results[0].pvalue, "", most=0.05),
        figure("the same, rank of that column", results[0].columns.index.get_loc(7) + 1, "", most=1),
        figure(
            "compare and its summary, 20,000 + 20,000 rows x 4, peak of the process", medium["peak"], "MB", most=1000
        ),
    ]


if __name__ == "__main__":
    store("compare", small() + large())
