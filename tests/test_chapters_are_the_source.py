"""Editing a formula in a chapter, and exporting it, changes what the public function returns."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from fastcore.nbio import read_nb, write_nb

ROOT = Path(__file__).parents[1]
EDITS = {
    "05_me": ("return len(labels) * gap @", "return -len(labels) * gap @"),  # climb downhill
    "09_scntk": ("    return theta", "    return 2 * theta"),
}
RESULTS = """
import json, numpy as np, twosample_nb as ts
x, y = np.random.default_rng(0).standard_normal((2, 100, 4, 4))
results = [ts.me_test(x, y + 0.5, n_locations=1, rng=0).statistic, float(ts.SCNTK(depth=2)(x[:2], y[:2])[0, 0])]
"""


def test_an_edited_formula_reaches_the_public_function(tmp_path):
    shutil.copytree(ROOT / "twosample_nb", tmp_path / "twosample_nb")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "nbs").mkdir()
    for name, (old, new) in EDITS.items():
        notebook = read_nb(ROOT / f"nbs/{name}.ipynb")
        (cell,) = (cell for cell in notebook.cells if cell.source.startswith("#| exports") and old in cell.source)
        cell.source = cell.source.replace(old, new)
        write_nb(notebook, tmp_path / f"nbs/{name}.ipynb")
    export = f"from nbdev.export import nb_export\nfor name in {list(EDITS)}: nb_export(f'nbs/{{name}}.ipynb')"
    script, env = f"{export}{RESULTS}print(json.dumps(results))", os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    exec(RESULTS, shipped := {})
    (statistic, kernel), (edited_statistic, edited_kernel) = shipped["results"], json.loads(done.stdout)
    assert edited_statistic < 0.9 * statistic and abs(edited_kernel / kernel - 2) < 1e-6
