"""The command line on two Parquet files of 20 float32 columns, under a 2 GB cap.

The cap is on resident memory (Linux): the command is killed if it passes it. The files are written to the temporary
folder, which must be on disk and have 165 bytes free for each of `--rows`. By default the files together
are larger than the cap.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import figure, store

COLUMNS = [f"c{index}" for index in range(20)]
SHIFTED, SHIFT = "c7", 0.02
CAP = 2e9
ROW_GROUP = 1_000_000


def write(path: Path, rows: int, shift: float, seed: int) -> None:
    rng = np.random.default_rng(seed)
    schema = pa.schema([(name, pa.float32()) for name in COLUMNS])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, rows, ROW_GROUP):
            values = rng.standard_normal((len(COLUMNS), min(ROW_GROUP, rows - start)), dtype=np.float32)
            values[COLUMNS.index(SHIFTED)] += shift
            writer.write_table(pa.table(list(values), schema=schema))


def capped(*arguments: str | Path) -> tuple[dict[str, Any], float, float]:
    """The answer of `twosample compare`, its seconds, and its peak resident megabytes."""
    command = [Path(sys.executable).with_name("twosample"), "compare", *arguments, "--json"]
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output, subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak = int(line.split()[1]) * 1024
            if peak > CAP:
                process.kill()
            time.sleep(0.02)
        if process.returncode:
            raise SystemExit(f"{command} ended with status {process.returncode} at {peak / 1e6:.0f} MB")
        output.seek(0)
        return json.load(output), time.perf_counter() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="in each file")
    rows = parser.parse_args().rows
    size, figures = f"{rows:,} + {rows:,} rows x 20 from Parquet", []
    with tempfile.TemporaryDirectory() as folder:
        x, y = Path(folder, "x.parquet"), Path(folder, "y.parquet")
        write(x, rows, 0.0, seed=0)
        write(y, rows, SHIFT, seed=1)
        for method, name in (("auto", "compare"), ("me", "me_test"), ("scf", "scf_test")):
            answer, taken, peak = capped(x, y, "--method", method)
            figures += [
                figure(f"{name}, {size}", taken, "s"),
                figure("the same, peak of the process", peak, "MB", most=CAP / 1e6),
                figure(f"the same, p-value for a shift of {SHIFT} in one column", answer["pvalue"], "", most=0.05),
            ]
            if method == "auto":
                rank = [column["name"] for column in answer["columns"]].index(SHIFTED) + 1
                figures.append(figure("the same, rank of that column", rank, "", most=1))
    store("out_of_core", figures)


if __name__ == "__main__":
    main()
