"""The streams behind the sample state files in tests/data. Run this file once for each new version of the format.

RandomState is used because NumPy keeps its numbers the same in every release.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import twosample_nb as ts
from twosample_nb.monitoring.formats import VERSION

DATA = Path(__file__).parent / "data"
WORDS = ["parcel", "arrived", "late", "early", "broken", "fine", "thanks", "again"]


def table(day, is_broken=False):
    rng, rows = np.random.RandomState(day), 40
    return pd.DataFrame({
        "created": pd.Timestamp("2024-01-01") + pd.Timedelta(days=day),
        "price": np.where(is_broken & (np.arange(rows) % 2 == 0), np.nan, rng.normal(20, 3, rows).round(2)),
        "shop": rng.choice(["north", "south", "web"][: 2 + is_broken], rows),
        "review": [" ".join(rng.choice(WORDS, 4)) for _ in range(rows)],
    })  # fmt: skip


def images(day, is_broken=False):
    return np.random.RandomState(day).normal(3 * is_broken, 1, (12, 4, 4))


def related(day):
    """The history of related-v1.monitor, which has residuals, cuts, cells, voids and shared gaps."""
    rng, rows = np.random.RandomState(day), 60
    net, is_lost = rng.lognormal(size=rows), rng.rand(rows) < 0.1
    return pd.DataFrame({
        "net": net,
        "total": np.where(is_lost, np.nan, 2 * net + rng.normal(size=rows)),
        "wait": np.where(is_lost, np.nan, rng.normal(size=rows)),
        "items": rng.randint(3, size=rows),
        "size": np.where(net > 1, "large", "small"),
    })  # fmt: skip


STREAMS = {"table": table, "images": images}


def answers(monitor, stream):
    """The verdicts on a broken and on a sound next period."""
    checks = (monitor.check(stream(11, is_broken)) for is_broken in (True, False))
    return [{name: check.to_dict()[name] for name in ("pvalue", "statistic", "alarm", "onset")} for check in checks]


if __name__ == "__main__":
    expected = {}
    for kind, stream in STREAMS.items():
        days = [stream(day) for day in range(10)]
        monitor = (
            ts.Monitor(pd.concat(days), time="created", alpha=0.1) if kind == "table" else ts.Monitor(days, alpha=0.1)
        )
        monitor.update(stream(10, is_broken=True))
        monitor.save(path := DATA / f"{kind}-v{VERSION}.monitor")
        Path(f"{path}.lock").unlink(missing_ok=True)
        expected[kind] = answers(monitor, stream)
    (DATA / f"monitor-v{VERSION}.json").write_text(json.dumps(expected, indent=1) + "\n")
