"""What all benchmarks share: timing, peak memory, the peers' environments and stored results."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from twosample_nb.core.options import InputError
from twosample_nb.experiments import replay
from twosample_nb.experiments.runner import Experiment

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "nbs" / "evaluation" / "results" / "benchmarks"
PEERS = {
    "alibi-detect": ["torch==2.13.0", "alibi-detect==0.13.0"],
    "hyppo": ["hyppo==0.5.2"],
    "goodpoints": ["goodpoints==0.6.3", "scipy"],
    "nannyml": ["nannyml==0.13.1", "statsmodels"],
    "changeforest": ["changeforest==1.2.1", "pandas"],
    "evidently": ["evidently==0.7.23", "pandas<3"],
}


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_python(code: str, python: Path | str = sys.executable) -> Any:
    """Run `code` in a fresh process and return the JSON on its last line of output."""
    run = subprocess.run([str(python), "-c", code], stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(run.stdout.splitlines()[-1])


def peak_memory(setup: str, work: str) -> dict[str, float]:
    """Resident megabytes of a fresh process (Linux): `before` the code in `work`, and at its `peak` during it."""
    return run_python(f"""
import json, re
def megabytes(key):
    return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
{setup}
with open("/proc/self/clear_refs", "w") as file:
    file.write("5")
before = megabytes("VmRSS")
{work}
print(json.dumps({{"before": before, "peak": megabytes("VmHWM")}}))
""")


def peer_python(name: str) -> Path:
    """The interpreter of a peer's own environment, which is made on first use."""
    folder = ROOT / ".peers" / name
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[name]], check=True)
        (folder / "installed").touch()
    return python


def machine() -> dict[str, Any]:
    """The hardware and versions behind a figure."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    versions = {name: metadata.version(name) for name in ("torch", "numpy", "pandas", "scipy")}
    processor = names[0] if names else platform.processor()
    return {"processor": processor, "cores": os.cpu_count(), "python": platform.python_version(), **versions}


def figure(
    what: str, value: float, unit: str, *, most: float | None = None, least: float | None = None
) -> dict[str, Any]:
    """One measured figure, with its target if it has one."""
    return {"what": what, "value": float(f"{value:.4g}"), "unit": unit, "most": most, "least": least}


def store(name: str, figures: list[dict[str, Any]], **extra: Any) -> None:
    """Print a benchmark's figures, and write them where the performance page reads them."""
    for each in figures:
        missed = each["value"] > (each["most"] or float("inf")) or each["value"] < (each["least"] or -float("inf"))
        print(f"{each['what']}: {each['value']:g} {each['unit']}{'  (target missed)' if missed else ''}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    content = {"machine": machine(), "figures": figures, **extra}
    (RESULTS / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


def run_studies(studies: Sequence[Experiment], folder: Path) -> None:
    """The command line of a script of studies: run or resume them, and store tables that replay.py can check."""
    by_name = {study.name: study for study in studies}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(by_name)}; all of them if none is named")
    parser.add_argument("--method", action="append", dest="methods", help="run only this method; may be repeated")
    parser.add_argument("--fresh", action="store_true", help="discard those methods' stored rows first")
    parser.add_argument("--most-trials", type=int, help="stop early, at this many trials a point")
    options = vars(parser.parse_args())
    names = options.pop("names") or by_name
    if unknown := set(names) - set(by_name):
        parser.error(f"there is no study {', '.join(sorted(unknown))}; choose from {', '.join(by_name)}")
    for name in names:
        try:
            table = replay.run(by_name[name], folder, **options)
        except InputError as error:
            parser.error(str(error))
        print(name, table.drop(columns="tally", errors="ignore").to_string(), sep="\n")
