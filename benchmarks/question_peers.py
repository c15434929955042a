"""changeforest and NannyML's direct loss estimation on the problems of questions.py, each in its own environment.

Both run with their defaults, on the first draws that questions.py uses.
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import PEERS, RESULTS, peer_python, run_python
from questions import HARMS, INPUTS, SEQUENCES, are_right, harmed

TRIALS = 20
SETUP = """
import json, os, pathlib, warnings
os.environ.update(NML_DISABLE_USAGE_LOGGING="1")
warnings.simplefilter("ignore")
import pandas as pd
tables = [pd.read_csv(path) for path in sorted(pathlib.Path({folder!r}).iterdir())]
"""
CHANGEFOREST = """
from changeforest import changeforest
print(json.dumps([changeforest(table.to_numpy(float)).split_points() for table in tables]))
"""
NANNYML = f"""
import nannyml as nml
found = []
for table in tables:
    x, y = table[table.cnt.notna()], table[table.cnt.isna()].drop(columns="cnt").reset_index(drop=True)
    estimator = nml.DLE({INPUTS}, y_pred="predicted", y_true="cnt", metrics=["mae"], chunk_number=1)
    result = estimator.fit(x).estimate(y).filter(period="analysis").to_df()["mae"].iloc[0]
    found.append([float(result[name]) for name in ("value", "lower_confidence_boundary", "upper_confidence_boundary")])
print(json.dumps(found))
"""


def run_on(tables: Sequence[pd.DataFrame], peer: str, code: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for k, table in enumerate(tables):
            table.to_csv(Path(folder, f"{k:03}.csv"), index=False)
        return run_python(SETUP.format(folder=folder) + code, peer_python(peer))


def main() -> None:
    rows = {}
    for name, draw in SEQUENCES.items():
        cases = [draw(np.random.default_rng(seed)) for seed in range(TRIALS)]
        found = run_on([pd.DataFrame(table) for table, _ in cases], "changeforest", CHANGEFOREST)
        right = [are_right(own, true, len(table)) for own, (table, true) in zip(found, cases, strict=True)]
        rows[name] = {"tool": PEERS["changeforest"][0], "right": np.mean(right)}
    for name in HARMS:
        harms = [harmed(name, np.random.default_rng(seed)) for seed in range(TRIALS)]
        tables = [(model, pd.concat([x, y], ignore_index=True)) for model, x, y, _ in harms]
        found = run_on([own.assign(predicted=model.predict(own[INPUTS])) for model, own in tables], "nannyml", NANNYML)
        (estimate, low, high), truth = np.transpose(found), np.array([each[-1] for each in harms])
        holds = np.mean((low <= truth) & (truth <= high))
        rows[name] = {
            "tool": PEERS["nannyml"][0],
            "relative error": np.abs(estimate / truth - 1).mean().round(3),
            "interval holds": holds,
        }
    content = {name.replace("_", " "): row | {"trials": TRIALS} for name, row in rows.items()}
    (RESULTS / "question_peers.json").write_text(json.dumps(content, indent=1) + "\n")
    print(pd.DataFrame(content).T)


if __name__ == "__main__":
    main()
