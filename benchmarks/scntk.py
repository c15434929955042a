"""SCNTK on 2,000 + 2,000 CIFAR-10 images, against the Gaussian test, per-image gradients and the deep-kernel test.

Per-image gradients at width 300 would fill 69 GB, so that route is timed on 128 + 128 images and scaled: the gradients
in proportion to the images, each taken once, and their products in proportion to the distinct pairs. That leaves out
the permutations and all recomputing, so it is a lower bound. `form="finite"` is timed on one tile, scaled by pairs.
"""

import numpy as np
import torch
from harness import figure, peak_memory, seconds, store

import twosample_nb as ts
from twosample_nb.core.options import Array
from twosample_nb.experiments.datasets import cifar10
from twosample_nb.methods.deep_mmd import deep_mmd_test
from twosample_nb.methods.gradients import RandomNetwork, gradients
from twosample_nb.methods.patches import Layer
from twosample_nb.methods.scntk import SCNTK

SETUP = """
import twosample_nb as ts
from twosample_nb.experiments.datasets import cifar10
images = cifar10().images
"""


def gradient_seconds(images: Array, few: int) -> float:
    """The time for the Gram matrix of all `images` from per-image gradients, scaled from two blocks of `few`."""
    pixels = torch.from_numpy(images[: 2 * few] / 127.5 - 1).permute(0, 3, 1, 2)
    batches = pixels.float().split(16)
    network = RandomNetwork(0 * pixels[:1], [Layer(4, 3)] * 4, 300, False, 0, batches[0])
    features = torch.zeros(2 * few, network.n_features)

    def take() -> None:
        for rows, batch in zip(features.split(16), batches, strict=True):
            rows.copy_(gradients(network.factors(batch, 55.4)))

    taking = seconds(take, repeats=1)
    multiplying = seconds(lambda: features[:few] @ features[few:].T, repeats=2)
    return taking * len(images) / (2 * few) + multiplying * len(images) ** 2 / 2 / few**2


def finite_seconds(images: Array, few: int) -> float:
    """The same for `form="finite"`, which multiplies the gradients' factors."""
    rows = images[: 2 * few].reshape(2 * few, -1)
    kernel = SCNTK(form="finite").fit(rows, images.shape[1:])
    return seconds(lambda: kernel.grams(*kernel.prepare(rows).split(few)), 2) * len(images) ** 2 / 2 / few**2


def main(n: int = 2000, few: int = 128) -> None:
    images = cifar10().images[: 2 * n]
    x, y = np.split(images, 2)
    gaussian = seconds(lambda: ts.mmd_test(x, y, rng=0))
    exact = seconds(lambda: ts.mmd_test(x, y, kernel=SCNTK(), rng=0))
    pooled = seconds(lambda: ts.mmd_test(x, y, kernel=SCNTK(form="pooled"), rng=0))
    deep = seconds(lambda: deep_mmd_test(x, y, rng=0), repeats=2)
    per_image, finite = gradient_seconds(images, few), finite_seconds(images, min(n, 2 * few))
    memory = peak_memory(SETUP, f"ts.mmd_test(images[:{n}], images[{n}:{2 * n}], kernel=ts.SCNTK())")
    store(
        "scntk",
        [
            figure(f"SCNTK test, three bandwidths, {n:,} + {n:,} CIFAR-10 images", exact, "s"),
            figure("the same, over the Gaussian test on the pixels", exact / gaussian, "x", most=15),
            figure("the same, peak of the process", memory["peak"], "MB", most=1500),
            figure("per-image gradients at width 300 (scaled), over SCNTK", per_image / exact, "x", least=120),
            figure("form='finite' at width 300 (scaled), over SCNTK", finite / exact, "x"),
            figure("form='pooled'", pooled, "s"),
            figure("deep_mmd_test with its training, which stops early as nothing differs", deep, "s"),
        ],
        method=" ".join(str(__doc__).split("\n\n")[1].split()),
    )


if __name__ == "__main__":
    main()
