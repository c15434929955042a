"""The `twosample` command: its answers, its exit statuses and its one-line errors."""

import json
import os
import shlex
import signal
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import twosample_nb as ts
from twosample_nb import cli
from twosample_nb.cli import compare_command, methods, reading
from twosample_nb.io import frames

COMMAND = str(Path(sys.executable).with_name("twosample"))


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch, rng):
    """a.csv and b.csv in the working folder; b's column p is shifted."""
    monkeypatch.chdir(tmp_path)
    x, y = (pd.DataFrame(rng.standard_normal((80, 3)) + [shift, 0, 0], columns=list("pqr")) for shift in (0, 3))
    x.to_csv("a.csv", index=False)
    y.to_csv("b.csv", index=False)
    Path("penguins.csv").write_bytes((files("twosample_nb") / "data" / "penguins.csv").read_bytes())
    return x, y


def run(arguments):
    return CliRunner().invoke(cli.main, ["compare", *shlex.split(arguments)])


def answer(arguments):
    done = run(arguments + " --json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))


def test_json_is_the_library_result_with_seed_zero(tables):
    result = answer("a.csv b.csv")
    assert result == ts.compare(*tables, rng=0).to_dict()
    assert (result["reject"], result["seed"], result["n_x"], result["columns"][0]["name"]) == (True, 0, 80, "p")


def test_exit_statuses():
    assert run("a.csv b.csv").exit_code == 0
    assert run("a.csv b.csv --fail-on-difference").exit_code == 1
    assert run("a.csv a.csv --fail-on-difference").exit_code == 0


def test_options_reach_the_test(tables):
    result = answer("a.csv b.csv --ignore P --alpha 0.2 --seed 7 --n-resamples 99")
    assert result == ts.compare(*tables, ignore=["p"], alpha=0.2, rng=7, n_resamples=99).to_dict() | {
        "notes": result["notes"]
    }


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--block-size 5", {"block_size": 5}),
        ("--min-effect 0.6", {"min_effect": 0.6}),
        ("--route linear", {"route": "linear"}),
    ],
)
def test_options_of_compare(tables, flags, options):
    assert answer(f"a.csv b.csv {flags}") == ts.compare(*tables, rng=0, **options).to_dict() != answer("a.csv b.csv")


def test_groups_and_keep(tables):
    x, y = (
        table.assign(customer=np.arange(80) // 4 + 100 * side, id=np.arange(80) + 80 * side)
        for side, table in enumerate(tables)
    )
    x.to_csv("a.csv", index=False)
    y.to_csv("b.csv", index=False)
    assert answer("a.csv b.csv --groups Customer") == ts.compare(x, y, groups="customer", rng=0).to_dict()
    for flags, tested in (("", False), ("--keep ID", True)):
        assert ("id" in [column["name"] for column in answer(f"a.csv b.csv {flags}")["columns"]]) == tested


def test_a_format_is_no_difference(tables):
    tables[0].rename(columns=str.upper).to_csv("b.csv", sep=";", decimal=",", encoding="utf-16")
    result = answer("a.csv b.csv")
    assert result["pvalue"] > 0.9 and any("decimal commas" in note for note in result["notes"])


def test_reading_options_once_or_per_file(tables):
    tables[1].to_csv("b.csv", sep="\t", index=False, header=False)
    result = answer("a.csv b.csv --method hotelling --sep , --sep tab --header --no-header --encoding utf-8")
    assert result["statistic"] == pytest.approx(ts.hotelling_test(*tables).statistic)


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("--by species --levels Adelie chinstrap", (152, 68)),
        ("--by Sex", (165, 168)),
        ("--by year --levels 2009 2007.0", (120, 110)),
    ],
)
def test_by(flags, sizes):
    result = answer(f"penguins.csv {flags}")
    assert (result["n_x"], result["n_y"]) == sizes
    assert flags.split()[1].lower() not in [column["name"] for column in result["columns"]]
    assert any(f"Left out {344 - sum(sizes)} rows" in note for note in result["notes"])


def save_images(rng):
    for folder, top in (("dark", 100), ("light", 256)):
        os.mkdir(folder)
        for index, pixels in enumerate(rng.integers(top, size=(40, 8, 8), dtype=np.uint8)):
            Image.fromarray(pixels).save(f"{folder}/{index}.png")
    Path("dark/broken.png").write_text("no image")


@pytest.mark.parametrize("method", [name for name in methods.METHODS if name != "scntk"])
def test_every_method_finds_a_shift(method, monkeypatch):
    if method.startswith(("deep", "classifier")):
        monkeypatch.setitem(methods.METHODS[method].fixed, "max_steps", 50)
    assert answer(f"a.csv b.csv --method {method}")["reject"]


