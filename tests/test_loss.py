"""mmd_loss equals mmd2 and has the right gradient, for every kind of kernel."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_ntk import seeded
from torch import nn

import twosample_nb as ts
from twosample_nb.core.distances import squared_distances
from twosample_nb.core.kernel_base import DistanceKernel, FittedKernel, Kernel


@dataclass(frozen=True)
class Cauchy(DistanceKernel):
    def tile(self, a, b, wide):
        return 1 / (1 + squared_distances(a, b))


@dataclass(frozen=True)
class InPlace(DistanceKernel):
    def tile(self, a, b, wide):
        return squared_distances(a, b).sqrt_().neg_().exp_().mul_(2)


def torch_only(a, b):
    return torch.exp(-torch.cdist(a.flatten(1), b.flatten(1)) / 5)


def convolutional():
    return seeded(nn.Sequential(nn.Unflatten(1, (1, 5)), nn.Conv2d(1, 3, 3), nn.Tanh(), nn.Flatten(), nn.Linear(18, 2)))


def kernels(s):
    """Every kind of kernel for 5 x 4 images, at the bandwidth s."""
    return {
        "gaussian": ts.Gaussian(s),
        "laplace": ts.Laplace(s),
        "sntk": ts.SNTK(s),
        "scntk": ts.SCNTK(bandwidth=s and [s, 2 * s], filter_size=3, stride=2),
        "finite": ts.SCNTK(bandwidth=s, form="finite", width=4, filter_size=3, stride=2),
        "pooled": ts.SCNTK(bandwidth=s, form="pooled", width=4),
        "pooled family": ts.SCNTK(bandwidth=[3, 6], form="pooled", width=4),
        "ntk": ts.NTK(convolutional()),
        "projected ntk": ts.NTK(convolutional(), n_features=20, batch_size=2),
        "recurrent ntk": ts.NTK(seeded(nn.LSTM(4, 1, batch_first=True)), n_features=2),
        "subclass": Cauchy(s),
        "in place": InPlace(s),
        "function": torch_only,
    }


every_kernel = pytest.mark.parametrize("name", kernels(None))


def pair(rng, *shape):
    return (torch.tensor(rng.normal(mean, size=(n, *shape)), requires_grad=True) for mean, n in ((0, 5), (1, 3)))


def plain_mmd2(kernel, x, y):
    xx, yy, n, m = kernel(x, x), kernel(y, y), len(x), len(y)
    return (xx.sum() - xx.trace()) / (n * (n - 1)) + (yy.sum() - yy.trace()) / (m * (m - 1)) - 2 * kernel(x, y).mean()


@every_kernel
def test_it_equals_mmd2(rng, name):
    (x, y), kernel = pair(rng, 5, 4), kernels(None)[name]
    expected = ts.mmd2(x.detach(), y.detach(), kernel=kernel)
    assert ts.mmd_loss(x, y, kernel=kernel).item() == pytest.approx(expected, rel=1e-7)
    single = ts.mmd_loss(x.float(), y.float(), kernel=kernel)
    assert single.dtype == torch.float32 and single.item() == pytest.approx(expected, rel=1e-4)
    with torch.inference_mode():
        assert ts.mmd_loss(x + 0, y, kernel=kernel).item() == pytest.approx(expected, rel=1e-7)
    assert not ts.mmd_loss(x.detach(), y.detach(), kernel=kernel).requires_grad


@every_kernel
def test_gradcheck(rng, name):
    kernel = kernels(6.0)[name]
    assert torch.autograd.gradcheck(
        lambda x, y: ts.mmd_loss(x, y, kernel=kernel), tuple(pair(rng, 5, 4)), atol=1e-8, rtol=1e-4, fast_mode=True
    )


@every_kernel
def test_equal_rows_have_small_finite_gradients(rng, name):
    rows = torch.tensor(rng.integers(0, 2, (2, 5, 4))[[0, 0, 1, 1]], dtype=torch.float32, requires_grad=True)
    for x, y in ((rows, rows.detach()), (0 * rows, 0 * rows)):
        (gradient,) = torch.autograd.grad(ts.mmd_loss(x, y, kernel=kernels(None)[name]), rows)
        assert gradient.abs().max() < 100


@given(st.integers(2, 9), st.integers(2, 9), st.integers(1, 10), st.booleans())
def test_tiles_change_neither_value_nor_gradient(n, m, tile_rows, is_dot_product):
    class Tiled(Kernel):
        def fit(self, pooled, shape, *, exact=False, device=None):
            return FittedKernel(("sine",), torch.sin, lambda a, b: [a @ b.T], tile_rows, is_dot_product)

    rows = torch.tensor(np.random.default_rng([n, m]).normal(size=(n + m, 3)), requires_grad=True)
    losses = (
        ts.mmd_loss(*rows.split([n, m]), kernel=Tiled()),
        plain_mmd2(lambda a, b: a.sin() @ b.sin().T, rows[:n], rows[n:]),
    )
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, rows) for loss in losses))


def test_a_large_pool_has_the_median_of_mmd2_and_keeps_no_tiles(rng):
    x, y = torch.tensor(rng.normal(size=(900, 2)), requires_grad=True), rng.normal(0.3, size=(800, 2))
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: saved.append(tensor.numel()) or tensor, lambda t: t):
        loss = ts.mmd_loss(x, y)
    assert loss.item() == pytest.approx(ts.mmd2(x.detach(), y), rel=1e-10)
    assert 0 < max(saved) <= 384**2
    kept = loss.grad_fn.next_functions[0][0].next_functions[0][0]
    assert sum(gradient.numel() for gradient in kept.gradients) == x.numel()


def test_a_list_is_the_mean_of_its_kernels(rng):
    (x, y), several = pair(rng, 5, 4), [kernels(4.0)[name] for name in ("gaussian", "scntk", "ntk", "function")]
    losses = ts.mmd_loss(x, y, kernel=several), sum(ts.mmd_loss(x, y, kernel=each) for each in several) / 4
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, [x, y]) for loss in losses))


def test_what_a_kernel_holds_gets_gradients_too(rng):
    critic, log_width = seeded(nn.Linear(3, 2)), torch.tensor(0.3, requires_grad=True)
    x, y = torch.tensor(rng.normal(size=(2, 800, 3)), dtype=torch.float32)
    gradients = []
    for loss in (lambda kernel: ts.mmd_loss(x, y + 1, kernel=kernel), lambda kernel: plain_mmd2(kernel, x, y + 1)):
        width = log_width.exp()
        value = loss(lambda a, b, width=width: torch.exp(-(torch.cdist(critic(a), critic(b)) ** 2) / width))
        gradients.append(torch.autograd.grad(value, [critic.weight, log_width]))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


def test_the_module_of_an_ntk_gets_no_gradient(rng):
    kernel = kernels(None)["ntk"]
    ts.mmd_loss(*pair(rng, 5, 4), kernel=kernel).backward()
    assert all(weights.grad is None for weights in kernel.module.parameters())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_types_and_containers(rng, dtype):
    x, y = torch.tensor(rng.normal(size=(6, 2)), dtype=dtype, requires_grad=True), rng.integers(0, 3, (4, 2))
    for other in (y, y.tolist(), pd.DataFrame(y), torch.tensor(y)):
        loss = ts.mmd_loss(x, other)
        assert loss.shape == () and loss.dtype == torch.autograd.grad(loss, x)[0].dtype == dtype
        assert loss.item() == pytest.approx(ts.mmd2(x.detach(), y), rel=1e-2)


def test_a_list_of_rows_keeps_its_gradients(rng):
    x, y = pair(rng, 3)
    torch.testing.assert_close(*(torch.autograd.grad(ts.mmd_loss(x, rows), y) for rows in (y, list(y))))


@pytest.mark.parametrize(
    "change, kernel, message",
    [
        (lambda y: [y[0], y[1, :2]], None, "tensors of one shape"),
        (lambda y: y[:1], None, "at least 2"),
        (lambda y: y[:, :2], None, "shape"),
        (lambda y: y * np.nan, None, "finite numbers"),
        (lambda y: y.to("meta"), None, "one device"),
        (lambda y: y, "gaussian", "kernel must be"),
        (lambda y: y, ts.SCNTK(), "not images"),
        (lambda y: y, lambda a, b: np.asarray(a) @ np.asarray(b).T, "torch tensors"),
        (lambda y: y, lambda a, b: (a @ b.T).detach(), "no gradient"),
        (lambda y: y, lambda a, b: -(a[:, None] - b).square().sum(2).sqrt(), "not finite"),
    ],
)
def test_bad_input(rng, change, kernel, message):
    x, y = pair(rng, 3)
    with pytest.raises(ts.InputError, match=message):
        ts.mmd_loss(x, change(y), kernel=kernel)
