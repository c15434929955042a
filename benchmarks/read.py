"""`ts.read` against `pandas.read_csv`, on CSV files of about 100 MB.

pandas leaves dates as strings and checks no cell against the rest of its column, so it does less work. `ts.read` parses
with Arrow, and Arrow's reader alone is the floor for its time.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import figure, seconds, store
from pyarrow import csv

import twosample_nb as ts

MEGABYTES = 100
ROWS = 10_000  # in each draw
TARGET = 1.3


def floats(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(ROWS, 20))).add_prefix("c")


def rounded(rng: np.random.Generator) -> pd.DataFrame:
    return floats(rng).round(3).mask(rng.random((ROWS, 20)) < 0.02)


def counts(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.poisson(20, size=(ROWS, 100))).add_prefix("c")


def orders(rng: np.random.Generator) -> pd.DataFrame:
    words = np.array(["late", "as described", "broken, sent back", "good value", 'said "fine"'])
    columns = {
        "order": [f"{number:012x}" for number in rng.integers(16**12, size=ROWS)],
        "created": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(30_000_000, size=ROWS), "s"),
        "country": rng.choice(["France", "Japan", "Peru", "Côte d'Ivoire", ""], ROWS),
        "items": rng.poisson(3, ROWS),
        "amount": rng.lognormal(3, 1, ROWS).round(2),
        "score": rng.normal(size=ROWS),
        "paid": rng.random(ROWS) < 0.9,
        "remark": ["; ".join(each) for each in rng.choice(words, (ROWS, 2))],
    }
    return pd.DataFrame(columns)


TABLES: dict[str, Callable[[np.random.Generator], pd.DataFrame]] = {
    "20 columns of full-precision floats": floats,
    "20 columns of short decimals with gaps": rounded,
    "100 columns of small integers": counts,
    "orders with IDs, dates, labels and quoted text": orders,
}


def write(path: Path, table: Callable[[np.random.Generator], pd.DataFrame], megabytes: float = MEGABYTES) -> None:
    """Draws of `table`, one below the other. Writing is slow, so a table of numbers alone repeats one draw."""
    rng = np.random.default_rng(0)
    first = table(rng)
    first.to_csv(path, index=False)
    repeated = first.to_csv(index=False, header=False) if first.select_dtypes(exclude="number").empty else None
    with path.open("a", encoding="utf-8", newline="") as file:
        while file.tell() < megabytes * 1e6:
            file.write(repeated or table(rng).to_csv(index=False, header=False))


if __name__ == "__main__":
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for what, table in TABLES.items():
            write(path := Path(folder, "table.csv"), table)
            ours, arrow, theirs = (seconds(partial(read, path), 5) for read in (ts.read, csv.read_csv, pd.read_csv))
            figures.append(figure(f"ts.read of 100 MB: {what}", ours / theirs, "times pandas.read_csv", most=TARGET))
            figures.append(figure("the same file with Arrow's reader alone", arrow / theirs, "times pandas.read_csv"))
    store("read", figures)
