"""The experiments draw what their protocols say, and the stored tables are those of today's protocols."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from twosample_nb import InputError
from twosample_nb.experiments import datasets, faces, runner, shifts
from twosample_nb.experiments.run import EXPERIMENTS, main

STORED = Path(__file__).parents[1] / "nbs" / "experiments" / "results"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Small random stand-ins for every data set, in which no two images are alike."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for name in ("mnist_train", "mnist_test", "mnist_dcgan", "cifar10_test", "cifar10_1_v4"):
        shape = (4, 4, 3) if "cifar" in name else (5, 5)
        images = rng.integers(0, 128 if name == "cifar10_1_v4" else 256, (4000, *shape), dtype=np.uint8)
        np.savez(folder / name, images=images, labels=np.arange(4000) % 10)
    order = rng.permutation(40)
    images = rng.integers(0, 100, (40, 5, 5), dtype=np.uint8)
    images.reshape(40, -1)[np.arange(40), order // 2] = 255  # the brightest pixel is the person,
    images.reshape(40, -1)[np.arange(40), 23 + order % 2] = 200  # and the next the expression
    np.savez(folder / "faces_london", images=images, labels=order % 2, subject=order // 2 + 100)
    titles = ["Bayesian", "Deep", "Bounds", "Spikes", "Deep Bayesian bounds"] * 12
    lines = "\n".join(json.dumps({"year": 2000, "title": title, "abstract": title}) for title in titles)
    (folder / "nips_abstracts.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return folder


@pytest.fixture(autouse=True)
def offline(folder, monkeypatch):
    monkeypatch.setenv("TWOSAMPLE_DATA", str(folder))
    monkeypatch.setattr(datasets.pooch, "os_cache", lambda name: folder / "cache")

    def refuse(*args):
        raise ConnectionError

    monkeypatch.setattr(datasets.pooch, "retrieve", refuse)
    monkeypatch.setattr(shifts, "small_classifier", lambda data, rng: lambda pixels: pixels.flatten(1)[:, :10])


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name != "cifar10_1"])
def test_stored_tables_follow_the_protocol_and_fill_the_plan(name):
    experiment, stored = EXPERIMENTS[name](), json.loads((STORED / f"{name}.json").read_text())
    assert (stored["name"], stored["protocol"]) == (experiment.name, " ".join(experiment.protocol.split()))

    def point(setting, method):
        return setting["pair"] if name == "nips" else str(setting), method  # its n depends on the papers

    plan = experiment.trials if callable(experiment.trials) else lambda method, setting: experiment.trials
    planned = {point(s, method): plan(method, s) for s in experiment.settings for method in experiment.methods}
    done = {point(row["setting"], row["method"]): row["trials"] for row in stored["rows"]}
    assert set(done) <= set(planned) and not {key for key, trials in planned.items() if done.get(key, 0) < trials}


@pytest.mark.parametrize(
    ("name", "factor"), [("nips", 2), ("generated_digits", 2), ("failing_loudly", 1), ("cifar10_shifted", 1)]
)
def test_samples_have_the_stated_size_and_share_no_row(name, factor, rng):
    experiment = EXPERIMENTS[name]()
    for setting in experiment.settings:
        x, y = experiment.draw(rng, **setting)
        assert len(x) == len(y) == factor * setting["n"] > 0
        assert len({row.tobytes() for row in (*x, *y)}) == 2 * len(x)


def test_no_person_is_drawn_twice(rng):
    draw = EXPERIMENTS["faces"]().draw
    for pair, expected in (("neutral-smiling", [{0}, {1}]), ("mixed-mixed", [{0, 1}, {0, 1}])):
        samples = [sample.reshape(10, -1) for sample in draw(rng, pair=pair)]
        assert sorted(np.concatenate(samples).argmax(axis=1)) == list(range(20))
        assert [set(sample[:, 23:].argmax(axis=1)) for sample in samples] == expected
    with pytest.raises(InputError, match="exactly one image"):
        faces.expressions(datasets.faces().take(slice(1, None)))


def command(folder, *arguments):
    return CliRunner().invoke(main, [*arguments, "--folder", str(folder)])


def test_the_cifar_protocol_runs_and_resumes_by_one_command(tmp_path):
    assert "1/1" in command(tmp_path, "cifar10_1", "--method", "ME", "--most-trials", "1").output
    assert "2/2" in command(tmp_path, "cifar10_1", "--method", "ME", "--most-trials", "2").output
    assert "1/1" in command(tmp_path, "cifar10_1", "--method", "ME", "--trials", "1", "--fresh").output
    assert runner.load(tmp_path / "cifar10_1.json").n.tolist() == [2000]


def test_the_command_names_what_is_missing(tmp_path, monkeypatch):
    outcome = command(tmp_path, "toys_n", "--method", "typo")
    assert outcome.exit_code == 2 and "has the method typo" in outcome.output and "ME-full" in outcome.output
    monkeypatch.setenv("TWOSAMPLE_DATA", str(tmp_path))
    outcome = command(tmp_path, "cifar10_1")
    assert outcome.exit_code == 2 and "cifar-10-binary.tar.gz" in outcome.output and not list(tmp_path.iterdir())
