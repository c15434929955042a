"""The power and the level of `compare` with a pretrained model, beside the default and a plain MMD on the same vectors.

    python benchmarks/meanings.py [abstracts] [photographs] [digits]

Each pool of rows is embedded once, and every trial draws two samples from it without a common row. Real data comes from
the folder named by TWOSAMPLE_DATA.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import RESULTS
from problems import Pair, Problem, Rng, halves, papers, tilted
from scipy import ndimage

import twosample_nb as ts
from twosample_nb.core.embedding import check_embed, looked_up
from twosample_nb.core.options import Array
from twosample_nb.core.sources import MemorySource
from twosample_nb.experiments import datasets

TEXT, IMAGES = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
TRIALS, NULL_TRIALS, EDITED = 100, 200, 400
Study = tuple[str, Array, dict[str, Problem]]  # the model, all the rows, and the problems


def replaced(rows: Array, others: Array, share: float, n: int) -> Problem:
    """A share of y's rows are replaced by those in the same places of `others`."""

    def problem(rng: Rng) -> Pair:
        x, y = halves(rng, np.arange(len(others)), n)
        return rows[x], np.where((rng.random(n) < share).reshape(-1, *[1] * (rows.ndim - 1)), others[y], rows[y])

    return problem


def abstracts() -> Study:
    table = papers().sample(1500, random_state=0)
    texts, years = table.abstract.to_numpy(object), table.year.to_numpy()
    bare = np.array([text.replace(",", "") for text in texts[:EDITED]], object)
    is_neural = table.title.str.contains("(?i)neur|spik|cort|brain").to_numpy()
    return (
        TEXT,
        np.r_[texts, bare],
        {
            "nothing": lambda rng: halves(rng, texts, 80),
            "more papers on neurons": lambda rng: tilted(rng, texts, 1 + 2.5 * is_neural, 80),
            "later years": lambda rng: tilted(rng, texts, years > np.median(years), 80),
            "commas lost in a fifth": replaced(texts, bare, 0.2, 80),
        },
    )


def photographs() -> Study:
    loaded = datasets.cifar10()
    images, labels = loaded.images[:1000], loaded.labels[:1000]
    blurred = ndimage.gaussian_filter(images[:EDITED].astype(float), (0, 0.4, 0.4, 0)).round().astype("uint8")
    return (
        IMAGES,
        np.r_[images, blurred],
        {
            "nothing": lambda rng: halves(rng, images, 100),
            "more cats": lambda rng: tilted(rng, images, 1 + 3 * (labels == 3), 100),
            "no ships": lambda rng: tilted(rng, images, labels != 8, 100),
            "slightly blurred": replaced(images, blurred, 1, 100),
        },
    )


def digits() -> Study:
    real, generated = datasets.mnist().images[:EDITED], datasets.generated_digits().images[:EDITED]
    return (
        IMAGES,
        np.r_[real, generated],
        {
            "nothing": lambda rng: halves(rng, real, 50),
            "three in ten generated": replaced(real, generated, 0.3, 50),
        },
    )


def measure(model: str, rows: Array, problems: dict[str, Problem]) -> dict[str, Any]:
    models = check_embed(model)
    assert isinstance(models, dict)
    vectors = looked_up([MemorySource(rows)], models, np.random.default_rng(0), np.asarray)
    tests: dict[str, Callable[..., Any]] = {
        "compare": ts.compare,
        "compare with the model": lambda x, y, **options: ts.compare(x, y, embed=vectors, **options),
        "MMD on its vectors": lambda x, y, **options: ts.mmd_test(x, y, embed=vectors, **options),
    }
    found = {}
    for name, draw in problems.items():
        trials = NULL_TRIALS if name == "nothing" else TRIALS
        cases = [draw(np.random.default_rng([29, k])) for k in range(trials)]
        rates = {
            method: np.mean([test(*case, n_resamples=199, rng=k).reject for k, case in enumerate(cases)])
            for method, test in tests.items()
        }
        found[name] = {"rows": len(cases[0][0]), "trials": trials, **rates}
        print(name, found[name], flush=True)
    return found


def main() -> None:
    path = RESULTS / "meanings.json"
    for study in (
        each for each in (abstracts, photographs, digits) if each.__name__ in sys.argv[1:] or not sys.argv[1:]
    ):
        found = {study.__name__: measure(*study())}
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | found, indent=1) + "\n")


if __name__ == "__main__":
    main()
