import numpy as np
import pytest
from scipy import ndimage

from wearflow.vision.learned.convolution import convolve
from wearflow.vision.learned.unet import INPUTS, UNet
from wearflow.vision.learned.unet_training import _loss_gradient


def test_the_convolution_agrees_with_scipy():
    random = np.random.default_rng(0)
    maps, kernel, bias = random.normal(size=(2, 6, 9)), random.normal(size=(12, 6)), random.normal(size=4)
    maps[:, :, -1] = 0  # as every layer leaves it
    taps = kernel.reshape(3, 4, 3, 2).transpose(1, 3, 2, 0)[..., ::-1]
    sums = [sum(ndimage.correlate(maps[i], own[i], mode="constant") for i in range(2)) for own in taps]
    expected = np.maximum(np.array(sums) + bias[:, None, None], 0)
    np.testing.assert_allclose(convolve(maps, kernel, bias)[0][:, 1:, :-1], expected[:, 1:, :-1], atol=1e-12)


def test_the_gradients_agree_with_differences_of_the_loss():
    random = np.random.default_rng(1)
    weights = [one + random.normal(0, 0.02, one.shape) for one in UNet.untrained(random).weights]
    maps, coverage = random.normal(size=(INPUTS, 16, 24)), random.random((16, 24))

    def loss(weights):
        found = 1 / (1 + np.exp(-UNet(tuple(weights)).log_odds(maps)[0]))
        entropy = -np.mean(coverage * np.log(found) + (1 - coverage) * np.log(1 - found))
        return 3 * entropy - (2 * (found * coverage).sum() + 10) / (found.sum() + coverage.sum() + 10)

    unet = UNet(tuple(weights))
    log_odds, trace = unet.log_odds(maps)
    slopes = unet.gradients(_loss_gradient(1 / (1 + np.exp(-log_odds)), coverage), trace)
    for at, slope in enumerate(slopes):
        step = random.normal(0, 1e-7, slope.shape)
        up, down = ([*weights[:at], weights[at] + way * step, *weights[at + 1 :]] for way in (1, -1))
        assert (loss(up) - loss(down)) / 2 == pytest.approx(np.vdot(slope, step), rel=1e-4, abs=1e-15)