@pytest.mark.parametrize("method", ["auto", "scntk", "me"])
def test_image_folders(method, rng):
    save_images(rng)
    result = answer(f"dark light --method {method}")
    assert result["reject"] and result["n_x"] == 40 and any("broken.png" in note for note in result["notes"])
    assert ("SCNTK" in str(result.get("kernels"))) == (method == "scntk")


def test_stacks(rng):
    np.save("a.npy", rng.integers(100, size=(20, 3, 8, 8), dtype=np.uint8))
    np.savez("b.npz", images=rng.random((30, 8, 8, 3)), labels=np.zeros(30))
    result = answer("a.npy b.npz --method scntk --channel-axis 1")
    assert result["reject"] and result["n_y"] == 30 and any("255" in note for note in result["notes"])


def test_text_folders(rng):
    for folder, topic in (("a", "penguin"), ("b", "walrus")):
        os.mkdir(folder)
        for index in range(20):
            Path(folder, f"{index}.txt").write_text(" ".join([*rng.choice(["ice", "sea", "fish", "wind"], 6), topic]))
    result = answer("a b")
    assert result["reject"] and result["columns"][0]["name"] in ("penguin", "walrus", "walru")


@pytest.mark.parametrize("method", ["auto", "me", "scf"])
def test_large_files_are_never_loaded(method, rng, monkeypatch):
    """A file sorted by its level, so that most chunks hold one sample only."""
    table = pd.DataFrame(rng.standard_normal((3000, 2)), columns=["p", "q"]).assign(side=["l"] * 1400 + ["r"] * 1600)
    table.loc[1400:, "q"] += 0.5
    table.to_parquet("both.parquet")
    monkeypatch.setattr(reading, "MOST_LOADED_CELLS", 1000)
    monkeypatch.setattr(frames, "CHUNK_CELLS", 1500)
    monkeypatch.setattr("twosample_nb.io.read.loaded", lambda source: pytest.fail("loaded whole"))
    result = answer(f"both.parquet --by side --method {method}" + " --route linear" * (method == "auto"))
    assert (result["reject"], result["n_x"], result["n_y"]) == (True, 1400, 1600)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv", "two files"),
        ("a.csv b.csv --ignore p q", "Repeat --ignore"),
        ("a.csv b.csv --by p", "one table and --by"),
        ("a.csv b.csv --levels x y", "--by"),
        ("a.csv 'no\nwhere.csv'", "No such file"),
        ("a.csv penguins.csv", "--ignore"),
        ("a.csv b.csv --ignore s", "no column 's'"),
        ("a.csv b.csv --ignore p --ignore q --ignore r", "No columns"),
        ("a.csv b.csv --alpha 2", "alpha"),
        ("a.csv b.csv --alpha nan", "alpha"),
        ("a.csv b.csv --alpha x", "--alpha"),
        ("a.csv b.csv --seed -1", "--seed"),
        ("a.csv b.csv --n-resamples 5", "never be reached"),
        ("a.csv b.csv --bogus", "--bogus"),
        ("a.csv b.csv --method best", "--method"),
        ("a.csv b.csv --method me --given v", "--given does not apply to --method me"),
        ("a.csv b.csv --method scntk", "not images"),
        ("a.csv b.csv --block-size 0", "block_size"),
        ("a.csv b.csv --min-effect 2", "min_effect"),
        ("a.csv b.csv --groups nobody", "nobody"),
        ("a.csv b.csv --device tpu", "device"),
        ("a.csv b.csv --sep , --sep , --sep ,", "one for each file"),
        ("penguins.csv --by species --method mmd", "Choose two with --levels"),
        ("penguins.csv --by kind", "no column 'kind'"),
        ("penguins.csv --by species --paired sex", "--levels"),
        ("a.csv b.csv --given p --ignore P", "--given already leaves"),
        ("a.csv b.csv --given p q", "Repeat --given"),
        ("a.csv b.csv --paired p --paired-by-order", "not both"),
        ("a.csv b.csv --method mmd --given p", "--given does not apply"),
        ("penguins.csv --by species --levels Adelie Emperor", "no value 'Emperor'"),
        ("penguins.csv --by species --levels Adelie adelie", "two different"),
        ("penguins.csv --by sex --method mmd", "needs real numbers"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    done = run(arguments + " --json --fail-on-difference")
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1) and message in done.stderr


