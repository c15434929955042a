"""Linear `mmd_test` against Compress Then Test (goodpoints): 16,384 + 16,384 rows, d = 50, median bandwidth.

It measures the times. With --power it measures the power instead, which takes much longer.
"""

import sys
from typing import Any

from harness import figure, peer_python, run_python, store

TRIALS = 30
LOOP = """
import json, time, numpy as np
times, rejections = [], 0
for trial in range({trials}):
    x, y = np.random.default_rng([3, trial]).standard_normal((2, 16_384, 50))
    y[:, 0] += 0.05
    start = time.perf_counter()
    rejections += int({call})
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), rejections]))
"""
OURS = "ts.mmd_test(x, y, route='linear', rng=trial).reject"
# Their kernel is exp(-r^2 / lam^2), so lam is the median distance times the root of 2. It rejects with a probability.
THEIRS = """ctt.ctt(x, y, g={g}, lam=2**0.5 * np.median(pdist(np.vstack([x[:250], y[:250]]))), null_seed=trial,
                    statistic_seed=trial).rejects > np.random.default_rng(trial).random()"""


def measure(trials: int) -> dict[str, Any]:
    """The shortest time and the rejections of each test."""
    found = {"linear mmd_test": run_python("import twosample_nb as ts" + LOOP.format(trials=max(5, trials), call=OURS))}
    for g in (0, 2, 4):
        imports = "from goodpoints import ctt; from scipy.spatial.distance import pdist"
        code = imports + LOOP.format(trials=trials, call=THEIRS.format(g=g))
        found[f"Compress Then Test, g = {g}"] = run_python(code, peer_python("goodpoints"))
    return found


if __name__ == "__main__":
    if "--power" in sys.argv:
        rates = {name: count / TRIALS for name, (_, count) in measure(TRIALS).items()}
        store("compress_power", [figure(name, rate, "power") for name, rate in rates.items()], trials=TRIALS)
    else:
        times = {name: time for name, (time, _) in measure(2).items()}
        ratio = times["Compress Then Test, g = 4"] / times["linear mmd_test"]
        figures = [figure(name, time, "s") for name, time in times.items()]
        store("compress", [*figures, figure("the last, over linear mmd_test", ratio, "x", least=10)])
