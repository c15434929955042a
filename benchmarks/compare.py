"""`compare` against a column-by-column KS test, across the switch of routes, on many labels, and at start-up."""

import compileall
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, figure, peak_memory, seconds, store
from scipy import stats

import twosample_nb as ts
from twosample_nb.units.planning import LINEAR_FROM_ROWS

SETUP = "import numpy as np, pandas as pd, twosample_nb as ts; ts.compare; rng = np.random.default_rng(0)\n"
LABELS = """labels = np.array([f"label {k}" for k in range(900)])
x, y = (
    pd.DataFrame({j: pd.Categorical.from_codes(rng.integers(900, size=20_000), labels) for j in range(100)})
    for _ in range(2)
)"""


def compare_seconds(rows: int, columns: int, repeats: int = 3) -> float:
    x, y = np.random.default_rng(0).standard_normal((2, rows, columns))
    return seconds(lambda: ts.compare(x, y, rng=0), repeats)


def small() -> list[dict[str, Any]]:
    switch = LINEAR_FROM_ROWS // 2
    times = np.array([compare_seconds(rows, 20, 2) for rows in (300, switch, switch + 1, 5000, 5001, 20_000)])
    worst = (times / np.minimum.accumulate(times[::-1])[::-1]).max()
    return [
        figure("compare, 200 + 200 rows x 50", compare_seconds(200, 50), "s", most=1),
        figure("compare, 5,000 + 5,000 rows x 20", times[3], "s"),
        figure("a smaller input over any larger one, 300 to 20,000 rows a side x 20", worst, "x", most=2),
        figure("compare, 15 + 15 rows x 20,000", compare_seconds(15, 20_000), "s"),
    ]


def large() -> list[dict[str, Any]]:
    x, y = np.random.default_rng(0).standard_normal((2, 1_000_000, 20))
    y[:, 7] += 0.02
    results = []
    whole = seconds(lambda: results.append(ts.compare(x, y, rng=0)), 2)
    by_column = seconds(lambda: [stats.ks_2samp(x[:, j], y[:, j]) for j in range(20)], 2)
    memory = peak_memory(SETUP + "x, y = rng.standard_normal((2, 1_000_000, 20))", "ts.compare(x, y, rng=0)")
    labels = peak_memory(SETUP + LABELS, "ts.compare(x, y, rng=0).columns")
    return [
        figure("compare, 1,000,000 + 1,000,000 rows x 20", whole, "s"),
        figure("the same, over scipy.stats.ks_2samp on each column", whole / by_column, "x", most=0.4),
        figure("the same, beyond the inputs and imports", memory["peak"] - memory["before"], "MB", most=500),
        figure("the same, p-value for a shift of 0.02 in one column", results[0].pvalue, "", most=0.05),
        figure("the same, rank of that column", results[0].columns.index.get_loc(7) + 1, "", most=1),
        figure("100 columns of 900 labels, 20,000 + 20,000 rows, peak of the process", labels["peak"], "MB"),
        figure("the same, beyond the inputs and imports", labels["peak"] - labels["before"], "MB", most=600),
    ]


def start_up() -> list[dict[str, Any]]:
    def run(*command: Any) -> float:
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)

    compileall.compile_dir(ROOT / "twosample_nb", quiet=1)  # as pip does when it installs a package
    penguins = [ROOT / "twosample_nb/data/penguins.csv", "--by", "species", "--levels", "Adelie", "Chinstrap"]
    ours = run(Path(sys.executable).with_name("twosample"), "compare", *penguins)
    imports = run(sys.executable, "-c", "import torch, pandas")
    return [
        figure("twosample compare on the penguins", ours, "s"),
        figure('the same, over python -c "import torch, pandas"', ours / imports, "x", most=1.3),
    ]


if __name__ == "__main__":
    store("compare", small() + large() + start_up())