@pytest.mark.parametrize("method", ["auto", "hotelling"])
def test_report(method):
    Path("out.html").write_text("old")
    assert answer(f"a.csv b.csv --method {method} --report out.html")["reject"]
    assert "b.csv" in Path("out.html").read_text(encoding="utf-8")
    assert sorted(os.listdir()) == ["a.csv", "b.csv", "out.html", "penguins.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv b.csv --report ./b.csv", "overwrite an input"),
        ("a.csv b.csv --report soft.html", "overwrite an input"),
        ("a.csv b.csv --report hard.html", "overwrite an input"),
        ("texts texts --report texts/0.txt", "overwrite an input"),
        ("a.csv b.csv --report penguins.csv", "may hold data"),
        ("a.csv b.csv --report texts", "is a folder"),
        ("a.csv b.csv --report nowhere/out.html", "No such file"),
        ("a.csv b.csv --report a.csv/out.html", "Not a directory"),
    ],
)
def test_a_bad_report_path_is_refused_before_any_reading(arguments, message, monkeypatch):
    os.symlink("a.csv", "soft.html")
    os.link("a.csv", "hard.html")
    os.mkdir("texts")
    Path("texts/0.txt").write_text("words")
    monkeypatch.setattr(compare_command, "_result", lambda *arguments: pytest.fail("read the samples"))
    done = run(arguments)
    assert done.exit_code == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("error", "status", "message"), [(MemoryError, 2, "Out of memory"), (KeyError, 3, "Traceback")]
)
def test_a_failure_never_looks_like_a_difference(error, status, message, monkeypatch):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(compare_command, "run_test", fail)
    done = run("a.csv b.csv --fail-on-difference")
    assert done.exit_code == status and message in done.stderr


def test_help_loads_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND, "compare", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "--fail-on-difference" in done.stdout
    assert "click" in imported and not imported & {"torch", "pandas", "numpy"}


def test_ctrl_c_ends_cleanly():
    program = (
        "import signal, time; from twosample_nb import cli; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "cli.compare_command.run_test = lambda *a: (print('working', flush=True), time.sleep(60)); cli.main()"
    )
    arguments = [sys.executable, "-c", program, "compare", "a.csv", "b.csv", "--report", "out.html"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "working\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].strip() == "twosample: Interrupted." and process.returncode == 130
    assert sorted(os.listdir()) == ["a.csv", "b.csv", "penguins.csv"]


def test_output_that_cannot_be_written_is_reported_in_one_line():
    """A limit on the size of files stands in for a full disk."""
    program = (
        "import resource; from twosample_nb import cli; from twosample_nb.core.results import Result; "
        "result = Result(method='test', statistic=0, pvalue=1, alpha=0.05, n_x=2, n_y=2, seed=0); "
        "cli.compare_command._result = lambda *a: (result, None); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); cli.main()"
    )
    with open("out.txt", "w") as output:
        arguments = [sys.executable, "-B", "-c", program, "compare", "a.csv", "b.csv"]
        done = subprocess.run(arguments, stdout=output, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "twosample: Cannot write the output: File too large.\n")


def test_a_file_name_that_is_not_unicode_is_printed_with_escapes():
    os.rename("a.csv", name := os.fsdecode(b"caf\xe9.csv"))
    done = run(f"{name} b.csv --method hotelling")
    assert done.exit_code == 0 and "caf\\udce9.csv" in done.stdout


def test_designs_reach_the_test(tables):
    x, y = tables
    result = answer("a.csv b.csv --given Q --given r --min-pvalue 5e-4 --n-resamples 99")
    assert (result["design"]["columns"], result["pvalue"], len(result["columns"])) == (["q", "r"], 5e-4, 1)
    x.assign(key=range(80)).to_csv("a.csv", index=False)
    x.assign(key=range(80), p=x.p + 1e-3)[::-1].to_csv("b.csv", index=False)
    assert "mean change within pairs +0.001" in run("a.csv b.csv --paired KEY").stdout
    assert answer("a.csv a.csv --paired-by-order --n-resamples 19")["design"]["kind"] == "pairs"


def test_by_with_more_than_two_levels_compares_them_all():
    result = answer("penguins.csv --by Species --ignore island --report out.html")
    assert result["samples"][0]["sample"] == "Gentoo" and len(result["between"]) == 3
    assert "Chinstrap" in Path("out.html").read_text(encoding="utf-8")
    done = run("penguins.csv --by species --fail-on-difference")
    assert done.exit_code == 1 and done.stdout.startswith("The 3 samples are not all alike")


def test_segments_are_in_the_output(rng):
    for name, shift in (("a.csv", 0), ("b.csv", 3)):
        region = rng.choice(list("pqrstuvw"), 400)
        pd.DataFrame({"region": region, "price": rng.normal(shift * (region == "s"))}).to_csv(name, index=False)
    assert "'s'" in answer("a.csv b.csv")["segments"][0]["rule"] and "region" in run("a.csv b.csv").stdout
