"""The documented interface of the last release keeps working: its signatures, attributes, JSON keys and flags."""

import inspect
import json
import re
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import twosample_nb as ts
from twosample_nb.cli import main
from twosample_nb.core.distances import squared_distances
from twosample_nb.core.kernel_base import DistanceKernel

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())
QUICK = {"deep_mmd_test": {"max_steps": 2}, "classifier_test": {"max_steps": 2}}


@pytest.fixture(scope="module")
def frames():
    rng = np.random.default_rng(0)
    return [pd.DataFrame(rng.normal(shift, size=(60, 3)), columns=list("abc")) for shift in (0, 1)]


@pytest.fixture(scope="module")
def result_of(frames):
    x, y = frames
    makers = {
        "compare_many": lambda: ts.compare_many({"x": x, "y": y}, rng=0),
        "copying_test": lambda: ts.copying_test(x, y - 1, x[:30], rng=0),
        "monitor": lambda: ts.Monitor([x.sample(30, random_state=day) for day in range(20)], rng=0),
        "check": lambda: made("monitor").check(y),
    }

    @cache
    def made(name):
        return makers[name]() if name in makers else getattr(ts, name)(x, y, **QUICK.get(name, {}))

    return made


@pytest.mark.parametrize("key", RELEASED)
def test_what_was_documented_is_still_there(key, result_of, capsys):
    kind, name, *part = key.split()
    if kind == "parameters":
        offered = inspect.signature(reduce(getattr, [name, *part], ts)).parameters
    elif kind == "flags":
        with pytest.raises(SystemExit):
            main([name, "--help"])
        offered = re.findall(r"--[a-z-]+", capsys.readouterr().out)
    elif kind == "table":
        offered = getattr(result_of(name), *part).columns
    else:
        offered = result_of(name).to_dict() if kind == "json" else dir(result_of(name))
    assert set(RELEASED[key]) <= set(offered)


def test_a_kernel_of_the_users(frames):
    @dataclass(frozen=True)
    class Cauchy(DistanceKernel):
        def tile(self, a, b, wide):
            return 1 / (1 + squared_distances(a, b))

    assert ts.mmd_test(*frames, kernel=[Cauchy(), ts.Gaussian()], rng=0).reject
