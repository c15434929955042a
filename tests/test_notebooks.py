"""Every notebook runs, and the package is what the notebooks export."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


@pytest.mark.parametrize("notebook", sorted((ROOT / "nbs").glob("[!_.]*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs(notebook):
    run = subprocess.run([BIN / "nbdev-test", notebook], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0 and "Success" in run.stdout, run.stdout + run.stderr


def sources(root, pattern):
    return {str(path.relative_to(root)): path.read_text() for path in root.glob(pattern)}


def test_generated_files_are_current(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for command in ("nbdev-clean", "nbdev-export"):
        subprocess.run([BIN / command], cwd=tmp_path, check=True)
    for pattern in ("twosample_nb/**/*.py", "nbs/*.ipynb"):
        assert sources(tmp_path, pattern) == sources(ROOT, pattern), "run `make export`"
