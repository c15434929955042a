"""Every notebook runs, and the package is what the notebooks export."""

import multiprocessing
import re
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbdev.test
import pytest

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SLOW_IMPORTS = ["torch._dynamo", "pandas", "scipy.stats", "sklearn.ensemble", "matplotlib.pyplot", "nbdev.test"]


@pytest.fixture(scope="session")
def fresh_processes():
    """Each is forked from one that has made the slow imports, and none of this package."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    return context


@pytest.mark.parametrize("notebook", sorted((ROOT / "nbs").glob("[!_.]*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs(notebook, fresh_processes):
    with ProcessPoolExecutor(1, fresh_processes) as process:
        passed, _ = process.submit(nbdev.test.test_nb, notebook, skip_flags=["slow"]).result()
    assert passed, f"for the failing cell, run: nbdev-test nbs/{notebook.name}"


def sources(root, pattern):
    return {str(path.relative_to(root)): path.read_text() for path in root.glob(pattern)}


def test_generated_files_are_current(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for command in ("nbdev-clean", "nbdev-export"):
        subprocess.run([BIN / command], cwd=tmp_path, check=True)
    for pattern in ("twosample_nb/**/*.py", "nbs/*.ipynb"):
        assert sources(tmp_path, pattern) == sources(ROOT, pattern), "run `make export`"


def test_pages_have_distinct_names_and_links_lead_somewhere():
    """The site drops a notebook's number from the name of its page."""
    notebooks = sources(ROOT / "nbs", "*.ipynb")
    assert len({re.sub(r"^\d+[a-z]?_", "", name) for name in notebooks}) == len(notebooks)
    assert {link for text in notebooks.values() for link in re.findall(r"\]\((\w+\.ipynb)", text)} <= set(notebooks)
