"""The recipes in the guide to extending work, when they are followed word for word in a copy of the project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fastcore.nbio import mk_cell, new_nb, read_nb, write_nb

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
KERNEL = {"kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}}
BLOCK = r"```(\w+)\n((?:(?!```).*\n)*)```\n+"


def steps():
    """Each sentence of the guide that ends in a colon, with the languages and texts of the blocks after it."""
    cells = read_nb(ROOT / "nbs/guide/extend.ipynb").cells
    text = "".join(cell.source + "\n\n" for cell in cells if cell.cell_type == "markdown")
    return [(step[1], re.findall(BLOCK, step[2])) for step in re.finditer(rf"(.*):\n\n((?:{BLOCK})+)", text)]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PYTHONPATH": str(cwd)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def follow(project):
    """Take the steps, and return the new notebooks and the code that the reader is told to run at the end."""
    notebooks, uses = [], []
    for sentence, blocks in steps():
        if path := re.fullmatch("Create the notebook `(.*)`", sentence):
            cells = [mk_cell(text.strip(), "code" if kind == "python" else kind) for kind, text in blocks]
            write_nb(new_nb(cells, KERNEL), project / path[1])
            notebooks.append(path[1])
        elif path := re.fullmatch("Create the file `(.*)`", sentence):
            (project / path[1]).write_text(blocks[0][1])
        elif place := re.fullmatch("Add this line to the imports under `(.*)` in `(.*)`", sentence):
            notebook = read_nb(project / place[2])
            (cell,) = (cell for cell in notebook.cells if place[1] in cell.source.splitlines())
            if (line := blocks[0][1].strip()) not in cell.source:  # this clone's owner may have followed the guide
                cell.source += "\n" + line
            write_nb(notebook, project / place[2])
        elif blocks[0][0] == "sh":  # the copy borrows this environment
            run(*blocks[0][1].split(), f"BIN={BIN}", "--assume-old=.venv/installed", cwd=project)
        else:
            assert sentence.startswith("Restart the kernel"), f"a step of an unknown kind: {sentence}"
            uses.append(blocks[0][1])
    return notebooks, "".join(uses)


@pytest.mark.skipif(not shutil.which("make"), reason="the guide's steps use make")
def test_the_guide_can_be_followed(tmp_path):
    # To save time, the notebooks that the steps leave alone are copied only after the export.
    for folder in ("nbs", "twosample_nb", "tests", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=shutil.ignore_patterns("*.ipynb"))
    for file in ("Makefile", "pyproject.toml", "_quarto.yml", "nbs/internals/api.ipynb"):
        shutil.copy(ROOT / file, tmp_path / file)
    notebooks, uses = follow(tmp_path)
    for path in (ROOT / "nbs").rglob("*.ipynb"):
        if not (copy := tmp_path / path.relative_to(ROOT)).exists():
            shutil.copy(path, copy)

    texts = "".join((tmp_path / name).read_text() for name in notebooks)
    modules = [f"twosample_nb/{name.replace('.', '/')}.py" for name in re.findall(r"default_exp ([\w.]+)", texts)]
    assert (len(notebooks), len(modules)) == (4, 3) and "median_test" in uses

    edited = [*notebooks, "nbs/internals/api.ipynb", "tests/test_medians.py"]
    run(BIN / "ruff", "check", *edited, cwd=tmp_path)
    run(BIN / "ruff", "format", "--check", *edited, cwd=tmp_path)
    # Reading the types of torch and NumPy would take a minute.
    run(
        BIN / "mypy",
        "--no-site-packages",
        "--ignore-missing-imports",
        "--follow-imports=silent",
        *modules,
        cwd=tmp_path,
    )
    checks = [*modules, *(f"tests/test_{name}.py" for name in ("medians", "layers", "notebooks", "site"))]
    script = f"""{uses}
import pathlib, nbdev.test, pytest
assert pathlib.Path.cwd() in pathlib.Path(ts.__file__).parents
assert all(nbdev.test.test_nb(pathlib.Path(name).resolve())[0] for name in {json.dumps(notebooks)})
chosen = "cauchy or median or layers or collected or sidebar"
raise SystemExit(pytest.main([*{json.dumps(checks)}, "-k", chosen]))
"""  # the checks that the new files could break
    run(sys.executable, "-c", script, cwd=tmp_path)
