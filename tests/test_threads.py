"""`compare` shares its batches among torch's threads."""

import threading
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from test_compare import mixed

import twosample_nb as ts
from twosample_nb.components.component import Component, Features
from twosample_nb.inference import model, sums
from twosample_nb.units import preparation


@pytest.fixture(autouse=True)
def many_batches(monkeypatch):
    monkeypatch.setattr(preparation, "MOST_POOL_ROWS", 100)
    monkeypatch.setattr(model, "MOST_BATCH_ROWS", 100)
    monkeypatch.setattr(sums, "COSTLY_ROWS", 300)
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


def test_the_result_does_not_depend_on_the_number_of_threads(rng):
    x, y, results = mixed(rng, 400), mixed(rng, 300), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        results.append(ts.compare(x, y, route="linear", n_resamples=99, rng=0))
        assert torch.get_num_threads() == threads
    np.testing.assert_allclose(results[0].null_distribution, results[1].null_distribution, atol=1e-3)
    np.testing.assert_allclose(results[0].columns.evidence, results[1].columns.evidence, atol=1e-3)


def test_an_error_in_a_batch_reaches_the_caller_and_torch_gets_its_threads_back(rng):
    @dataclass(frozen=True)
    class Broken(Features):
        def __call__(self, views):
            raise ArithmeticError(threading.current_thread().name)

    torch.set_num_threads(2)
    with pytest.raises(ArithmeticError, match="ThreadPoolExecutor"):
        ts.compare(*rng.random((2, 400, 2)), route="linear", components=[Component("broken", Broken, abs)])
    assert torch.get_num_threads() == 2
