"""CUDA agrees with the CPU, on a simulated GPU and on any real one. Asking for a missing GPU is a clear error."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from simulated_gpu import SimulatedGPU
from test_compare import documents, mixed
from test_loss import every_kernel, kernels
from test_ntk import dense

import twosample_nb as ts
from twosample_nb.components.component import Component, Features
from twosample_nb.units import preparation

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
FIXED = {
    "compare": ts.compare,
    "linear compare": partial(ts.compare, route="linear"),
    "mmd": partial(ts.mmd_test, kernel=[ts.Gaussian(), ts.Laplace(), ts.SNTK()]),
    "linear mmd": partial(ts.mmd_test, route="linear"),
    "scntk": partial(ts.mmd_test, kernel=ts.SCNTK()),
    "whitened": partial(ts.mmd_test, kernel=ts.SCNTK(form="pooled"), whiten=True),
    "ntk": partial(ts.mmd_test, kernel=ts.NTK(torch.nn.Linear(8, 2))),
    "projected ntk": partial(ts.mmd_test, kernel=ts.NTK(torch.nn.Linear(8, 3), n_features=64)),
    "me": partial(ts.me_test, optimize="none"),
}
TRAINED = {"deep mmd": ts.deep_mmd_test, "classifier": ts.classifier_test, "tuned me": ts.me_test, "scf": ts.scf_test}


@pytest.fixture(params=["simulated", pytest.param("real", marks=needs_gpu)])
def gpu(request):
    return SimulatedGPU() if request.param == "simulated" else nullcontext()


def test_the_simulated_gpu_refuses_what_a_real_one_does():
    with SimulatedGPU():
        here, there = torch.ones(3), torch.ones(3).to("cuda")
        assert (there[torch.arange(2)] * here.sum()).device.type == "cuda" and there.cpu().numpy().sum() == 3
        mistakes = [there.numpy, partial(np.asarray, there), partial(torch.cat, [here, there])]
        for mistake in [*mistakes, lambda: there + here, lambda: here[there.long()], lambda: there > np.ones(3)]:
            with pytest.raises((TypeError, RuntimeError)):
                mistake()


@pytest.mark.parametrize("name", FIXED)
def test_same_pvalue(rng, gpu, name):
    if name in ("ntk", "projected ntk") and isinstance(gpu, SimulatedGPU):
        pytest.skip("the simulated GPU cannot hold a module's parameters")
    x, y = rng.random((2, 60, 8, 8))
    on_cpu = FIXED[name](x, y + 0.005, rng=0)
    with gpu:
        assert FIXED[name](x, y + 0.005, device="cuda", rng=0).pvalue == pytest.approx(on_cpu.pvalue, abs=0.01)


def orders(rng, n):
    """Labels, gaps, dates, a spike, wild and partly rounded values, and two columns that predict each other."""
    price = rng.standard_t(3, n)
    rounded = np.where(rng.random(n) < 0.3, price.round(1), price)
    spiked = rng.random(n) * (rng.random(n) < 0.8)
    return mixed(rng, n).assign(price=rounded, tax=price + 0.1 * rng.random(n), tip=spiked, shop=np.arange(n) % 40)


def rings(rng, n):
    angle = rng.uniform(0, 2 * np.pi, n)
    return np.c_[np.cos(angle), np.sin(angle)] + 9 * rng.integers(2, size=(n, 1))


def labels(rng, n):
    return pd.DataFrame(rng.choice(list("abcde"), (n, 2)))


def images(rng, n):
    return rng.integers(256, size=(n, 12, 12, 3), dtype=np.uint8)


CASES = {
    "table": (orders, 150, {}),
    "large table": (orders, 1050, {}),
    "groups": (orders, 200, {"groups": "shop"}),
    "pairs": (orders, 60, {"paired": True}),
    "context": (orders, 150, {"given": "paid"}),
    "clumps": (rings, 100, {}),
    "labels": (labels, 40, {}),
    "text": (documents, 40, {}),
    "linear text": (documents, 120, {"route": "linear"}),
    "model": (
        orders,
        150,
        {"embed": {"shop": lambda shops: np.cos(np.outer(pd.util.hash_array(np.array(shops, object)) % 97, [1, 2]))}},
    ),
    "images": (images, 30, {}),
    "linear images": (images, 120, {"route": "linear"}),
    "long groups": (orders, 1400, {"groups": "shop"}),  # whose pairs of columns a GPU adds up in runs
}


def test_compare_gives_the_same_evidence_with_every_component(rng, gpu, monkeypatch):
    """A small pool makes the linear route encode raw rows, as it does for a large sample."""
    monkeypatch.setattr(preparation, "MOST_POOL_ROWS", 200)
    used = set()
    for name, (draw, rows, options) in CASES.items():
        run = partial(ts.compare, draw(rng, rows), draw(rng, rows), n_resamples=99, rng=0, **options)
        on_cpu = run()
        with gpu:
            on_gpu = run(device="cuda")
            np.testing.assert_allclose(on_gpu.columns.evidence, on_cpu.columns.evidence, atol=0.01, err_msg=name)
        assert (on_gpu.statistics.pvalue - on_cpu.statistics.pvalue).abs().max(skipna=False) < 0.025, name
        used.update(on_gpu.statistics.index)
    assert used == {each.name for each in ts.default_components()}


@pytest.mark.parametrize("route", ["quadratic", "linear"])
def test_new_features_follow_the_device(rng, gpu, route):
    seen = set()

    @dataclass(frozen=True)
    class Centred(Features):
        centre: torch.Tensor

        @classmethod
        def fit(cls, pool, rng):
            return cls(pool["points"].mean(dim=0))

        def __call__(self, views):
            seen.add(views["points"].device.type)
            return views["points"] - self.centre

    components = [Component("centred", Centred, lambda z: z[0].abs())]
    x, y = rng.standard_normal((2, 50, 1))
    with gpu:
        result = ts.compare(x, y + 2, components=components, route=route, n_resamples=99, device="cuda", rng=0)
    assert seen == {"cuda"} and list(result.statistics.pvalue) == [0.01]


@needs_gpu
@pytest.mark.parametrize("name", TRAINED)
def test_training_finds_a_shift(rng, name):
    x, y = rng.standard_normal((2, 300, 5))
    assert TRAINED[name](x, y + 1, device="cuda", rng=0).reject


@needs_gpu
@every_kernel
def test_same_loss_and_gradient(rng, name):
    rows, outcomes = rng.standard_normal((2, 30, 5, 4)), []
    for device in ("cpu", "cuda"):
        x, y = torch.tensor(rows, dtype=torch.float32, device=device, requires_grad=True)
        loss = ts.mmd_loss(x, y + 1, kernel=kernels(6.0)[name])
        assert loss.device.type == device and loss.dtype == torch.float32
        outcomes.append([loss, *torch.autograd.grad(loss, [x, y])])
    torch.testing.assert_close(*outcomes, check_device=False)


@needs_gpu
def test_a_module_on_the_gpu_stays_there(rng):
    module, rows = dense().cuda(), rng.standard_normal((5, 4))
    assert np.allclose(ts.NTK(module)(rows), ts.NTK(dense())(rows))
    assert all(weights.is_cuda for weights in module.parameters())


@pytest.mark.parametrize("test", [*FIXED.values(), *TRAINED.values()], ids=[*FIXED, *TRAINED])
def test_a_missing_gpu_is_named(rng, test):
    with pytest.raises(ts.InputError, match="needs a GPU"):
        test(*rng.random((2, 50, 8, 8)), device=f"cuda:{torch.cuda.device_count()}")
