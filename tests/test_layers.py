"""Imports run only downwards, and the package's front door is light."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "twosample_nb"
ORDER = "core encoding io findings units methods components inference explain comparison"
ORDER += " monitoring report cli experiments"
LAYERS = {package: level for level, package in enumerate(ORDER.split())}


def imported_layers(path):
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            parts = resolve_name("." * node.level + (node.module or ""), package).split(".")
            if parts[0] == PACKAGE.name and len(parts) > 1:
                yield parts[1]


def test_only_a_results_plot_and_page_reach_upwards():
    upwards = {
        (path.relative_to(PACKAGE).as_posix(), target)
        for path in PACKAGE.rglob("[!_]*.py")
        for target in imported_layers(path)
        if LAYERS[target] > LAYERS[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
    }
    assert upwards == {("core/results.py", "report"), ("monitoring/monitor.py", "report")}


def test_importing_the_package_loads_no_torch():
    code = "import sys, twosample_nb; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
