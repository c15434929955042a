"""The shifts change what they say, and nothing else."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from twosample_nb import InputError
from twosample_nb.experiments import shifts
from twosample_nb.experiments.datasets import Images


def brightness(pixels):
    """A classifier that always says class 0, and is the surer the brighter the image."""
    return torch.stack([pixels.mean(dim=(1, 2, 3)) + 1, torch.zeros(len(pixels))], dim=1)


def pictures(*shape):
    return Images(np.random.default_rng(0).integers(60, 200, shape, dtype=np.uint8), np.zeros(shape[0], int))


@pytest.mark.parametrize(
    "shift", [shifts.add_noise, shifts.affine, partial(shifts.adversarial, classifier=brightness, epsilon=0.1)]
)
@given(count=st.integers(0, 12), shape=st.sampled_from([(6, 9), (5, 5, 3)]), seed=st.integers(0, 99))
def test_exactly_the_fraction_changes_and_a_seed_repeats_it(shift, count, shape, seed):
    data, state = pictures(12, *shape), torch.get_rng_state()
    shifted = shift(data, fraction=count / 12, rng=seed)
    assert (shifted.images != data.images).reshape(12, -1).any(axis=1).sum() == count
    assert np.array_equal(shifted.images, shift(data, fraction=count / 12, rng=seed).images)
    assert np.array_equal(data.images, pictures(12, *shape).images) and torch.equal(state, torch.get_rng_state())


def test_noise_is_clipped_not_wrapped():
    white = Images(np.full((20, 8, 8), 255, np.uint8), np.zeros(20))
    assert 190 < shifts.add_noise(white, rng=0).images.min() < 255


def test_affine_keeps_channels_apart_and_flips_only_when_it_says():
    images = np.zeros((200, 16, 16, 3), np.uint8)
    images[:, :, :8, 0] = 255  # red on the left
    for size, flipped in (("small", 0), ("medium", 0.5)):
        moved = shifts.affine(Images(images, np.zeros(200)), size, rng=0).images
        on_the_right = moved[:, :, 8:].sum(axis=(1, 2, 3)) > moved[:, :, :8].sum(axis=(1, 2, 3))
        assert not moved[..., 1:].any() and on_the_right.mean() == pytest.approx(flipped, abs=0.12)


def test_the_attack_takes_the_smallest_step_that_works():
    def threshold(pixels):
        return torch.stack([pixels.mean(dim=(1, 2, 3)), torch.full((len(pixels),), 0.48)], dim=1)

    data = Images(np.full((2, 4, 4), 153, np.uint8), np.zeros(2, int))  # 0.6: steps of 0.05 first cross at 0.45
    assert (shifts.adversarial(data, threshold, rng=0).images == round(0.45 * 255)).all()
    assert (shifts.adversarial(data, threshold, epsilon=0.04, rng=0).images == round(0.56 * 255)).all()


def test_bad_input():
    data = pictures(4, 5, 5)
    for fraction in (-0.1, 1.5, float("nan"), True, "half"):
        with pytest.raises(InputError, match="fraction"):
            shifts.affine(data, fraction=fraction)
    with pytest.raises(InputError, match="size must be one of"):
        shifts.add_noise(data, "huge")
    with pytest.raises(InputError, match="No image has the label 7"):
        shifts.knock_out(data, 7)
    with pytest.raises(InputError, match="nothing to keep"):
        shifts.combined(Images(data.images, data.labels + 1), "one class")
